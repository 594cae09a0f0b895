"""Writing a Mapbox vector tile, as its specification of version 2 lays it out."""

import math
import struct

from tests.standins.server import Response

_EXTENT = 4096


def box_of(zoom, x, y):
    """West, south, east and north."""
    north, south = (
        math.degrees(math.atan(math.sinh(math.pi - math.tau * row / 2**zoom))) for row in (y, y + 1)
    )
    return 360 * x / 2**zoom - 180, south, 360 * (x + 1) / 2**zoom - 180, north


def tile(zoom, x, y, *, numbered=False, **layers):
    """Each feature is its (latitude, longitude) vertices and its properties. One makes a point."""
    body = b"".join(_layer(name, (zoom, x, y), each, numbered) for name, each in layers.items())
    return Response(200, body, "application/vnd.mapbox-vector-tile") if body else Response(204)


def _layer(name, square, shapes, numbered):
    keys, values, features = {}, {}, []
    for vertices, properties in shapes:
        tags = []
        for key, value in properties.items():
            tags += [keys.setdefault(key, len(keys)), values.setdefault(_value(value), len(values))]
        tags, moves = (b"".join(map(_varint, each)) for each in (tags, _moves(*square, vertices)))
        number = _field(1, len(features) + 1) if numbered else b""
        kind = _field(3, min(len(vertices), 2))
        features.append(_field(2, number + _field(2, tags) + kind + _field(4, moves)))
    parts = [_field(15, 2), _field(1, name.encode()), *features]
    parts += [_field(3, key.encode()) for key in keys] + [_field(4, value) for value in values]
    return _field(3, b"".join([*parts, _field(5, _EXTENT)])) if features else b""


def _moves(zoom, x, y, vertices):
    moves, last = [9], (0, 0)
    for latitude, longitude in vertices:
        across = (longitude / 360 + 0.5) * 2**zoom - x
        down = (0.5 - math.asinh(math.tan(math.radians(latitude))) / math.tau) * 2**zoom - y
        at = round(across * _EXTENT), round(down * _EXTENT)
        if len(moves) == 3:
            moves.append((len(vertices) - 1) << 3 | 2)
        steps = at[0] - last[0], at[1] - last[1]
        moves += [2 * step if step >= 0 else -2 * step - 1 for step in steps]
        last = at
    return moves


def _value(value):
    if isinstance(value, str):
        return _field(1, value.encode())
    if isinstance(value, float):
        return b"\x19" + struct.pack("<d", value)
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
