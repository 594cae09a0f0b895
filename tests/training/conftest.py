from pathlib import Path

import numpy as np
import pytest
from PIL import Image


@pytest.fixture(scope="session")
def stripes(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A labelled set of two sources: blue sky, over green trees, over a grey road."""
    folder = tmp_path_factory.mktemp("stripes")
    (folder / "images").mkdir()
    (folder / "labels").mkdir()
    random = np.random.default_rng(0)
    palette = np.zeros((6, 3))
    palette[[3, 1, 5]] = (140, 180, 235), (45, 110, 40), (110, 110, 110)
    for name in (f"{source}-{number}" for source in ("east", "west") for number in range(5)):
        codes = np.full((64, 96), 1, np.uint8)
        codes[: random.integers(8, 24)] = 3
        codes[random.integers(40, 56) :] = 5
        pixels = (palette[codes] + random.normal(0, 6, (64, 96, 3))).clip(0, 255)
        Image.fromarray(pixels.astype(np.uint8)).save(folder / "images" / f"{name}.jpg")
        Image.fromarray(codes).save(folder / "labels" / f"{name}.png")
    return folder
