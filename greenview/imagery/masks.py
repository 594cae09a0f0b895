"""Mask files: naming them so that nothing is lost, and writing them."""

import os
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, PngImagePlugin

from greenview.errors import InputError

# Written near the start of every mask, so that a later run replaces masks and nothing else.
# Other pictures that are written beside their photos' names have marks of their own.
_MARK_KEY, MASK_MARK = "Software", "greenview mask"
_MARK_WITHIN_BYTES = 128


def name_masks(
    photos: Sequence[Path], folder: Path, mark: str = MASK_MARK, reserved: Iterable[Path] = ()
) -> dict[Path, Path]:
    """Make `folder`, and give each photo a path in it: `STEM.png`, else `STEM-2.png` and so on.

    No two photos share a name, even where file names ignore case. No name is that of one of the
    photos, or of any other file that is not a mask, or of one that is `reserved`.
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
        present = list(folder.iterdir())
    except OSError as error:
        raise InputError(f"Cannot keep masks or maps in {folder}: {error.strerror}.") from error
    inputs = {os.path.realpath(photo) for photo in photos} if present else set()
    taken = {
        _folded(file.name)
        for file in present
        if not is_mask(file, mark) or os.path.realpath(file) in inputs
    }
    taken |= {_folded(file.name) for file in reserved}
    # A numbered name must not displace a photo that is really called that.
    plain_names = {_folded(f"{photo.stem}.png") for photo in photos}
    repeats: Counter[str] = Counter()
    paths = {}
    for photo in photos:
        name = f"{photo.stem}.png"
        plain = _folded(name)
        while _folded(name) in taken or (_folded(name) != plain and _folded(name) in plain_names):
            repeats[plain] += 1
            name = f"{photo.stem}-{repeats[plain] + 1}.png"
        taken.add(_folded(name))
        paths[photo] = folder / name
    return paths


def is_mask(file: Path, mark: str = MASK_MARK) -> bool:
    """Say whether `write_mask` wrote this file."""
    try:
        if file.suffix != ".png" or not file.is_file():
            return False
        with file.open("rb") as stream:
            return f"{_MARK_KEY}\0{mark}".encode() in stream.read(_MARK_WITHIN_BYTES)
    except OSError:
        return False


def write_mask(codes: NDArray[np.uint8], path: Path, mark: str = MASK_MARK) -> None:
    """Write class codes, or any other picture, as a PNG that `is_mask` knows."""
    text = PngImagePlugin.PngInfo()
    text.add_text(_MARK_KEY, mark)
    try:
        Image.fromarray(codes).save(path, "PNG", pnginfo=text, compress_level=1)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
