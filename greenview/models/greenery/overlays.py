"""Drawing a mask on its photo, so that a person can judge what was counted."""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from greenview.imagery.decoding import Pixels, Size, decode
from greenview.imagery.framing import NOT_SEEN, open_picture
from greenview.imagery.pictures import Picture
from greenview.models.classes import MASK_CODES
from greenview.models.folder import PATCH, PATCH_SIDE, ModelFolder
from greenview.models.greenery.contract import Scorer
from greenview.models.greenery.runtime import ViewScale
from greenview.models.greenery.shares import is_class

Mask = NDArray[np.uint8]
Colour = tuple[int, int, int, int]

OVERLAY_MARK = "greenview overlay"

_SQUARE = np.ones((3, 3), np.uint8)
_LONGEST_SIDE, _LEAST_WIDTH = 1280, 640
_EDGE = (255, 255, 255, 230)
_STRIPE_PX, _STRIPE_EVERY_PX = 3, 8
_TEXT_PX, _SWATCH_PX, _GAP_PX = 15, 20, 8


class Tint(NamedTuple):
    """How a class is marked. `stripes` is their slope, 1 or -1, or 0 for an even wash."""

    label: str
    colour: Colour
    stripes: int = 0


# Green would not show on leaves. The two washes on plants differ in lightness as well as in hue,
# and the rest in pattern, so that none needs colour vision.
_PLANT_TINTS = {
    "greenery": Tint("Greenery", (255, 0, 200, 95)),
    "tree": Tint("Trees", (255, 0, 200, 95)),
    "grass": Tint("Grass", (255, 235, 0, 140)),
    "dormant": Tint("Bare or dry plants", (0, 70, 255, 190), stripes=1),
}
_SCENE_TINTS = {
    "sky": Tint("Sky", (0, 220, 255, 70)),
    "building": Tint("Buildings", (255, 130, 0, 120), stripes=-1),
}
# As in Kameoka et al., greenery's cells are red and the others green. Only the red ones are filled.
_CELL_TINTS = {
    "greenery": Tint("Cells of greenery", (235, 30, 0, 90)),
    "other": Tint("Other cells", (0, 200, 130, 0)),
}


class Painter(NamedTuple):
    """Draws what one model finds. `folder` is the model that `scorer` has loaded."""

    scorer: Scorer
    folder: ModelFolder

    def tints(self, *, plants_only: bool = True) -> dict[str, Tint]:
        """Give the marks that this model's pictures can have, by class."""
        if self.folder.kind == PATCH:
            return _CELL_TINTS
        known = _PLANT_TINTS if plants_only else _PLANT_TINTS | _SCENE_TINTS
        return {name: tint for name, tint in known.items() if name in self.scorer.classes}

    def marks(self, picture: Picture, mask: Mask, *, plants_only: bool = True) -> Image.Image:
        """Give a see-through layer to lay on a picture, as large as this mask of it."""
        layer = np.zeros((*mask.shape, 4), np.uint8)
        if self.folder.kind == PATCH:
            _paint_cells(layer, is_class(mask, "greenery"), self._chequer(picture, mask))
        else:
            for name, tint in self.tints(plants_only=plants_only).items():
                _paint(layer, mask == MASK_CODES[name], tint, edged=name in _PLANT_TINTS)
        _fill(layer, mask == NOT_SEEN, (0, 0, 0, 0))
        return Image.fromarray(layer)

    def overlay(self, picture: Picture, mask: Mask, shares: Mapping[str, float | None]) -> Pixels:
        """Give the upright photo with its classes marked, above a legend with their `shares`."""
        pixels, size = decode(picture.data, _shown_size)
        photo = Image.fromarray(cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB))
        photo = photo.resize(_shown_size(size)).convert("RGBA")
        shown = _resized(mask, photo.size)
        photo.alpha_composite(self.marks(picture, shown, plants_only=False))
        entries = [(tint, shares.get(name)) for name, tint in self.tints(plants_only=False).items()]
        legend = _legend(entries, shares["gvi"], photo.width)
        return np.vstack([np.asarray(part.convert("RGB")) for part in (photo, legend)])

    def _chequer(self, picture: Picture, mask: Mask) -> Mask:
        """Give a patch model's cells as 0 and 1 in turn, lying as they do in the picture's mask."""
        scale = ViewScale(self.folder.short_side, by_width=True)
        frame = open_picture(picture, scale.working_size).frame
        size = scale.working_size(frame.size, frame.camera)
        width, height = frame.level_view(size[0]).size if frame.camera.is_tilted else size
        cells = (
            np.indices((height // PATCH_SIDE, width // PATCH_SIDE), np.uint8).sum(0, np.uint8) % 2
        )

        return frame.on_file(partial(_resized, cells), (mask.shape[1], mask.shape[0]), NOT_SEEN)


def _resized(codes: Mask, size: Size) -> Mask:
    return np.asarray(cv2.resize(codes, size, interpolation=cv2.INTER_NEAREST_EXACT), np.uint8)


def _shown_size(size: Size) -> Size:
    """Small enough to look through quickly, and wide enough for the legend."""
    scale = min(max(_LEAST_WIDTH / size[0], 1), _LONGEST_SIDE / max(size))
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)


def _paint(layer: Mask, area: NDArray[np.bool_], tint: Tint, *, edged: bool = False) -> None:
    marked = area
    if tint.stripes:
        rows, columns = np.arange(_STRIPE_EVERY_PX)[:, None], np.arange(area.shape[1])
        band = (columns + tint.stripes * rows) % _STRIPE_EVERY_PX < _STRIPE_PX
        marked = area & np.resize(band, area.shape)
    _fill(layer, marked, tint.colour)
    if edged:
        inner = cv2.erode(area.view(np.uint8), _SQUARE)
        # A speck is all edge, and in white its class could not be told.
        _fill(layer, area & (inner == 0), (*tint.colour[:3], 255))
        _fill(layer, cv2.dilate(inner, _SQUARE) > inner, _EDGE)


def _fill(layer: Mask, area: NDArray[np.bool_], colour: Colour) -> None:
    # A pixel is set much faster as one word than as four bytes.
    layer.view(np.uint32)[..., 0][area] = np.array(colour, np.uint8).view(np.uint32)[0]


def _paint_cells(layer: Mask, greenery: NDArray[np.bool_], chequer: Mask) -> None:
    lines = cv2.morphologyEx(chequer, cv2.MORPH_GRADIENT, _SQUARE) > 0
    red, green = _CELL_TINTS["greenery"].colour, _CELL_TINTS["other"].colour
    _fill(layer, greenery, red)
    _fill(layer, lines & greenery, (*red[:3], 255))
    _fill(layer, lines & ~greenery, (*green[:3], 130))
    # Red alone is faint to those who cannot see it.
    inner = cv2.erode(greenery.view(np.uint8), _SQUARE, iterations=2)
    _fill(layer, greenery & (inner == 0), _EDGE)


def _legend(entries: list[tuple[Tint, float | None]], gvi: float | None, width: int) -> Image.Image:
    font, line_px = ImageFont.load_default(_TEXT_PX), _SWATCH_PX + _GAP_PX
    legend = Image.new("RGBA", (width, line_px * (len(entries) + 1) + _GAP_PX), "white")
    write = partial(ImageDraw.Draw(legend).text, fill="black", font=font, anchor="lm")
    headline = f"GVI {gvi:.1f}%"
    x, y = round(font.getlength(headline)) + 4 * _GAP_PX, _GAP_PX
    write((_GAP_PX, y + _SWATCH_PX // 2), headline)
    for tint, share in entries:
        text = tint.label if share is None else f"{tint.label} {share:.1f}%"
        needed = line_px + round(font.getlength(text))
        if x + needed > width:
            x, y = _GAP_PX, y + line_px
        legend.alpha_composite(_swatch(tint), (x, y))
        write((x + line_px, y + _SWATCH_PX // 2), text)
        x += needed + 2 * _GAP_PX
    return legend.crop((0, 0, width, y + line_px))


def _swatch(tint: Tint) -> Image.Image:
    layer = np.zeros((_SWATCH_PX, _SWATCH_PX, 4), np.uint8)
    _paint(layer, np.ones(layer.shape[:2], bool), tint)
    layer[[0, -1]] = layer[:, [0, -1]] = (*tint.colour[:3], 255)
    return Image.alpha_composite(
        Image.new("RGBA", layer.shape[:2], "silver"), Image.fromarray(layer)
    )
