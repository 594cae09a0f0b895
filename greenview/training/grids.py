"""Rated grids: a person's verdict on each of a photo's 20×20 cells, after Kameoka et al. (2022)."""

from collections import defaultdict
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from greenview.errors import InputError
from greenview.tables import Column, number, read_table, row_error
from greenview.training.figures import GRID
from greenview.training.labelled import IMAGE_COLUMN, Example, locate_photo, source_of

_COLUMNS = (
    IMAGE_COLUMN,
    Column("row", number(1, GRID)),
    *(Column(f"c{at}", number(0, 1), (str(at), f"column {at}")) for at in range(1, GRID + 1)),
)


def read_grids(file: Path) -> dict[Example, NDArray[np.uint8]]:
    """Give each photo's [20, 20] grid, with 1 for greenery and 0 for the rest."""
    rows: dict[Path, dict[int, list[float]]] = defaultdict(dict)
    for line, (image, row, *cells) in read_table(file, _COLUMNS):
        if image is None or row is None or row % 1:
            raise row_error(file, line, f"give an image, and a row from 1 to {GRID}")
        # An empty cell could mean "not greenery" or "not rated".
        if wrong := [at for at, cell in enumerate(cells, 1) if cell not in (0, 1)]:
            raise row_error(file, line, f"cell {wrong[0]} must be 1 for greenery or else 0")
        grid = rows[locate_photo(file, image)]
        if row in grid:
            raise row_error(file, line, f"row {row:g} of {image} is rated twice")
        grid[int(row)] = cells
    if not rows:
        raise InputError(f"{file} rates no photo.")
    for photo, grid in rows.items():
        if missing := set(range(1, GRID + 1)) - set(grid):
            raise InputError(f"{file} lacks row {min(missing)} of {photo.name}.")
    return {
        Example(photo, source_of(photo, file.stem)): np.array(
            [grid[row] for row in sorted(grid)], np.uint8
        )
        for photo, grid in sorted(rows.items())
    }
