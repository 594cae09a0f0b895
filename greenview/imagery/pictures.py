"""What is known of a picture before it is decoded."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

Projection = Literal["flat", "panorama"]
ViewScheme = Literal["compass", "sphere", "equirectangular"]


class SphereCrop(NamedTuple):
    """The part of the full equirectangular image that a partial panorama holds, as fractions."""

    left: float
    top: float
    width: float
    height: float


@dataclass(frozen=True, slots=True)
class Camera:
    """How a picture maps to directions. The heading is the bearing of its centre column.

    A panorama's pitch is how far its centre looks above the horizon, and its roll how far its right
    side then dips, as in GPano's pose. A `guessed` projection comes from the picture's shape, or
    from a tag that its shape belies, and holds only until the pixels have been looked at.
    """

    projection: Projection
    heading_deg: float | None = None
    fov_deg: float | None = None
    crop: SphereCrop | None = None
    pitch_deg: float = 0.0
    roll_deg: float = 0.0
    guessed: bool = False
    # Its make and model, which only lend a lens to its other photos.
    device: str | None = field(default=None, compare=False, repr=False)

    @property
    def is_tilted(self) -> bool:
        return self.projection == "panorama" and bool(self.pitch_deg or self.roll_deg)

    def settled(self, projection: Projection) -> "Camera":
        """Give this camera once its projection is known, less what only the other one has."""
        if projection == "flat":
            return Camera("flat", self.heading_deg, self.fov_deg, device=self.device)
        return replace(self, projection=projection, fov_deg=None, guessed=False)


@dataclass(frozen=True, slots=True)
class Picture:
    """An encoded image file and its camera. Given a dict, it keeps its `decodings` there."""

    data: bytes
    camera: Camera
    decodings: dict[float, Any] | None = field(default=None, compare=False, repr=False)

    def remembering(self) -> "Picture":
        """Give a picture that several networks can open at the cost of one decoding."""
        return replace(self, decodings={}) if self.decodings is None else self
