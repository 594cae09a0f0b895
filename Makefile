PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= python$(PYTHON_VERSION)
VENV ?= .venv
BIN := $(VENV)/bin
BUILD_SITE := NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build --strict

# The tests start hundreds of processes, and each would compile its libraries again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint docs pins programs

demo: $(VENV)/.base
	$(BIN)/greenview demo

test: $(VENV)/.dev programs
	$(BIN)/pytest -n 3 --dist worksteal

lint: $(VENV)/.dev
	$(BIN)/ruff check . .ci
	$(BIN)/ruff format --check . .ci
	$(BIN)/mypy
	$(BUILD_SITE)

# Writes the reference pages from the code, and builds the manual in site/.
docs: $(VENV)/.dev
	$(BIN)/python -m docs.generate
	$(BUILD_SITE)

# Pins the Docker image's packages. Those that still fit keep their versions.
pins: $(VENV)/.dev
	$(BIN)/uv pip compile --quiet pyproject.toml --extra s3 --extra gpu --only-binary :all: \
		--python-version $(PYTHON_VERSION) --python-platform x86_64-manylinux_2_36 --no-annotate \
		--custom-compile-command 'make pins' --output-file constraints.txt

# PostgreSQL, Redis, Chromium and Docker Compose, which the tests use for real.
programs: | $(BIN)/python
	@PYTHON=$(BIN)/python sh tests/install-programs.sh

$(BIN)/python:
	@$(PYTHON) --version 2>/dev/null | grep -qF ' $(PYTHON_VERSION).' || { \
		echo "greenview needs Python $(PYTHON_VERSION), but $(PYTHON) is missing or is another version." \
			"Install it, or give its path with: make PYTHON=/path/to/python" >&2; exit 1; }
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --prefer-binary --editable .
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --prefer-binary --no-compile --editable '.[dev]'
	touch $@
