# The Bloom filter, then MGFN on every candidate pair.
screens: []
triage: false
