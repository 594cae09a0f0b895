"""What a user marked, in one form whether it came as rectangles, crops or masks."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from greenview.errors import InputError
from greenview.imagery.decoding import Size
from greenview.imagery.pictures import Camera
from greenview.models.contract import CLASS_CODES
from greenview.training.evaluation import Codes, Truths
from greenview.training.labelled import UNLABELLED, Example, find_labelled, hold_out, read_codes
from greenview.training.patch.chopping import SCALE, scaled_size
from greenview.training.recipe import Recipe
from greenview.training.rectangle_files import Box
from greenview.training.rectangles import (
    MarkedPhoto,
    hold_out_photos,
    read_pixels,
    read_rectangles,
    refuse_small,
)

_log = logging.getLogger(__name__)
# With the photo 640 pixels wide. About one cell of the network's output.
_LEAST_SIDE = 8
_SOURCE = "marked"


class Marks(NamedTuple):
    """The labels of the photos to train on, and of those that are held out."""

    kept: Truths
    held: Truths


def read_marked_set(data: Path, greenery: Sequence[str], recipe: Recipe, scratch: Path) -> Marks:
    """Read a labelled set if `data` has a labels/ of masks, and otherwise rectangles."""
    if any((data / "labels").glob("*.png")):
        if greenery:
            raise InputError("--greenery names labels of rectangles. In masks, 1 and 2 count.")
        sets = hold_out(find_labelled(data), recipe.validation_share)
        return Marks(*({e: partial(read_codes, e) for e in examples} for examples in sets))
    photos = read_rectangles(data, greenery)
    refuse_small(photos, scaled_size, _LEAST_SIDE)
    if photos[0].camera is None:
        _log.warning("Crops lack their surroundings. Rectangles on whole photos teach far better.")
        photos = [_tiled(crop, scratch / f"{at}.png") for at, crop in enumerate(photos)]
    kept, held = (
        {Example(photo.image, _SOURCE): partial(_drawn, photo) for photo in some}
        for some in hold_out_photos(photos, recipe.validation_share, recipe.seed)
    )
    return Marks(kept, held)


def _drawn(photo: MarkedPhoto) -> Codes:
    codes = np.full(photo.size[::-1], UNLABELLED, np.uint8)
    # A small rectangle within a large one is an exception to it.
    for box, is_greenery, _ in sorted(photo.rectangles, key=lambda r: -r.box.area):
        name = "greenery" if is_greenery else "other"
        codes[box.slices(photo.size, photo.size)] = CLASS_CODES[name]
    return codes


def _tiled(crop: MarkedPhoto, file: Path) -> MarkedPhoto:
    """Mirror a crop until it fills a view, so that the network sees it at its true scale."""
    size: Size = max(crop.size[0], SCALE.side), max(crop.size[1], SCALE.side)
    spare = (0, size[1] - crop.size[1]), (0, size[0] - crop.size[0]), (0, 0)
    pixels = np.pad(read_pixels(crop, crop.size)[..., :3], spare, "symmetric")
    Image.fromarray(pixels).save(file, compress_level=1)
    whole = crop.rectangles[0]._replace(box=Box(0, 0, *size))
    return replace(crop, image=file, size=size, camera=Camera("flat"), rectangles=[whole])
