guards: false
