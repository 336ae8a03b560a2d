# @package _global_
# Token weights from the teacher's attention alone: the scorer never sees a page template.
retrain:
  attention: ["model.loss_weights.content=0", "pages.examples=0", "epochs=4"]
  mgfn: ["+experiment=quick_mgfn"]
