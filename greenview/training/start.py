"""What every training checks before it begins."""

from pathlib import Path

import torch

from greenview.errors import InputError, ModelError


def choose_device(name: str) -> torch.device:
    kind, _, number = name.partition(":")
    if name == "cpu":
        return torch.device(name)
    if kind != "cuda" or not (number or "0").isdecimal():
        raise InputError(f'No device "{name}"; give cpu or cuda:N.')
    if (index := int(number or 0)) >= (found := torch.cuda.device_count()):
        raise ModelError(f"Cannot train on {name}: PyTorch finds {found} CUDA devices.")
    torch.cuda.set_device(index)
    return torch.device("cuda", index)


def make_empty_folder(out: Path) -> None:
    """Done first, so that a long training does not end on a folder that cannot be written."""
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {out}: {error.strerror}.") from error
    if any(out.iterdir()):
        raise InputError(f"{out} is not empty. Give --out a new folder.")
