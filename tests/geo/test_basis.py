import numpy as np
import pytest

from greenview.geo.basis import TYPICAL_LENS_DEG, Cameras

ROUND = (True, np.nan, np.nan, None)


def flat(fov=np.nan, aspect=4 / 3, device=None):
    return False, fov, aspect, device


def cameras(captures, given=None):
    columns = zip(*captures, strict=True)
    kinds = {"panorama": bool, "fov_deg": float, "aspect": float, "device": object}
    arrays = {n: np.array(c, kind) for (n, kind), c in zip(kinds.items(), columns, strict=True)}
    plain = {"partial": np.zeros(len(captures), bool), "views": np.ones(len(captures), int)}
    return Cameras.of(arrays | plain, given, "compass")


@pytest.mark.parametrize(
    ("captures", "basis", "sharing"),
    [
        ([ROUND] * 9 + [flat(70)], "panorama", 9),
        ([ROUND] * 8 + [flat(70)], "ahead", 8),
        ([flat(60)] * 9 + [flat(70)] * 9 + [flat(100), ROUND], "flat", 18),
        ([flat(60)] * 9 + [flat(72)] * 9, "ahead", 9),
        ([flat(70)] * 5 + [flat(70, 16 / 9)] * 5, "ahead", 5),
        ([flat()] * 5 + [flat(64)] * 5, "flat", 10),
        ([flat(70)] * 9 + [flat(220, 1)], "flat", 9),
        ([flat()] * 5 + [flat(aspect=3 / 4)] * 5, "ahead", 5),
    ],
)
def test_nine_tenths_make_a_basis_in_any_order(captures, basis, sharing):
    voters = np.ones(len(captures), bool)
    name, fits = cameras(captures).shared_geometry(voters)
    assert (name, fits.sum()) == (basis, sharing)
    order = np.random.default_rng(0).permutation(len(captures))
    again = cameras([captures[at] for at in order]).shared_geometry(voters)
    assert (again[0], again[1].tolist()) == (name, fits[order].tolist())


def test_a_lens_comes_from_the_photo_then_its_camera_then_the_user():
    captures = [flat(device="dash"), flat(aspect=3 / 4, device="dash"), flat(device="zoom"), flat()]
    captures += [
        flat(90, device="dash"),
        flat(30, device="zoom"),
        flat(80, device="zoom"),
        flat(50),
    ]
    upright = 2 * np.degrees(np.arctan(3 / 4))
    given, assumed = cameras(captures, 100), cameras(captures)
    assert given.fov_deg == pytest.approx([90, upright, 100, 100, 90, 30, 80, 50])
    assert not given.assumed.any()
    assert assumed.fov_deg[assumed.assumed] == pytest.approx([TYPICAL_LENS_DEG] * 2)
