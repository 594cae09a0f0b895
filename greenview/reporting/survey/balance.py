"""Sharing images out among raters."""

import heapq
import random

from greenview.errors import InputError


def assign_images(images: int, raters: int, per_image: int, rng: random.Random) -> list[list[int]]:
    """Give each rater's images, in the order to show them.

    Every image gets exactly `per_image` raters, and their loads differ by one at most. Ties are
    broken at random, so that no two images keep sharing the same panel and its bias.
    """
    if min(images, raters, per_image) < 1:
        raise InputError("A survey needs at least one image, one rater and one rating an image.")
    if per_image > raters:
        raise InputError(
            f"{raters} raters cannot give an image {per_image} ratings. "
            "Raise --raters, or lower --ratings-per-image."
        )
    if images * per_image < raters:
        raise InputError(
            f"{images * per_image} ratings leave some of the {raters} raters with nothing to do. "
            "Lower --raters, or raise --images."
        )
    shares: list[list[int]] = [[] for _ in range(raters)]
    for image in range(images):
        for share in heapq.nsmallest(per_image, shares, lambda each: (len(each), rng.random())):
            share.append(image)
    for share in shares:
        rng.shuffle(share)
    return shares
