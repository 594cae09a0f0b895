#!/usr/bin/env bash
# Runs the demo from a built wheel, outside the checkout, in an environment that holds only the
# base install at its lowest stated versions. A file left out of the wheel shows, and so does a
# dependency that is not declared. The demo uses little of most libraries, so the tests that lean
# hardest on each then run there too, and show a lower bound that is untrue.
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
(cd "$scratch" && env -u PYTHONPATH venv/bin/greenview demo && test -s demo-report.html)

"$scratch/venv/bin/pip" install --quiet --no-compile hypothesis playwright psutil pypdfium2 pytest pyyaml
"$scratch/venv/bin/pytest" -q -p no:cacheprovider \
    tests/cluster/test_compose.py \
    tests/db/test_schema.py \
    tests/geo/test_{districts,hexagons,place,summary}.py \
    tests/imagery/test_{decoding,tags}.py \
    tests/reporting/test_{formats,printed_map}.py \
    tests/sources/test_{http,mapillary,tracks,video}.py \
    tests/tables \
    tests/training/preference/test_metrics.py
