"""Every figure that greenview reports: its name, unit and meaning, and the levels that carry it.

The tables' columns, the SQL views, the summaries, `score`, the exports, the report and the manual
all follow from `MEASURES`. A new measure is an entry here, its computation and a migration.
"""

from enum import StrEnum
from typing import Literal, NamedTuple

from greenview.states import Stage

Unit = Literal["%", "m", "m³", "0-1", "count", "rating"]
ComparedLevel = Literal["district", "street", "point"]
Hue = Literal["green", "blue", "brown", "purple"]

# The levels of the results, and the buffers, which are exported with their points.
AREAS = ("district", "group")
EVERY_LEVEL = (*AREAS, "street", "point", "buffer", "capture", "view")


class Definition(StrEnum):
    """What a model counts as greenery, and so what `gvi` means. Each job records its own."""

    GREEN_PLANTS = "green plants"
    ALL_VEGETATION = "all vegetation"
    GREEN_PIXELS = "green pixels"
    AS_TRAINED = "as trained"

    @property
    def meaning(self) -> str:
        """A phrase that completes "Greenery is"."""
        return _COUNTED[self]


_COUNTED = {
    Definition.GREEN_PLANTS: (
        "trees, shrubs and grass in leaf, without bare crowns, autumn colour or dry growth"
    ),
    Definition.ALL_VEGETATION: "all vegetation, including bare crowns and dry growth",
    Definition.GREEN_PIXELS: "whatever is green in colour, whether or not it is a plant",
    Definition.AS_TRAINED: "whatever the model's own training labels called greenery",
}


class Shown(NamedTuple):
    """How the report shows a measure. `hue` colours its map; without one it is only in tables."""

    label: str
    hue: Hue | None = None
    digits: int = 1
    # The map's scale reaches at least this far, so that a grey town is not painted dark green.
    least_top: float = 0
    # Another measure, without which this one says nothing new.
    needs: str | None = None


class Measure(NamedTuple):
    """`name` is its column at each of its `levels`, and `stage` is the stage that computes it.

    Where `combined` is "mean", a capture's figure is the mean of its views, a point has its
    capture's, and an area has the mean of its captures that have one. Where it is "own",
    `greenview.geo.summary` has a formula for it.
    """

    name: str
    unit: Unit
    meaning: str
    levels: tuple[str, ...]
    stage: Stage
    combined: Literal["mean", "own"] = "mean"
    shown: Shown | None = None


def _of_area(
    name: str, unit: Unit, meaning: str, *also: str, shown: Shown | None = None
) -> Measure:
    return Measure(name, unit, meaning, (*AREAS, *also), Stage.AGGREGATE, "own", shown)


def _of_depth(name: str, unit: Unit, meaning: str, shown: Shown) -> Measure:
    return Measure(name, unit, meaning, (*AREAS, "capture"), Stage.DEPTH, shown=shown)


def _of_plants(name: str, meaning: str, shown: Shown) -> Measure:
    return Measure(name, "%", meaning, EVERY_LEVEL, Stage.INFER, shown=shown)


_GREEN_TOP = 30

# In the order of the report's tables and of `score`'s columns.
MEASURES = (
    Measure(
        "gvi",
        "%",
        "The Green View Index: the share of the view that is greenery, by the job's `definition`.",
        EVERY_LEVEL,
        Stage.INFER,
        shown=Shown("Greenery", "green", least_top=_GREEN_TOP),
    ),
    _of_area(
        "gvi_low",
        "%",
        "The lower end of the 95% interval for the area's own mean.",
        "street",
        "buffer",
    ),
    _of_area(
        "gvi_high",
        "%",
        "The upper end of the 95% interval for the area's own mean.",
        "street",
        "buffer",
    ),
    _of_area(
        "blocks",
        "count",
        "The squares of 100 m that hold captures, which shows how they are spread.",
    ),
    _of_area(
        "captures",
        "count",
        "The camera positions that count.",
        "street",
        "buffer",
        shown=Shown("Captures", digits=0),
    ),
    Measure("views", "count", "The scored pictures.", (*AREAS, "capture"), Stage.INFER, "own"),
    _of_area("points", "count", "The points looked from, which is 0 with your own photos."),
    _of_area(
        "coverage",
        "0-1",
        "How much of the area has a usable photo nearby.",
        "buffer",
        shown=Shown("Coverage", "purple", digits=0, least_top=100),
    ),
    _of_area("panorama_share", "0-1", "The share of the captures that are panoramas."),
    _of_area(
        "gvi_street",
        "%",
        "Greenery, with each capture weighted by the length of street nearest to it.",
        shown=Shown("Greenery by street length", "green", least_top=_GREEN_TOP),
    ),
    _of_area(
        "gvi_panorama",
        "%",
        "Greenery in panoramas alone.",
        shown=Shown("In panoramas", needs="gvi_flat"),
    ),
    _of_area(
        "gvi_flat",
        "%",
        "Greenery in flat photos alone.",
        shown=Shown("In flat photos", needs="gvi_panorama"),
    ),
    _of_plants(
        "tree",
        "The part of `gvi` that is trees, shrubs and hedges, with their trunks and blossom.",
        Shown("Trees", "green", least_top=_GREEN_TOP),
    ),
    _of_plants(
        "grass",
        "The part of `gvi` that is lawns, verges and low plants.",
        Shown("Grass", "green", least_top=_GREEN_TOP / 3),
    ),
    _of_plants(
        "dormant",
        "The share of the view that is leafless crowns, autumn colour, or dead or dry growth.",
        Shown("Bare or dry plants", "brown", least_top=_GREEN_TOP / 3),
    ),
    _of_plants(
        "vegetation",
        "The share of the view that is plants, in leaf or not.",
        Shown("All vegetation", needs="dormant"),
    ),
    Measure(
        "sky",
        "%",
        "The share of the view that is sky.",
        (*AREAS, "point", "capture", "view"),
        Stage.INFER,
        shown=Shown("Sky", "blue"),
    ),
    Measure(
        "building",
        "%",
        "The share of the view that is buildings.",
        (*AREAS, "point", "capture", "view"),
        Stage.INFER,
        shown=Shown("Buildings", "brown"),
    ),
    Measure(
        "gvi_cells",
        "%",
        "The share of the cells of a 20×20 grid that are more than half greenery.",
        (*AREAS, "capture", "view"),
        Stage.INFER,
    ),
    _of_depth(
        "near_gvi",
        "%",
        "The share of the view that is greenery within 20 m.",
        Shown("Near greenery", "green", least_top=_GREEN_TOP),
    ),
    _of_depth(
        "street_width",
        "m",
        "The least distance between two facing sides.",
        Shown("Street width", "brown", digits=0),
    ),
    _of_depth(
        "enclosure",
        "%",
        "The share of the view just above the horizon that ends within 50 m.",
        Shown("Enclosure", "brown", digits=0),
    ),
    _of_depth(
        "view_distance",
        "m",
        "How far one sees, up to 100 m.",
        Shown("View distance", "blue", digits=0),
    ),
    _of_depth(
        "visible_volume",
        "m³",
        "The space in view within 100 m.",
        Shown("Visible volume (1,000 m³)", digits=0),
    ),
    Measure(
        "preference",
        "rating",
        "How people would rate the streets, as a model predicts it, on its raters' scale.",
        (*AREAS, "capture"),
        Stage.PREFERENCE,
        shown=Shown("Preference", "purple", digits=2),
    ),
)


def carried_by(level: str) -> list[Measure]:
    return [measure for measure in MEASURES if level in measure.levels]


def averaged(level: str, *stages: Stage) -> tuple[str, ...]:
    """The names of a level's plain means: all of them, or those that these stages compute."""
    means = (measure for measure in carried_by(level) if measure.combined == "mean")
    return tuple(measure.name for measure in means if not stages or measure.stage in stages)


# What a greenery model gives each view.
SHARES = averaged("view", Stage.INFER)
