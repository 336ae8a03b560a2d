#!/usr/bin/env bash
# Make .venv and install the project in it, at the pinned versions: scripts/install.sh [EXTRAS]
set -euo pipefail
cd "$(dirname "$0")/.."
[ -x .venv/bin/pip ] || python3 -m venv .venv
.venv/bin/pip install --quiet --constraint requirements.txt --editable ".${1:+[$1]}"
