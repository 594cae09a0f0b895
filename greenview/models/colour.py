"""The colour rule of Li et al. (2015), as Kameoka et al. (2022) reproduce it.

A change here changes stored numbers, so it needs a new `METHOD_VERSION`.
"""

import cv2
import numpy as np

from greenview.imagery.decoding import Pixels
from greenview.models.shares import Logits

_LEAST_EXCESS = 0.05
# Green that cannot hold this square is a speck.
_SPECK = np.ones((3, 3), np.uint8)


def classify_by_colour(pixels: Pixels) -> Logits:
    """Greenery is greener than red and than blue, by over 0.05 of full scale in sum."""
    red, green, blue, _ = cv2.split(pixels)
    # These saturate, at 0 and at 255.
    over_red, over_blue = cv2.subtract(green, red), cv2.subtract(green, blue)
    enough = cv2.add(over_red, over_blue) > int(_LEAST_EXCESS * 255)
    found = (enough & (cv2.min(over_red, over_blue) > 0)).view(np.uint8)
    greenery = cv2.morphologyEx(found, cv2.MORPH_OPEN, _SPECK)
    return np.array([1 - greenery, greenery], np.float32)
