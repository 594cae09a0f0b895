"""The places that the kept jobs asked the stand-in providers about."""

from tests.standins.world import Site, World

NORTH, EAST = 38.0, -40.0
STEP_DEG = 0.0008


def world(count, *, panoramas=()):
    """Captures about 90 m apart, along a street that runs north."""
    return World(
        sites=[
            Site(
                f"{7000 + number}",
                NORTH + number * STEP_DEG,
                EAST,
                taken=f"2024-0{6 + number % 3}-15",
                panorama=number in panoramas,
                heading_deg=40.0 * number,
                author=("ada", "Émile", "さくら")[number % 3],
            )
            for number in range(count)
        ]
    )
