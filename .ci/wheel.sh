#!/usr/bin/env bash
# Runs the demo from a built wheel, outside the checkout, in an environment that holds only the
# base install at its lowest stated versions. A file left out of the wheel shows, and so does a
# dependency that is not declared or whose lower bound is untrue.
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
python=${VENV:-.venv}/bin/python

"$python" - >"$scratch/lowest.txt" <<'END'
import pathlib, tomllib
project = tomllib.loads(pathlib.Path("pyproject.toml").read_text())["project"]
print("\n".join(project["dependencies"]).replace(">=", "=="))
END
"$python" -m venv "$scratch/venv"
"$scratch/venv/bin/pip" install --quiet --no-compile --only-binary :all: -r "$scratch/lowest.txt" .
cd "$scratch"
env -u PYTHONPATH venv/bin/greenview demo
test -s demo-report.html
