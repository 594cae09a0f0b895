"""Reading values from a provider's JSON, in which any field can be absent, null or absurd."""

import math
from datetime import UTC, date, datetime, timedelta

# Cameras whose clock was never set say 1970, 1980 or 2000.
_EARLIEST_DAY = date(2001, 1, 1)


def value_at(reply: object, *path: str | int) -> object:
    for step in path:
        if isinstance(reply, dict):
            reply = reply.get(step)
        elif isinstance(reply, list) and isinstance(step, int) and step < len(reply):
            reply = reply[step]
        else:
            return None
    return reply


def text_at(reply: object, *path: str | int) -> str | None:
    """Text, or a whole number as text, without the characters that a database would refuse."""
    value = value_at(reply, *path)
    if not isinstance(value, str | int) or isinstance(value, bool):
        return None
    return str(value).encode(errors="replace").decode().replace("\0", "").strip() or None


def number_at(reply: object, *path: str | int) -> float | None:
    try:
        number = float(str(value_at(reply, *path)))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def heading_at(reply: object, *path: str | int) -> float | None:
    """Degrees from north. Devices write -1 where they have no compass."""
    heading = number_at(reply, *path)
    return None if heading is None or heading == -1 else heading % 360


def position(latitude: float | None, longitude: float | None) -> tuple[float, float] | None:
    if latitude is None or longitude is None or abs(latitude) > 90 or abs(longitude) > 180:
        return None
    return latitude, longitude


def point_at(reply: object, key: str) -> tuple[float, float] | None:
    """The (latitude, longitude) of a GeoJSON point."""
    coordinates = value_at(reply, key, "coordinates")
    return position(number_at(coordinates, 1), number_at(coordinates, 0))


def believable_date(written: str | None) -> str | None:
    """YYYY-MM-DD or YYYY-MM from ISO 8601 text, unless no street photo can have that date."""
    spelled = (written or "")[:10]
    try:
        day = date.fromisoformat(spelled + "-01" if len(spelled) == 7 else spelled)
    except ValueError:
        return None
    if not _EARLIEST_DAY <= day <= datetime.now(UTC).date() + timedelta(days=1):
        return None
    return day.isoformat()[: 7 if len(spelled) == 7 else 10]
