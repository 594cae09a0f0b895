"""Each kind of model folder that release 0.1.0 wrote still gives what it gave then."""

import pytest

import tests.released.backbones  # noqa: F401
from tests.released.outputs import KEPT, model_rows, recorded

# Room for another CPU's rounding. A patch model's GVI moves in whole cells, of a quarter point.
TOLERANCES = {
    "greenery-segmenter": {"abs": 0.25},
    "greenery-patch": {"abs": 0.6},
    "depth": {"rel": 0.02, "abs": 0.05},
    "preference": {"abs": 0.02},
}


@pytest.mark.parametrize("device", ["cpu", "torch-cpu"])
@pytest.mark.parametrize("name", recorded("models"))
def test_a_model_scores_as_it_did(name, device):
    (tolerance,) = (each for kind, each in TOLERANCES.items() if name.startswith(kind))
    wanted = [
        {
            column: pytest.approx(value, **tolerance) if isinstance(value, float) else value
            for column, value in row.items()
        }
        for row in recorded("models")[name][device]
    ]
    assert model_rows(KEPT / "models" / name, device) == wanted
