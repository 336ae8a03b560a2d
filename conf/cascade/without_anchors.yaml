blockers: [sph, minhash]
screens: [sph, minhash]
