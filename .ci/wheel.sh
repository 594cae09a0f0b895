#!/usr/bin/env bash
# Runs the demo from a built wheel, outside the checkout, in an environment that holds only the
# base install. A file left out of the wheel shows, and so does a dependency that is not declared.
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

"${VENV:-.venv}/bin/python" -m venv "$scratch/venv"
"$scratch/venv/bin/pip" install --quiet --no-compile --only-binary :all: .
cd "$scratch"
env -u PYTHONPATH venv/bin/greenview demo
test -s demo-report.html
