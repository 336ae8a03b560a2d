blockers: [sph, anchors]
screens: [sph, anchors]
