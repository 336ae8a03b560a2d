#!/usr/bin/env bash
# Train the released weights from the `train` split of a corpus folder: scripts/train_release.sh [CORPORA] [RUNS]
set -euo pipefail
cd "$(dirname "$0")/.."
data="data.source=${1:-corpora}"
runs="${2:-outputs/release}"

python train/lexicon.py "$data" hydra.run.dir="$runs/lexicon"
python train/attention.py "$data" weights="$runs/lexicon/weights" hydra.run.dir="$runs/attention"
python train/sph.py +experiment=release "$data" weights="$runs/attention/weights" hydra.run.dir="$runs/sph"
python train/mgfn.py "$data" weights="$runs/sph/weights" hydra.run.dir="$runs/mgfn"
cp "$runs"/mgfn/weights/* semhash_llm/released/
for part in attention sph mgfn; do  # The held-out figures travel with the weights.
  cp "$runs/$part/results.json" "semhash_llm/released/$part.results.json"
done
