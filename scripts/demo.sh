#!/usr/bin/env bash
# Install the engine, and deduplicate the sample into out/demo.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/install.sh
.venv/bin/semhash-llm dedup data/sample/corpus.jsonl -o out/demo --cut-fragments --overwrite
