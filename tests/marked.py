"""Made-up photos with rectangles on them: sky, over trees, over a lawn, over a road."""

from pathlib import Path

import numpy as np
from PIL import Image

from tests.jobs import write_csv

SIZE = (640, 256)
# Each band's first row and colour.
BANDS = {
    "sky": (0, (140, 180, 235)),
    "tree": (64, (45, 100, 40)),
    "grass": (128, (120, 170, 60)),
    "road": (192, (110, 110, 110)),
}


def banded_photo(seed):
    random = np.random.default_rng(seed)
    pixels = np.empty((SIZE[1], SIZE[0], 3))
    for name, (top, colour) in BANDS.items():
        pixels[top:] = colour
        if name in ("tree", "grass"):
            leaves = random.normal(1, 0.35 if name == "tree" else 0.12, (16, 160, 1))
            pixels[top : top + 64] *= leaves.repeat(4, 0).repeat(4, 1)
    return Image.fromarray((pixels + random.normal(0, 4, pixels.shape)).clip(0, 255).astype("u1"))


def marked_photos(folder, count=5):
    """Write photos, and a CSV with a 96×48 rectangle in each band of each."""
    Path(folder).mkdir(exist_ok=True)
    rows = []
    for number in range(count):
        banded_photo(number).save(Path(folder, f"{number}.png"))
        left = 100 * number
        rows += [
            {"image": f"{number}.png", "label": name, "left": left, "top": top + 8}
            | {"right": left + 96, "bottom": top + 56}
            for name, (top, _) in BANDS.items()
        ]
    return write_csv(Path(folder, "rectangles.csv"), rows)
