# The paper's chain: a pair must share an SPH block and then pass AW-MinHash.
blockers: [sph]
screens: [minhash]
