#!/usr/bin/env bash
# Runs the demo from a built wheel, outside the checkout, so that a file left out of it shows.
set -euo pipefail
checkout=$PWD
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

.venv/bin/python -m pip install --quiet --no-deps --no-compile --target "$scratch/site" .
cd "$scratch"
export PYTHONPATH=$scratch/site
"$checkout/.venv/bin/python" -c "import greenview; assert greenview.__file__.startswith('$scratch')"
"$checkout/.venv/bin/python" -m greenview demo
test -s demo-report.html
