# Also the SPH filter before MGFN.
screens: [sph]
triage: false
