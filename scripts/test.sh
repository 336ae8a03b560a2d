#!/usr/bin/env bash
# Install the research environment, and run the tests. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/install.sh train,dev
.venv/bin/pytest -q "$@"
