"""Writing a Mapbox vector tile of points, as its specification of version 2 lays it out."""

import math

from tests.standins.server import Response

_EXTENT = 4096


def box_of(zoom, x, y):
    """West, south, east and north."""
    north, south = (
        math.degrees(math.atan(math.sinh(math.pi - math.tau * row / 2**zoom))) for row in (y, y + 1)
    )
    return 360 * x / 2**zoom - 180, south, 360 * (x + 1) / 2**zoom - 180, north


def tile(layer, zoom, x, y, points):
    """Each point is a latitude, a longitude and its properties."""
    keys, values, features = {}, {}, []
    for latitude, longitude, properties in points:
        across = (longitude / 360 + 0.5) * 2**zoom - x
        down = (0.5 - math.asinh(math.tan(math.radians(latitude))) / math.tau) * 2**zoom - y
        steps = (round(share * _EXTENT) for share in (across, down))
        move = [9, *(2 * step if step >= 0 else -2 * step - 1 for step in steps)]
        tags = []
        for key, value in properties.items():
            tags += [keys.setdefault(key, len(keys)), values.setdefault(_value(value), len(values))]
        tags, move = (b"".join(map(_varint, numbers)) for numbers in (tags, move))
        features.append(_field(2, _field(2, tags) + _field(3, 1) + _field(4, move)))
    if not features:
        return Response(204)
    parts = [_field(15, 2), _field(1, layer.encode()), *features]
    parts += [_field(3, key.encode()) for key in keys] + [_field(4, value) for value in values]
    body = _field(3, b"".join([*parts, _field(5, _EXTENT)]))
    return Response(200, body, "application/vnd.mapbox-vector-tile")


def _value(value):
    if isinstance(value, str):
        return _field(1, value.encode())
    return _field(7 if isinstance(value, bool) else 4, int(value))


def _field(number, content):
    if isinstance(content, int):
        return _varint(number << 3) + _varint(content)
    return _varint(number << 3 | 2) + _varint(len(content)) + content


def _varint(number):
    groups = bytearray()
    while number > 127:
        groups.append(number & 127 | 128)
        number >>= 7
    return bytes([*groups, number])
