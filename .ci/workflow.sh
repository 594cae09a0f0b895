#!/usr/bin/env bash
# Checks the GitHub workflow with actionlint, which comes from conda-forge if it is not on PATH.
set -euo pipefail
tools=$PWD/.venv/actionlint
PATH=$PATH:$tools/bin
if ! command -v actionlint >/dev/null; then
    command -v micromamba >/dev/null || { echo "Install actionlint or micromamba." >&2; exit 1; }
    micromamba create --quiet --yes --prefix "$tools" --channel conda-forge actionlint
fi
actionlint .github/workflows/*.yml
