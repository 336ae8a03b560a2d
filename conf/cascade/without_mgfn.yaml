mgfn: false
