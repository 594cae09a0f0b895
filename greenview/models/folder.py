"""A model is one folder: a manifest, the weights for each runtime, and a card."""

import hashlib
import json
import logging
import math
import re
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from greenview.errors import ModelError
from greenview.measures import Definition
from greenview.models.classes import GREENERY_OR_NOT, Classes, classes_fault, definition_of_classes
from greenview.models.hub.files import HUB_PREFIX as HUB_PREFIX
from greenview.models.hub.files import fetch_model

_log = logging.getLogger(__name__)

FORMAT_VERSION = 2
MANIFEST_FILE = "model.json"
ONNX_FILE = "network.onnx"
WEIGHTS_FILE = "weights.safetensors"
CARD_FILE = "README.md"
ACCURACY_FILE = "accuracy.json"
DESIGN_FILE = "design.json"

# Each side of a network's input is a multiple of the first; its logits are smaller by the second.
INPUT_MULTIPLE = 32
OUTPUT_STRIDE = 4
# The side of the cells that a patch model classifies.
PATCH_SIDE = 32

SEGMENTER, PATCH, COLOUR, HUB = "segmenter", "patch", "colour", "hub"

_TERMS_HEADING = re.compile(r"^#+ .*\b(?:terms|licen[cs]e)\b.*$", re.IGNORECASE | re.MULTILINE)
_WEIGHTS = Path(__file__).parent / "weights"
_SHIPPED = {
    "depth": {"default": _WEIGHTS / "depth"},
    "greenery": {name: _WEIGHTS / name for name in ("default", PATCH, COLOUR)},
}
SHIPPED_NAMES = frozenset(name for names in _SHIPPED.values() for name in names)
FIRST_GREENERY = _WEIGHTS / "first" / "greenery"
# A folder of format 1 holds no helpers. It learned from release 0.1.0's, which must never change.
_FIRST_HELPERS = {"greenery": FIRST_GREENERY, "depth": _WEIGHTS / "first"}
# By task, the tasks of the models that can give it inputs. Each lies in a folder of that name.
_HELPER_TASKS = {"greenery": (), "depth": ("greenery",), "preference": ("greenery", "depth")}
_FILES_OF_KIND = {
    SEGMENTER: (ONNX_FILE, WEIGHTS_FILE),
    PATCH: (ONNX_FILE, WEIGHTS_FILE),
    COLOUR: (),
    "preference": (ONNX_FILE, WEIGHTS_FILE, DESIGN_FILE),
    "depth": (ONNX_FILE, WEIGHTS_FILE),
    "pix2pix": (ONNX_FILE, WEIGHTS_FILE),
}
# What each kind measures, for those that do not measure greenery.
_TASK_OF_KIND = {"preference": "preference", "depth": "depth", "pix2pix": "depth"}


@dataclass(frozen=True, slots=True)
class ModelFolder:
    """A model whose files have been checked against its manifest.

    `files` names everything that decides a number, and `hash` covers exactly those files: a copy
    of them is the same model, and editing the card does not make a new one. `name` opens
    this same model again, from any working folder. `classes` are those that a greenery model
    finds or a depth model reads. An `hf:` model has labels of its own instead. `helpers`
    holds, by task, the models whose outputs it reads. `definition` is what a greenery model
    says that it counts, where its classes do not.
    """

    path: Path
    kind: str
    hash: str
    files: tuple[str, ...]
    short_side: int
    name: str
    classes: Classes
    helpers: Mapping[str, "ModelFolder"] = field(default_factory=dict, compare=False)
    definition: Definition | None = None

    @property
    def is_shipped(self) -> bool:
        return self.name in SHIPPED_NAMES

    @property
    def onnx_path(self) -> Path:
        return self.path / ONNX_FILE

    @property
    def weights_path(self) -> Path:
        return self.path / WEIGHTS_FILE


def open_model(model: str, task: str = "greenery") -> ModelFolder:
    """Find and check a model: a shipped one's name, a folder, or `hf:` and a name or folder."""
    if model.startswith(HUB_PREFIX):
        return _open_hub_model(model, task)
    shipped = _SHIPPED.get(task, {})
    if model in shipped and Path(model, MANIFEST_FILE).is_file():
        _log.warning('"%s" is the shipped model. For the folder here, give ./%s.', model, model)
    path = (shipped.get(model) or Path(model)).resolve()
    if not (path / MANIFEST_FILE).is_file():
        choices = [*shipped, f"a folder that `greenview train {task}` wrote"]
        if task != "preference":
            choices.append(f"{HUB_PREFIX}ORG/NAME")
        raise ModelError(
            f'No model "{model}": there is no {MANIFEST_FILE} in {path}. '
            f"Give {', '.join(choices[:-1])}{' or ' if choices[:-1] else ''}{choices[-1]}."
        )
    manifest = _read_manifest(path / MANIFEST_FILE)
    if (its_task := _task_of(manifest["kind"])) != task:
        raise ModelError(f"{path} is a {its_task} model, and a {task} model is needed here.")
    files = (MANIFEST_FILE, *_FILES_OF_KIND[manifest["kind"]])
    digests = {name: _digest_file(path / name) for name in files}
    for name in files[1:]:
        if digests[name] != manifest["sha256"].get(name):
            raise ModelError(
                f"{path / name} is damaged or belongs to another model: its checksum is not the "
                f"one in {MANIFEST_FILE}. Copy the whole folder again."
            )
    helpers = _open_helpers(path, task, manifest)
    held = {its: each for its, each in helpers.items() if each.path == path / its}
    definition = manifest.get("definition")
    return ModelFolder(
        path=path,
        kind=manifest["kind"],
        # The manifest holds the helpers' hashes.
        hash=_combined_hash(digests.values()),
        files=(*files, *(f"{its}/{name}" for its, each in held.items() for name in each.files)),
        short_side=manifest["short_side"],
        name=model if model in shipped else str(path),
        classes=tuple(manifest["classes"]),
        helpers=helpers,
        definition=None if definition is None else Definition(definition),
    )


def open_model_of_job(model: str, task: str, its_hash: str) -> ModelFolder:
    """Open what a name meant to a job. To one of release 0.1.0, `default` was that release's."""
    folder = open_model(model, task)
    if folder.hash != its_hash and model == "default" and task in _FIRST_HELPERS:
        first = open_model(str(_FIRST_HELPERS[task]), task)
        if first.hash == its_hash:
            return replace(first, name=model)
    return folder


def add_helper(path: Path, helper: ModelFolder) -> None:
    """Copy a model into the folder of one that reads its outputs, before that one is sealed."""
    inside = path / _task_of(helper.kind)
    for name in helper.files:
        (inside / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(helper.path / name, inside / name)


def seal_model(
    path: Path, kind: str, short_side: int, classes: Classes, definition: Definition | None = None
) -> ModelFolder:
    """Write the manifest for the files and helpers in a folder, which makes it a model."""
    held = (task for task in _HELPER_TASKS[_task_of(kind)] if (path / task).is_dir())
    manifest: dict[str, object] = {
        "format": FORMAT_VERSION,
        "kind": kind,
        "classes": list(classes),
        "short_side": short_side,
        "sha256": {name: _digest_file(path / name) for name in _FILES_OF_KIND[kind]},
        "helpers": {task: open_model(str((path / task).resolve()), task).hash for task in held},
    }
    if definition:
        manifest["definition"] = definition.value
    (path / MANIFEST_FILE).write_bytes(json.dumps(manifest, indent=2).encode() + b"\n")
    return open_model(str(path.resolve()), _task_of(kind))


def read_terms(model: ModelFolder) -> str | None:
    """The first paragraph under the card's heading on terms, or else under its title."""
    try:
        card = (model.path / CARD_FILE).read_text(encoding="utf-8", errors="replace")
    except OSError:
        return None
    text = re.sub(r"^#.*$", "", _TERMS_HEADING.split(card, maxsplit=1)[-1], flags=re.MULTILINE)
    paragraph = re.split(r"\n\s*\n", text.strip(), maxsplit=1)[0]
    without_links = re.sub(r"\[([^\]]*)\]\([^)]*\)", r"\1", paragraph)
    return re.sub(r"[`*]", "", without_links) or None


def _open_helpers(path: Path, task: str, manifest: dict[str, Any]) -> dict[str, ModelFolder]:
    tasks = _HELPER_TASKS[task]
    if manifest["format"] == 1:
        return {its: open_model(str(_FIRST_HELPERS[its]), its) for its in tasks}
    helpers = {}
    for its in (its for its in tasks if its in manifest["helpers"] or task == "depth"):
        if (path / its / MANIFEST_FILE).is_file():
            helpers[its] = open_model(str(path / its), its)
        if its not in helpers or helpers[its].hash != manifest["helpers"].get(its):
            raise ModelError(
                f"{path / its} does not hold the {its} model that this {task} model learned from. "
                "Copy the whole folder again, with the folders inside it."
            )
    return helpers


def read_accuracy(model: ModelFolder) -> dict[str, Any] | None:
    """What a shipped model scored on test data. Like the card, it is no part of the hash."""
    file = model.path / ACCURACY_FILE
    entry: dict[str, Any] = {}
    if model.is_shipped and file.exists():
        entry = json.loads(file.read_bytes())
    # New weights must not be credited with the figures of the old.
    return entry if entry.get("model") == model.hash else None


def _open_hub_model(model: str, task: str) -> ModelFolder:
    path, name, files, side = fetch_model(model, task)
    return ModelFolder(
        path=path,
        kind=HUB,
        hash=_combined_hash(_digest_file(path / file) for file in files),
        files=files,
        short_side=math.ceil(side / INPUT_MULTIPLE) * INPUT_MULTIPLE,
        name=name,
        classes=(),
    )


def _combined_hash(digests: Iterable[str]) -> str:
    return hashlib.sha256("".join(digests).encode()).hexdigest()


def _task_of(kind: str) -> str:
    return _TASK_OF_KIND.get(kind, "greenery")


def _digest_file(file: Path) -> str:
    try:
        with file.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise ModelError(
            f"Cannot read {file}: {error.strerror}. Copy the whole model folder again."
        ) from error


def _read_manifest(file: Path) -> dict[str, Any]:
    try:
        manifest = json.loads(file.read_bytes())
    except (OSError, ValueError) as error:
        raise ModelError(f"Cannot read {file}: {error}. Copy the whole folder again.") from error
    if not isinstance(manifest, dict):
        raise ModelError(f"{file} is not a model's manifest. Copy the whole folder again.")
    if fault := _manifest_fault(manifest):
        raise ModelError(f"Cannot use {file}: {fault}.")
    return manifest


def _manifest_fault(manifest: dict[str, Any]) -> str | None:
    if (version := manifest.get("format", 0)) not in range(1, FORMAT_VERSION + 1):
        return (
            f"its format is {version!r} and this greenview reads up to {FORMAT_VERSION}; "
            "upgrade greenview or train the model again"
        )
    if (kind := manifest.get("kind")) not in list(_FILES_OF_KIND):
        return f"its kind is {kind!r} and this greenview runs {', '.join(_FILES_OF_KIND)}"
    if fault := classes_fault(manifest.get("classes")):
        return fault
    # The colour rule is code, so its manifest cannot change what it finds.
    if kind == COLOUR and tuple(manifest["classes"]) != GREENERY_OR_NOT:
        return f"its classes must be {', '.join(GREENERY_OR_NOT)}, in that order"
    if (definition := manifest.get("definition")) not in [None, *Definition]:
        return f"its definition must be one of {', '.join(Definition)}"
    named = {*manifest["classes"]} != {*GREENERY_OR_NOT}
    if named and definition not in (
        None,
        Definition.AS_TRAINED,
        definition_of_classes(manifest["classes"]),
    ):
        return f'its definition follows from its classes, and cannot be "{definition}"'
    side = manifest.get("short_side")
    if not isinstance(side, int) or side <= 0 or side % INPUT_MULTIPLE:
        return f"its short_side is {side!r} and must be a positive multiple of {INPUT_MULTIPLE}"
    checksums = ("sha256", "helpers") if version > 1 else ("sha256",)
    if not all(isinstance(manifest.get(key), dict) for key in checksums):
        return "it lists no checksums"
    return None
