"""A model is one folder: a manifest, the weights for each runtime, and a card."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from greenview.errors import ModelError
from greenview.models.contract import CLASS_CODES

FORMAT_VERSION = 1
MANIFEST_FILE = "model.json"
ONNX_FILE = "network.onnx"
WEIGHTS_FILE = "weights.safetensors"
CARD_FILE = "README.md"
DESIGN_FILE = "design.json"

# Each side of a network's input is a multiple of the first; its logits are smaller by the second.
INPUT_MULTIPLE = 32
OUTPUT_STRIDE = 4

_WEIGHTS = Path(__file__).parent / "weights"
_SHIPPED = {"depth": {"default": _WEIGHTS / "depth"}, "greenery": {"default": _WEIGHTS / "default"}}
_FILES_OF_KIND = {
    "segmenter": (ONNX_FILE, WEIGHTS_FILE),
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
    of them is the same model, and editing the card does not make a new one.
    """

    path: Path
    kind: str
    hash: str
    files: tuple[str, ...]
    short_side: int

    @property
    def onnx_path(self) -> Path:
        return self.path / ONNX_FILE

    @property
    def weights_path(self) -> Path:
        return self.path / WEIGHTS_FILE


def open_model(model: str, task: str = "greenery") -> ModelFolder:
    """Find and check a model, given the name of a shipped one or the path of a folder."""
    shipped = _SHIPPED.get(task, {})
    path = (shipped.get(model) or Path(model)).resolve()
    if not (path / MANIFEST_FILE).is_file():
        choices = [*shipped, f"a folder that `greenview train {task}` wrote"]
        raise ModelError(
            f'No model "{model}": there is no {MANIFEST_FILE} in {path}. '
            f"Give {' or '.join(choices)}."
        )
    manifest = _read_manifest(path / MANIFEST_FILE)
    if (its_task := _task_of(manifest["kind"])) != task:
        raise ModelError(f"{path} is a {its_task} model, and a {task} model is needed here.")
    files = (MANIFEST_FILE, *_FILES_OF_KIND[manifest["kind"]])
    digests = {name: _digest(path / name) for name in files}
    for name in files[1:]:
        if digests[name] != manifest["sha256"].get(name):
            raise ModelError(
                f"{path / name} is damaged or belongs to another model: its checksum is not the "
                f"one in {MANIFEST_FILE}. Copy the whole folder again."
            )
    return ModelFolder(
        path=path,
        kind=manifest["kind"],
        hash=hashlib.sha256("".join(digests.values()).encode()).hexdigest(),
        files=files,
        short_side=manifest["short_side"],
    )


def seal_model(path: Path, kind: str, short_side: int) -> ModelFolder:
    """Write the manifest for the files in a folder, which makes it a model."""
    manifest = {
        "format": FORMAT_VERSION,
        "kind": kind,
        "classes": list(CLASS_CODES),
        "short_side": short_side,
        "sha256": {name: _digest(path / name) for name in _FILES_OF_KIND[kind]},
    }
    (path / MANIFEST_FILE).write_bytes(json.dumps(manifest, indent=2).encode() + b"\n")
    return open_model(str(path.resolve()), _task_of(kind))


def _task_of(kind: str) -> str:
    return _TASK_OF_KIND.get(kind, "greenery")


def _digest(file: Path) -> str:
    try:
        return hashlib.sha256(file.read_bytes()).hexdigest()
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
    if (version := manifest.get("format")) != FORMAT_VERSION:
        return (
            f"its format is {version!r} and this greenview reads {FORMAT_VERSION}; "
            "upgrade greenview or train the model again"
        )
    if (kind := manifest.get("kind")) not in list(_FILES_OF_KIND):
        return f"its kind is {kind!r} and this greenview runs {', '.join(_FILES_OF_KIND)}"
    if manifest.get("classes") != list(CLASS_CODES):
        return f"its classes must be {', '.join(CLASS_CODES)}, in that order"
    side = manifest.get("short_side")
    if not isinstance(side, int) or side <= 0 or side % INPUT_MULTIPLE:
        return f"its short_side is {side!r} and must be a positive multiple of {INPUT_MULTIPLE}"
    if not isinstance(manifest.get("sha256"), dict):
        return "it lists no checksums"
    return None
