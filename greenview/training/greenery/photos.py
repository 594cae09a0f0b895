"""Training photos and their targets, read as scoring reads them and kept in memory."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from greenview.imagery.decoding import Pixels, decode
from greenview.imagery.pictures import Camera
from greenview.imagery.tags import read_tags
from greenview.imagery.views import cut_view, plan_views, working_size
from greenview.models.classes import MASK_CODES, Classes, channel_for
from greenview.training.files import load_all, reading
from greenview.training.greenery.labelled import Example, read_codes

# Photos are kept somewhat larger than the network sees them, so that zooming in stays sharp.
_HEADROOM = 1.3
# Targets need only be as fine as the network's output at the closest zoom.
_TARGET_SCALE = 0.4
# The labels that may hide a class, in a source that never names it.
_HIDDEN_IN = {"grass": ["tree"], "dormant": ["tree", "grass"]}

Array = NDArray[Any]
ReadCodes = Callable[[], NDArray[np.uint8]]


@dataclass(slots=True)
class Photo:
    """RGB bytes [H, W, 3], and each class's probability [h, w, C] in 255ths.

    Where they are all 0, nothing is known. Where several are 255, it is one of those classes. A
    panorama's view has no `file` of its own.
    """

    pixels: Pixels
    targets: Pixels
    source: str
    file: Path | None = None


def load_photos(
    examples: Sequence[Example],
    classes: Classes,
    short_side: int,
    labels: Mapping[Example, ReadCodes] | None = None,
) -> list[Photo]:
    """Load examples in order. An unlabelled panorama gives the views of both schemes.

    `labels` takes the place of the examples' own label files.
    """
    labels = labels or {e: partial(read_codes, e) for e in examples if e.labels}
    used = codes_used(labels)
    tables = {source: _targets_of_codes(classes, codes) for source, codes in used.items()}

    def load(example: Example) -> list[Photo]:
        read, photos = labels.get(example), []
        pictures = read_views(example.image, short_side, flat=read is not None)
        for picture in pictures:
            scale = _TARGET_SCALE * short_side / min(picture.shape[:2])
            height, width = (round(scale * length) for length in picture.shape[:2])
            if read is None:
                targets = np.zeros((height, width, len(classes)), np.uint8)
            else:
                targets = resized(tables[example.source].take(read(), axis=0), (height, width))
            file = example.image if len(pictures) == 1 else None
            photos.append(Photo(picture[..., :3].copy(), targets, example.source, file))
        return photos

    return [photo for photos in load_all(load, examples) for photo in photos]


def codes_used(labels: Mapping[Example, ReadCodes]) -> dict[str, set[int]]:
    """Give the codes that each source's labels hold."""
    used = defaultdict(set)
    for example, read in labels.items():
        used[example.source].update(np.flatnonzero(np.bincount(read().ravel())).tolist())
    return dict(used)


def resized(planes: Array, shape: Sequence[int]) -> Array:
    """Scale [h, w, C] planes to another height and width. OpenCV averages four at most."""
    method = cv2.INTER_AREA if shape[0] < len(planes) else cv2.INTER_LINEAR
    parts = (planes[..., at : at + 4] for at in range(0, planes.shape[2], 4))
    return np.dstack([cv2.resize(p, (shape[1], shape[0]), interpolation=method) for p in parts])


def network_input(pixels: Pixels, short_side: int) -> Pixels:
    """Scale a whole RGB photo to RGBX [1, H, W, 4], at the size that scoring would give it."""
    size = working_size((pixels.shape[1], pixels.shape[0]), Camera("flat"), short_side)
    return np.asarray(cv2.cvtColor(resized(pixels, size[::-1]), cv2.COLOR_RGB2RGBA)[None], np.uint8)


def read_views(image: Path, short_side: int, flat: bool) -> list[Pixels]:
    """Give a flat photo as one RGBX view, and a panorama as those of both schemes."""
    side = round(short_side * _HEADROOM)
    with reading(image, "train on"):
        data = image.read_bytes()
        camera = Camera("flat") if flat else read_tags(data).camera
        pixels, size = decode(data, lambda size: working_size(size, camera, side))
    if camera.projection == "panorama":
        views = plan_views(size, camera, "compass", side) + plan_views(size, camera, "sphere", side)
        return [cut_view(pixels, view) for view in views]
    scale = min(side / min(pixels.shape[:2]), 1)
    return [resized(pixels, [round(scale * length) for length in pixels.shape[:2]])]


def _targets_of_codes(classes: Classes, used: Collection[int]) -> Pixels:
    """Give each code's targets. Published sets call a bare crown a tree, and some call grass so."""
    table = np.zeros((256, len(classes)), np.uint8)
    for name, code in MASK_CODES.items():
        if name != "greenery":
            table[code, channel_for(name, classes)] = 255
    for hidden, wholes in _HIDDEN_IN.items():
        if hidden in classes and MASK_CODES[hidden] not in used:
            table[[MASK_CODES[name] for name in wholes], classes.index(hidden)] = 255
    return table
