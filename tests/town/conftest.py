import pytest

from greenview.town.mesh import Paint, Sketch, Surface
from greenview.town.tracer import Tracer

GREY = (128, 128, 128)


@pytest.fixture(scope="session")
def yard() -> Tracer:
    """Flat ground; a wall 10 m east, with a car before it; a hedge 10 m north, 2 m tall."""
    sketch = Sketch()
    sketch.patch((-900, 900), (-900, 900), 0, Paint(GREY, Surface.ASPHALT))
    sketch.panel((-10, 10), 10, (0, 2), Paint((60, 110, 50), Surface.THICKET))
    sketch.box((10, 11), (-9, 9), (0, 12), Paint(GREY, Surface.PLASTER))
    sketch.box((4, 6), (-2, 2), (0.01, 3), Paint(GREY, Surface.CAR_PAINT))
    return Tracer(sketch.mesh())
