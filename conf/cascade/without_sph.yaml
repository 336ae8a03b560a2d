blockers: [minhash, anchors]
screens: [minhash, anchors]
