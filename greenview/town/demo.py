"""Writes the demo's data: `python -m greenview.town.demo greenview/town/demo_data`."""

import csv
import io
import json
import sys
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyproj
import shapely
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageDraw, ImageFont
from shapely.geometry.base import BaseGeometry

from greenview.town.camera import exact_gvi, render_panorama
from greenview.town.mesh import Point
from greenview.town.plan import BLOCK_PITCH_M, Character, Plan, Viewpoint, plan_districts
from greenview.town.scene import build_town
from greenview.town.shading import Weather
from greenview.town.tracer import Tracer

SEED = 5

CAPTION = "RENDERED: a computer image of a fictional town"
# No view scheme looks this far down, so the caption changes no score.
CAPTION_BELOW_HORIZON_DEG = 56
_JPEG_QUALITY = 70

_GPANO = (
    '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
    '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    '<rdf:Description rdf:about="" xmlns:GPano="http://ns.google.com/photos/1.0/panorama/"'
    ' GPano:ProjectionType="equirectangular" GPano:PoseHeadingDegrees="{heading:.2f}"'
    ' GPano:FullPanoWidthPixels="{width}" GPano:FullPanoHeightPixels="{height}"'
    ' GPano:CroppedAreaImageWidthPixels="{width}" GPano:CroppedAreaImageHeightPixels="{height}"'
    ' GPano:CroppedAreaLeftPixels="0" GPano:CroppedAreaTopPixels="0"/>'
    "</rdf:RDF></x:xmpmeta>"
)

# Open ocean, hundreds of kilometres from the nearest island.
_TO_METRES = pyproj.Proj(proj="aeqd", lat_0=38, lon_0=-40, datum="WGS84")
# Further than a job's snapping distance, so that no photo counts for two districts.
_BORDER_M = 55.0
_FIRST_DAY = datetime(2025, 5, 19, 10, tzinfo=UTC)
_CLOUDY_SHARE = 0.3

# The district of each block, with north at the top.
_LAYOUT = (
    "666665555544444",
    "666665555544444",
    "666666555544444",
    "666666555554444",
    "666335555554444",
    "333332222211144",
    "333332222111111",
    "333332222111111",
    "333322222111177",
    "333322222111777",
)


class District(NamedTuple):
    id: str
    name: str
    ward: str
    population: int
    character: Character
    photos: int


DISTRICTS = (
    District("01", "Old Town", "Harbour", 5200, Character("centre", 0.1), 7),
    District("02", "Market Quarter", "Harbour", 4300, Character("centre", 0.22), 7),
    District("03", "Linden Avenues", "Midtown", 3600, Character("centre", 0.72), 7),
    District("04", "Brickfields", "Midtown", 1400, Character("suburb", 0.22), 7),
    District("05", "Orchard Side", "Uplands", 1100, Character("suburb", 0.72), 7),
    District("06", "Oakwood", "Uplands", 700, Character("suburb", 1.0), 7),
    District("07", "The Quays", "Harbour", 600, Character("centre", 0.15), 2),
)


def plan_demo() -> tuple[Plan, dict[District, BaseGeometry]]:
    """Give the town's plan, and its districts, whose borders follow the street grid."""
    grid = np.array([[int(digit) - 1 for digit in row] for row in reversed(_LAYOUT)]).T

    def character_at(point: Point) -> Character:
        cell = np.floor(np.array(point) / BLOCK_PITCH_M + np.array(grid.shape) / 2).astype(int)
        column, row = np.clip(cell, 0, np.array(grid.shape) - 1)
        return DISTRICTS[int(grid[column, row])].character

    plan = plan_districts(SEED, (grid.shape[0], grid.shape[1]), character_at)
    at = plan.junctions
    corners = np.stack([at[:-1, :-1], at[1:, :-1], at[1:, 1:], at[:-1, 1:]], axis=2)
    cells = np.asarray(shapely.polygons(corners))
    areas = {d: shapely.union_all(cells[grid == index]) for index, d in enumerate(DISTRICTS)}
    return plan, areas


def demo_viewpoints(
    plan: Plan, areas: dict[District, BaseGeometry], district: District
) -> list[Viewpoint]:
    """Spread a district's cameras by position alone: each is the farthest from those before."""
    rng = np.random.default_rng([SEED, int(district.id)])
    neighbours = shapely.union_all([area for other, area in areas.items() if other != district])
    inland = areas[district].buffer(-10).difference(neighbours.buffer(_BORDER_M))
    candidates = plan.viewpoints(200, rng, inland)
    positions = np.array([(view.x_m, view.y_m) for view in candidates])
    chosen = [0]
    while len(chosen) < district.photos:
        gaps_m = np.linalg.norm(positions[:, None] - positions[chosen], axis=2).min(axis=1)
        chosen.append(int(gaps_m.argmax()))
    return [candidates[index] for index in chosen]


def write_demo_town(
    folder: Path,
    *,
    width_px: int = 1280,
    samples: int = 5,
    on_photo: Callable[[str], object] = lambda name: None,
) -> None:
    """Write the photos, the districts, the streets and the exact GVI of each photo."""
    plan, areas = plan_demo()
    photos = folder / "photos"
    photos.mkdir(parents=True, exist_ok=True)
    write_maps(folder, plan, areas)
    rng = np.random.default_rng(SEED)
    truth: list[tuple[str, str, str]] = []
    for district in DISTRICTS:
        for number, view in enumerate(demo_viewpoints(plan, areas, district), start=1):
            tracer = Tracer(build_town(plan, [view], width_px))
            weather: Weather = "cloudy" if rng.random() < _CLOUDY_SHARE else "blue"
            panorama = render_panorama(
                tracer, view, weather, seed=len(truth), width_px=width_px, samples=samples
            )
            name = f"{district.name.lower().replace(' ', '-')}-{number}.jpg"
            taken = _FIRST_DAY + timedelta(days=int(rng.integers(100)))
            (photos / name).write_bytes(_photo(panorama.picture, view, taken))
            truth.append((name, district.id, f"{exact_gvi(tracer, view):.2f}"))
            on_photo(name)

    # Two faults for the pipeline to catch. Neither has a row in the truth.
    original = photos / truth[0][0]
    original.with_stem(f"{original.stem}_copy").write_bytes(original.read_bytes())
    (view,) = plan.viewpoints(1, rng, areas[DISTRICTS[1]].buffer(-_BORDER_M))
    grey = np.full((width_px // 2, width_px, 3), 128, np.uint8)
    (photos / "blank.jpg").write_bytes(_photo(grey, view, _FIRST_DAY))
    with (folder / "truth.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([("path", "district", "gvi"), *truth])


def write_maps(folder: Path, plan: Plan, areas: dict[District, BaseGeometry]) -> None:
    """Write districts.geojson and streets.geojson."""
    fields = ("id", "name", "ward", "population")
    districts = [({key: getattr(d, key) for key in fields}, area) for d, area in areas.items()]
    _write_geojson(folder / "districts.geojson", districts)
    lines = [street.line for street in plan.streets if plan.core.contains(street.line)]
    streets = [({"id": f"{number:03}"}, line) for number, line in enumerate(lines, start=1)]
    _write_geojson(folder / "streets.geojson", streets)


def tagged_jpeg(
    picture: NDArray[np.uint8],
    latitude: float,
    longitude: float,
    heading_deg: float,
    taken: datetime,
) -> bytes:
    """Encode a panorama with its caption, and with EXIF and GPano tags."""
    image = Image.fromarray(picture)
    width, height = image.size
    top = round(height * (0.5 + CAPTION_BELOW_HORIZON_DEG / 180))
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, top, width, height), fill=(32, 32, 32))
    font = ImageFont.load_default(width / 32)
    draw.text((width / 2, (top + height) / 2), CAPTION, (230, 230, 230), font, anchor="mm")

    exif = Image.Exif()
    exif[ExifTags.Base.ImageDescription] = CAPTION
    exif[ExifTags.Base.Software] = "greenview"
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.DateTimeOriginal: f"{taken:%Y:%m:%d %H:%M:%S}"}
    exif[ExifTags.IFD.GPSInfo] = {
        ExifTags.GPS.GPSLatitudeRef: "N" if latitude >= 0 else "S",
        ExifTags.GPS.GPSLatitude: _sexagesimal(latitude),
        ExifTags.GPS.GPSLongitudeRef: "E" if longitude >= 0 else "W",
        ExifTags.GPS.GPSLongitude: _sexagesimal(longitude),
        ExifTags.GPS.GPSImgDirectionRef: "T",
        ExifTags.GPS.GPSImgDirection: round(heading_deg, 2),
    }
    xmp = _GPANO.format(heading=heading_deg, width=width, height=height).encode()
    file = io.BytesIO()
    image.save(file, "JPEG", quality=_JPEG_QUALITY, optimize=True, exif=exif, xmp=xmp)
    return file.getvalue()


def _sexagesimal(degrees: float) -> tuple[float, float, float]:
    minutes, seconds = divmod(round(abs(degrees) * 3600, 4), 60)
    return *divmod(minutes, 60), round(seconds, 4)


def _photo(picture: NDArray[np.uint8], view: Viewpoint, taken: datetime) -> bytes:
    longitude, latitude = _TO_METRES(view.x_m, view.y_m, inverse=True)
    return tagged_jpeg(picture, latitude, longitude, view.heading_deg, taken)


def _write_geojson(path: Path, features: Iterable[tuple[object, BaseGeometry]]) -> None:
    def to_degrees(points: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.column_stack(_TO_METRES(points[:, 0], points[:, 1], inverse=True)).round(6)

    rows = []
    for properties, shape in features:
        geometry = shapely.transform(shapely.orient_polygons(shape), to_degrees).__geo_interface__
        rows.append(json.dumps({"type": "Feature", "properties": properties, "geometry": geometry}))
    body = ",\n".join(rows)
    path.write_text(f'{{"type": "FeatureCollection", "features": [\n{body}\n]}}\n', "utf-8")


if __name__ == "__main__":
    write_demo_town(Path(sys.argv[1]), on_photo=print)
