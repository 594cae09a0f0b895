"""Imports run one way, and what must start quickly or run on a bare GPU host loads little."""

import ast
import re
import subprocess
import sys
import tomllib
from graphlib import CycleError, TopologicalSorter
from importlib.metadata import packages_distributions
from importlib.util import resolve_name
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import greenview

PACKAGE = Path(greenview.__file__).parent
# A module may import from its own layer and from those after it. Modules that are in no package,
# such as settings and errors, come last. `greenview` itself offers the functions of `api`.
LAYERS = (
    "__main__", "cli", "__init__", "api", "workers", "tasks", "reporting", "db", "sources", "geo",
    "training", "town", "models", "imagery", "tables",
)  # fmt: skip


def imports_of(package):
    """Each module's imports from the package, also those in functions or for type checkers."""
    files = {
        ".".join(file.relative_to(package.parent).with_suffix("").parts): file
        for file in package.rglob("*.py")
    }
    known = {module.removesuffix(".__init__"): module for module in files}

    def imported(module):
        for node in ast.walk(ast.parse(files[module].read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from (known.get(alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                written = "." * node.level + (node.module or "")
                base = resolve_name(written, module.rpartition(".")[0])
                yield from (known.get(f"{base}.{a.name}", known.get(base)) for a in node.names)

    return {module: set(imported(module)) - {None, module} for module in files}


def depth(module):
    _, layer, *inner = module.split(".")
    # A new package is an error here until it has its place in LAYERS.
    return LAYERS.index(layer) if inner or layer in LAYERS else len(LAYERS)


def upward(imports):
    pairs = ((module, other) for module, others in imports.items() for other in others)
    return sorted((module, other) for module, other in pairs if depth(other) < depth(module))


def loaded_by(code):
    script = f"import sys\n{code}\nprint(*sys.modules, file=sys.stderr)"
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    return set(done.stderr.split())


def test_imports_run_down_the_layers():
    assert upward(imports_of(PACKAGE)) == []


def test_no_modules_import_each_other():
    order = list(TopologicalSorter(imports_of(PACKAGE)).static_order())
    assert order.index("greenview.errors") < order.index("greenview.api.jobs")


def test_a_lazy_import_counts(tmp_path):
    (tmp_path / "made/db").mkdir(parents=True)
    (tmp_path / "made/db/jobs.py").write_text("from ..settings import Settings")
    (tmp_path / "made/settings.py").write_text("def later():\n    from made.db import jobs")
    imports = imports_of(tmp_path / "made")
    assert upward(imports) == [("made.settings", "made.db.jobs")]
    with pytest.raises(CycleError):
        TopologicalSorter(imports).prepare()


def test_every_library_that_is_imported_is_declared():
    project = tomllib.loads(PACKAGE.with_name("pyproject.toml").read_text())["project"]
    groups = project["optional-dependencies"] | {"dev": [], "base": project["dependencies"]}
    declared = {canonicalize_name(Requirement(r).name) for each in groups.values() for r in each}
    code = "".join(file.read_text(encoding="utf-8") for file in PACKAGE.rglob("*.py"))
    imported = set(re.findall(r"^ *(?:from (?=\S+ import )|import )(\w+)", code, re.MULTILINE))
    owners = packages_distributions()
    undeclared = {
        name
        for name in imported - sys.stdlib_module_names - {"greenview"}
        if declared.isdisjoint(map(canonicalize_name, owners[name]))
    }
    # These come with s3fs, timm, Jinja and Celery.
    assert undeclared == {"aiohttp", "botocore", "huggingface_hub", "markupsafe", "redis"}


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


def test_training_and_all_below_it_load_without_the_pipeline():
    modules = [name for name in imports_of(PACKAGE) if depth(name) >= LAYERS.index("training")]
    loaded = loaded_by("\n".join(f"import {module}" for module in modules))
    assert not loaded & {"celery", "sqlalchemy", "geopandas"}


def test_every_public_name_is_a_function():
    assert all(callable(getattr(greenview, name)) for name in greenview.__all__)
