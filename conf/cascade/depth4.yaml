# Also AW-MinHash, anchors and triage: the default cascade.
{}
