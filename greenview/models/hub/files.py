"""Find and check a Transformers model for any task. Only JSON and safetensors are ever fetched."""

import json
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from greenview.errors import ModelError

HUB_PREFIX = "hf:"
CONFIG_FILE = "config.json"
PROCESSOR_FILE = "preprocessor_config.json"
_WEIGHTS_FILE = "model.safetensors"
_SHARD_INDEX_FILE = "model.safetensors.index.json"

# How the class of a model for each task ends, and what such a model is called.
_ARCHITECTURES = {
    "greenery": (
        (
            "ForSemanticSegmentation",
            "Mask2FormerForUniversalSegmentation",
            "MaskFormerForInstanceSegmentation",
        ),
        "a semantic segmentation model, such as SegFormer or Mask2Former",
    ),
    "depth": (("ForDepthEstimation",), "a depth estimation model, such as Depth Anything"),
}
# With these, a configuration could have Transformers fetch code or read other files.
_IGNORED_KEYS = ("auto_map", "_implementation", "transformers_weights", "use_pretrained_backbone")
_SIDE_IF_UNSTATED = 512

Fetch = Callable[[str], Path]


class HubFiles(NamedTuple):
    """Where a model lies, the files that decide its numbers, and the size of its input."""

    path: Path
    name: str
    files: tuple[str, ...]
    side: int


def fetch_model(model: str, task: str) -> HubFiles:
    """Find `hf:FOLDER` or `hf:ORG/NAME[@REVISION]`, downloading what the cache lacks.

    The result's `name` holds the exact revision, or the folder's absolute path.
    """
    if task not in _ARCHITECTURES:
        raise ModelError(f"A {task} model cannot be an {HUB_PREFIX} model.")
    place = model.removeprefix(HUB_PREFIX).strip()
    if place and (folder := Path(place).expanduser()).is_dir():
        path = folder.resolve()
        name, fetch = f"{HUB_PREFIX}{path}", _from_folder(path)
    else:
        repository, _, revision = place.partition("@")
        # The cache keeps each commit's files in a folder that is named after it.
        path = _from_hub(repository, revision or None)(CONFIG_FILE).parent
        name, fetch = f"{HUB_PREFIX}{repository}@{path.name}", _from_hub(repository, path.name)

    # Checked first, so that nobody downloads a gigabyte of the wrong model.
    _check_config(read_json(fetch(CONFIG_FILE)), model, task)
    side = _input_side(read_json(fetch(PROCESSOR_FILE)))
    files = (CONFIG_FILE, PROCESSOR_FILE, *_fetch_weights(fetch))
    return HubFiles(path, name, files, side)


def read_json(file: Path) -> dict[str, Any]:
    """Read one of a model's JSON files, without the keys that could lead to other code."""

    def harmless(record: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in record.items() if not key.endswith(_IGNORED_KEYS)}

    try:
        record = json.loads(file.read_bytes(), object_hook=harmless)
    except (OSError, ValueError) as error:
        raise ModelError(f"Cannot read {file}: {error}") from error
    if not isinstance(record, dict):
        raise ModelError(f"Cannot read {file}: it does not hold a JSON object.")
    return record


def require_hub_extra() -> None:
    if missing := [name for name in ("transformers", "torch") if find_spec(name) is None]:
        raise ModelError(
            f"An {HUB_PREFIX} model needs {' and '.join(missing)}. "
            "In greenview's folder, run: pip install '.[hub]'"
        )


def _from_folder(folder: Path) -> Fetch:
    def fetch(file: str) -> Path:
        if not (folder / file).is_file():
            raise ModelError(
                f"There is no {file} in {folder}. Save both the model and its image processor "
                "there with save_pretrained()."
            )
        return folder / file

    return fetch


def _from_hub(repository: str, revision: str | None) -> Fetch:
    require_hub_extra()
    from huggingface_hub import errors, hf_hub_download

    def fetch(file: str) -> Path:
        try:
            return Path(hf_hub_download(repository, file, revision=revision))
        except errors.HFValidationError as error:
            raise ModelError(
                f'"{repository}" is neither a folder nor a name like ORG/NAME on Hugging Face.'
            ) from error
        except (OSError, errors.EntryNotFoundError) as error:
            cause = " ".join(str(error.__cause__ or error).split())
            raise ModelError(
                f'Cannot get {file} of "{repository}" from Hugging Face, and there is no such '
                f"folder. Check the name, the connection and, if it is gated, HF_TOKEN. ({cause})"
            ) from error

    return fetch


def _check_config(config: dict[str, Any], model: str, task: str) -> None:
    endings, wanted = _ARCHITECTURES[task]
    names = config.get("architectures")
    architecture = str(names[0]) if isinstance(names, list) and names else "not stated"
    if not architecture.endswith(endings):
        raise ModelError(f"The architecture of {model} is {architecture}. Give {wanted}.")
    if config.get("quantization_config"):
        raise ModelError(f"{model} is quantised. Give the model that it was made from.")
    if task == "depth":
        _check_metric(config, model)


def _check_metric(config: dict[str, Any], model: str) -> None:
    if config.get("depth_estimation_type") != "metric":
        raise ModelError(
            f'{model} is not known to give metres: its depth_estimation_type is not "metric". '
            "Give one such as hf:depth-anything/Depth-Anything-V2-Metric-Outdoor-Small-hf."
        )
    # An indoor model ends at 10 or 20 m, and would make every street narrow.
    if not isinstance(range_m := config.get("max_depth"), int | float) or range_m < 50:
        raise ModelError(f"{model} has a max_depth of {range_m} m. Give an outdoor model.")


def _fetch_weights(fetch: Fetch) -> tuple[str, ...]:
    try:
        return (fetch(_WEIGHTS_FILE).name,)
    except ModelError as error:
        try:
            index = fetch(_SHARD_INDEX_FILE)
        except ModelError:
            raise ModelError(
                f"{error} greenview never loads pytorch_model.bin, since a pickle can run code. "
                "Where a pull request converts it to safetensors, add @refs/pr/NUMBER to the name."
            ) from error
    shard_of = read_json(index).get("weight_map")
    shards = sorted(set(map(str, shard_of.values()))) if isinstance(shard_of, dict) else []
    if not shards or any(s != f"{Path(s).stem}.safetensors" for s in shards):
        raise ModelError(f"{index} must list only .safetensors files in its own folder.")
    return (index.name, *(fetch(shard).name for shard in shards))


def _input_side(processor: dict[str, Any]) -> int:
    """A short side that leaves the model's own image processor nothing to enlarge."""
    size = processor.get("size")
    if isinstance(size, dict):
        size = [size.get(key) for key in ("shortest_edge", "height", "width")]
    sides = [
        s for s in (size if isinstance(size, list) else [size]) if isinstance(s, int) and s > 0
    ]
    return max(sides, default=_SIDE_IF_UNSTATED)
