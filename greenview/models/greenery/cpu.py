"""Scoring with pixels that NumPy holds, and the colour rule. A call uses one thread."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from greenview.imagery.decoding import Pixels, Size
from greenview.imagery.framing import Framed, reduced
from greenview.imagery.pictures import Picture
from greenview.imagery.screening import TILE_SIDE, Detail, grey_size, measure_detail
from greenview.imagery.views import cut_view
from greenview.models.folder import ModelFolder
from greenview.models.greenery.runtime import SCREENING_SCALE, Cut, Runtime
from greenview.models.greenery.shares import Logits, Winners, pick_winners
from greenview.states import Rejection

Classifier = Callable[[Pixels], Logits]
"""From one [H, W, 4] view to its [C, h, w] logits."""

# Enough to spread the cost of NumPy's calls. Larger views come fewer at a time.
_BATCH_VIEWS = 16
# Once glibc has been given back a block this large, it keeps freed memory up to twice that size.
# Until then it returns every batch's arrays to the kernel, and pays to fault them in again.
_KEPT_BYTES = 16 << 20

# A change to the colour rule changes stored numbers, so it needs a new `METHOD_VERSION`.
_LEAST_EXCESS = 0.05
# Green that cannot hold this square is a speck.
_SPECK = np.ones((3, 3), np.uint8)


class CpuRuntime(Runtime[Pixels]):
    def __init__(self, folder: ModelFolder, runtime: str, network: Classifier) -> None:
        super().__init__(folder, _BATCH_VIEWS)
        self.runtime = runtime
        self._network = network
        np.empty(_KEPT_BYTES, np.uint8)

    def _decode(self, pictures: Sequence[Picture]) -> list[Framed[Pixels] | Rejection]:
        return [self._decode_on_cpu(picture) for picture in pictures]

    def _reduced(self, pixels: Pixels, least: Size) -> Pixels:
        return reduced(pixels, least)

    def _analyse(
        self, cuts: Sequence[Cut[Pixels]], screened: Sequence[Cut[Pixels]]
    ) -> tuple[Winners, Detail]:
        layout = screened[0].view
        size = grey_size(layout.screened_size, SCREENING_SCALE.side)
        grey = np.empty((len(cuts), size[1], size[0]), np.int16)
        tiles = size[0] // TILE_SIDE, size[1] // TILE_SIDE
        colours = np.empty((len(cuts), tiles[1], tiles[0], 4), np.uint8)
        views = [cut_view(*cut) for cut in cuts]
        for index, (cut, screened_cut) in enumerate(zip(cuts, screened, strict=True)):
            seen = views[index] if screened_cut is cut else cut_view(*screened_cut)
            seen = seen[layout.first_screened_row :]
            grey[index] = _shrunk_grey(seen, size)
            colours[index] = cv2.resize(seen, tiles, interpolation=cv2.INTER_NEAREST_EXACT)
        detail = measure_detail(grey, colours)
        # One view at a time is faster than a batch, whose activations would not fit in the cache.
        # Even one empties it, so all other work waits until the last.
        logits = [*map(self._network, views)]
        return np.array([*map(pick_winners, logits)]), detail

    def _pixels(self, cut: Cut[Pixels]) -> Pixels:
        return cut_view(*cut)

    def _logits(self, cut: Cut[Pixels]) -> Logits:
        return self._network(cut_view(*cut))


def _shrunk_grey(pixels: Pixels, size: Size) -> cv2.typing.MatLike:
    return cv2.resize(cv2.cvtColor(pixels, cv2.COLOR_RGBA2GRAY), size, interpolation=cv2.INTER_AREA)


def classify_by_colour(pixels: Pixels) -> Logits:
    """The rule of Li et al. (2015), as Kameoka et al. (2022) reproduce it.

    Greenery is greener than red and than blue, by over 0.05 of full scale in sum.
    """
    red, green, blue, _ = cv2.split(pixels)
    # These saturate, at 0 and at 255.
    over_red, over_blue = cv2.subtract(green, red), cv2.subtract(green, blue)
    enough = cv2.add(over_red, over_blue) > int(_LEAST_EXCESS * 255)
    found = (enough & (cv2.min(over_red, over_blue) > 0)).view(np.uint8)
    greenery = cv2.morphologyEx(found, cv2.MORPH_OPEN, _SPECK)
    return np.array([1 - greenery, greenery], np.float32)
