"""Imports run one way, and what must start quickly or run on a bare GPU host loads little."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import greenview

PACKAGE = Path(greenview.__file__).parent
_BELOW_TASKS = {"db", "geo", "imagery", "models"}
MAY_IMPORT = {
    "api": {"workers", "tasks", "reporting", "training", *_BELOW_TASKS},
    "workers": {"tasks", "db", "models"},
    "tasks": _BELOW_TASKS,
    "reporting": _BELOW_TASKS,
    "training": {"models", "imagery"},
    "db": {"geo", "imagery", "models"},
    "geo": set(),
    "models": {"imagery"},
    "imagery": set(),
    "tables": set(),
}
LAYERS = {"cli", *MAY_IMPORT} - {"tables"}


def imported_layers(file):
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            modules = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            modules = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        yield from (name.split(".")[1] for name in modules if name.startswith("greenview."))


def loaded_by(code):
    script = f"import sys\n{code}\nprint(*sys.modules, file=sys.stderr)"
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    return set(done.stderr.split())


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_imports_run_one_way(layer):
    files = list((PACKAGE / layer).rglob("*.py"))
    forbidden = LAYERS - MAY_IMPORT[layer] - {layer}
    assert files
    assert [(f.name, name) for f in files for name in imported_layers(f) if name in forbidden] == []


def test_help_loads_nothing_heavy():
    loaded = loaded_by("from greenview.cli.main import app\napp(['--help'], standalone_mode=False)")
    assert not loaded & {"numpy", "sqlalchemy", "pydantic", "celery", "PIL", "torch"}


def test_a_local_run_loads_no_server_or_training_library():
    from tests.jobs import photo_street

    photo_street("photos", 1)
    loaded = loaded_by(
        "from greenview.cli.main import app\n"
        "app(['run', '--name', 'a', '--source', 'photos'], standalone_mode=False)"
    )
    assert "onnxruntime" in loaded
    assert not loaded & {
        "torch",
        "celery",
        "geopandas",
        "pandas",
        "requests",
        "multiprocessing.pool",
    }


def test_models_and_training_load_without_the_pipeline():
    files = [file for layer in ("models", "training") for file in (PACKAGE / layer).rglob("*.py")]
    modules = [".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts) for file in files]
    loaded = loaded_by("\n".join(f"import {module}" for module in modules))
    assert not loaded & {"celery", "sqlalchemy", "geopandas"}


def test_every_public_name_is_a_function():
    assert all(callable(getattr(greenview, name)) for name in greenview.__all__)
