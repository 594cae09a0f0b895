"""How much fine and coarse detail each part of a view holds: the pixel work behind screening.

It uses only operators and slices on 16-bit integers, so it runs unchanged, and gives the same
numbers, on NumPy arrays and on PyTorch tensors on a GPU.
"""

from typing import Any, NamedTuple

# A NumPy array or a PyTorch tensor, which have no common type.
Array = Any

# Half the default view's side. Blur that matters shows at this scale, while sensor noise, JPEG
# blocks and the differences between decoders do not.
_GREY_SHORT_SIDE = 160
_GREY_SIZE_STEP = 16

THUMBNAIL_REDUCTION = 4
TILE_SIDE = 8


class Detail(NamedTuple):
    """Sums for N views. None can pass 32,640, so they fit in 16 bits.

    `thumbnail` [N, H/4, W/4] holds sums of 16 grey pixels. `fine` and `coarse` [4, N, H/8, W/8]
    hold each tile's sum of absolute second differences, along rows, columns and both diagonals,
    of the grey picture and of the thumbnail.
    """

    thumbnail: Array
    fine: list[Array]
    coarse: list[Array]


def grey_size(view_size: tuple[int, int], short_side: int) -> tuple[int, int]:
    """Give the size at which a view is screened, whatever a model's `short_side`."""
    width, height = (
        max(round(length * _GREY_SHORT_SIDE / short_side / _GREY_SIZE_STEP), 1) * _GREY_SIZE_STEP
        for length in view_size
    )
    return width, height


def measure_detail(grey: Array) -> Detail:
    """Measure contiguous int16 [N, H, W] grey levels of `grey_size`."""
    thumbnail = sum_blocks(grey, THUMBNAIL_REDUCTION)
    return Detail(
        thumbnail,
        _second_differences(grey, TILE_SIDE),
        _second_differences(thumbnail, TILE_SIDE // THUMBNAIL_REDUCTION),
    )


def sum_blocks(values: Array, side: int) -> Array:
    """Sum square blocks of the last two axes. `side` is a power of two."""
    halvings = range(side.bit_length() - 1)
    for _ in halvings:
        values = values[..., 0::2, :] + values[..., 1::2, :]
    for _ in halvings:
        values = values[..., 0::2] + values[..., 1::2]
    return values


def _second_differences(grey: Array, tile_side: int) -> list[Array]:
    # Along one flat array, each direction is a fixed offset and every operation is contiguous.
    # That joins each row to the next, so the borders are cleared afterwards.
    width = grey.shape[-1]
    flat = grey.reshape(-1)
    sums = []
    for offset in (1, width, width + 1, width - 1):
        curvature = flat + flat
        curvature[offset:] -= flat[:-offset]
        curvature[:-offset] -= flat[offset:]
        curvature = abs(curvature).reshape(grey.shape)
        curvature[:, :: grey.shape[1] - 1] = 0
        curvature[:, :, :: width - 1] = 0
        sums.append(sum_blocks(curvature, tile_side))
    return sums
