_target_: lightning.Trainer
accelerator: cpu
devices: 1
max_steps: -1
log_every_n_steps: 10
num_sanity_val_steps: 0
enable_model_summary: false
