"""When trees are in leaf. Months count from 1, and latitudes are in degrees north."""

from typing import Any

TROPIC_DEG = 23.5


def in_leaf(month: Any, latitude: Any) -> Any:
    """May to October in the north, November to April in the south, and always in the tropics.

    It takes numbers, or arrays of them.
    """
    northern_summer = (month >= 5) & (month <= 10)
    return (abs(latitude) <= TROPIC_DEG) | (northern_summer == (latitude > 0))
