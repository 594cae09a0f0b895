"""What is known of a picture before it is decoded."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

Projection = Literal["flat", "panorama"]
ViewScheme = Literal["compass", "sphere"]


class SphereCrop(NamedTuple):
    """The part of the full equirectangular image that a partial panorama holds, as fractions."""

    left: float
    top: float
    width: float
    height: float


@dataclass(frozen=True, slots=True)
class Camera:
    """How a picture maps to directions. The heading is the bearing of its centre column."""

    projection: Projection
    heading_deg: float | None = None
    fov_deg: float | None = None
    crop: SphereCrop | None = None


@dataclass(frozen=True, slots=True)
class Picture:
    """An encoded image file and its camera."""

    data: bytes
    camera: Camera
