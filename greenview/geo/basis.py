"""The rules that make captures comparable: one season, and one geometry of camera.

Each depends only on which captures a job has, and never on their order. `voters` flags the captures
that have a say, which duplicates and excluded ones do not.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from greenview.geo.features import Flags, Floats, Integers
from greenview.season import in_leaf

LEAST_LEAF_ON = 1 / 5
LEAST_SHARED = 0.9
LENSES_WITHIN_DEG = 10
# Across a photo's longer side. Nine in ten street photos come from a phone's main lens.
TYPICAL_LENS_DEG = 67.0
# Four square pictures that make up a full circle have mostly been cut from a panorama.
CUT_VIEW_DEG = 90.0
_FISHEYE_DEG = 180.0
# Each degree moves a photo's figure by up to a third of a point, which would pass for change.
_SAME_LENS_DEG = 1.0


def leaf_off(taken: NDArray[np.datetime64], latitude: Floats, voters: Flags) -> tuple[Flags, bool]:
    """Flag the leaf-off captures, and say whether enough others are leaf-on to do without them."""
    dated = ~np.isnat(taken)
    month = taken.astype("datetime64[M]").astype(np.int64) % 12 + 1
    off = dated & ~in_leaf(month, latitude)
    return off, bool((dated & ~off & voters).sum() >= LEAST_LEAF_ON * (dated & voters).sum())


@dataclass(frozen=True, slots=True)
class Cameras:
    """Each capture's camera. `all_round` flags those whose views are a panorama's.

    The rest describes the front one of its `views`, and is NaN for a panorama's. `angles_deg` is
    [n, 2], across and up the picture, and typical where it is `assumed`. `aspect` is the picture's
    width over its height, and `device` its make and model, or None.
    """

    all_round: Flags
    views: Integers
    angles_deg: Floats
    assumed: Flags
    fisheye: Flags
    aspect: Floats
    device: NDArray[np.object_]

    @classmethod
    def of(
        cls, captures: dict[str, NDArray[Any]], given_fov_deg: float | None, scheme: str
    ) -> Self:
        """Take each lens from its photo, its camera's other photos or the user, in that order."""
        aspect, device, views = captures["aspect"], captures["device"], captures["views"]
        flat, circle = ~np.isnan(aspect), captures["panorama"] & ~captures["partial"]
        fisheye = flat & captures["partial"]
        # A camera that is turned upright, or crops to 16:9, keeps the angle of its longer side.
        across = np.minimum(aspect, 1)
        fov_deg = np.where(flat & ~fisheye, captures["fov_deg"], np.nan)
        if (np.isnan(fov_deg) & flat).any():
            lent = _scaled(_usual_of_device(_scaled(fov_deg, 1 / across), device), across)
            fov_deg = np.where(np.isnan(fov_deg), lent, fov_deg)
        unknown = np.isnan(fov_deg) & flat
        cut = circle & (views == 4) & np.isclose(aspect, 1, atol=0.05)
        typical = np.where(cut, CUT_VIEW_DEG, _scaled(TYPICAL_LENS_DEG, across))
        fov_deg = np.where(unknown, given_fov_deg or typical, fov_deg)
        angles_deg = np.column_stack([fov_deg, _scaled(fov_deg, 1 / aspect)])
        # Whatever the frame cuts off a fisheye's circle takes its angle with it.
        angles_deg[fisheye] = _FISHEYE_DEG * np.column_stack([across, across / aspect])[fisheye]
        # A ring of narrower or lower pictures sees less sky and road, and so reads greener.
        like_views = (abs(angles_deg - CUT_VIEW_DEG) <= LENSES_WITHIN_DEG).all(axis=1)
        all_round = circle & (~flat | (like_views & (scheme == "compass")))
        assumed = ((unknown & (given_fov_deg is None)) | fisheye) & ~all_round
        return cls(all_round, views, angles_deg, assumed, fisheye, aspect, device)

    @property
    def fov_deg(self) -> Floats:
        return self.angles_deg[:, 0]

    def shared_geometry(self, voters: Flags) -> tuple[str, Flags]:
        """Name the basis, and flag the captures of the commonest geometry."""
        geometries = {"panorama": self.all_round, "flat": self._commonest_flat(voters)}
        name = max(geometries, key=lambda name: (geometries[name] & voters).sum())
        shared = (geometries[name] & voters).sum() >= LEAST_SHARED * voters.sum()
        return name if shared else "ahead", geometries[name]

    def _commonest_flat(self, voters: Flags) -> Flags:
        flat = ~self.all_round & ~np.isnan(self.aspect)
        flat &= self.views == np.bincount(self.views[flat & voters], minlength=1).argmax()
        # A list may give a lens more than 180°.
        angles = np.rint(np.nan_to_num(self.angles_deg).clip(0, 180)).astype(np.int64)
        counts = np.zeros((181 + LENSES_WITHIN_DEG,) * 2, np.int64)
        np.add.at(counts, tuple(angles[flat & voters].T), 1)
        for axis in (0, 1):
            counts = sliding_window_view(counts, LENSES_WITHIN_DEG + 1, axis).sum(axis=-1)
        beyond = angles - np.unravel_index(counts.argmax(), counts.shape)
        return np.asarray(flat & ((beyond >= 0) & (beyond <= LENSES_WITHIN_DEG)).all(axis=1))


def all_alike(one: Cameras, other: Cameras) -> bool:
    """Whether two jobs' captures can be compared whole, as they can with one camera throughout."""
    all_round = np.concatenate([one.all_round, other.all_round])
    if all_round.any() or not len(all_round):
        return bool(all_round.all())
    angles = np.concatenate([one.angles_deg, other.angles_deg])
    return bool(np.ptp(angles, axis=0).max() <= _SAME_LENS_DEG)


def kinds_of_camera(cameras: Cameras, extent: NDArray[Any]) -> Integers:
    """A number for each capture, such that only those with equal numbers may be paired.

    `extent` tells apart captures whose figures cover more or less of the scene. A lens that is
    merely assumed is like another only in pictures of the same shape and device.
    """
    shapes = np.where(cameras.assumed, cameras.aspect.round(2), 0).tolist()
    devices = np.where(cameras.assumed, cameras.device, "")
    kinds = zip(extent.tolist(), shapes, devices, strict=True)
    return np.fromiter(map(hash, kinds), np.int64, len(extent))


def _scaled(angle_deg: Floats | float, factor: Floats) -> Floats:
    """The angle across a picture that is `factor` times as long."""
    half = np.radians(np.minimum(angle_deg, 179) / 2)
    return np.asarray(2 * np.degrees(np.arctan(np.tan(half) * factor)))


def _usual_of_device(angle_deg: Floats, device: NDArray[np.object_]) -> Floats:
    """For each capture, the median of its device's known angles, if those agree."""
    known: dict[str, list[float]] = {}
    told = ~np.isnan(angle_deg) & device.astype(bool)
    for name, angle in zip(device[told], angle_deg[told].tolist(), strict=True):
        known.setdefault(name, []).append(angle)
    usual = {}
    for name, angles in known.items():
        median = np.median(angles)
        if np.mean(abs(np.array(angles) - median) <= LENSES_WITHIN_DEG / 2) >= LEAST_SHARED:
            usual[name] = median
    return np.array([usual.get(name, np.nan) for name in device], float)
