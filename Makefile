PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# The tests start hundreds of processes, and each would compile its libraries again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint programs

demo: $(VENV)/.base
	$(BIN)/greenview demo

test: $(VENV)/.dev programs
	$(BIN)/pytest -n 3 --dist worksteal

lint: $(VENV)/.dev
	$(BIN)/ruff check . .ci
	$(BIN)/ruff format --check . .ci
	$(BIN)/mypy

# PostgreSQL, Redis, Chromium and Docker Compose, which the tests use for real.
programs:
	@sh tests/install-programs.sh

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-compile --editable '.[dev]'
	touch $@
