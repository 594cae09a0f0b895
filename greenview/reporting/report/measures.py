"""The measures that the report shows. To add one, give its column of `district_gvi` a row here."""

from collections.abc import Sequence
from dataclasses import dataclass

from greenview.reporting.report.findings import Area

# Each runs from light to dark, so that it reads without colour vision and in grey print.
GREENS = ("#f6f3c3", "#a9d48b", "#3f9c5a", "#0b4630")
BLUES = ("#e6f0f8", "#9cc3e3", "#3f84bd", "#0f3563")
BROWNS = ("#fbeedc", "#e9b479", "#b8692b", "#5c2c10")
PURPLES = ("#efeaf6", "#bcaedb", "#7f66b3", "#3d2372")


@dataclass(frozen=True, slots=True)
class Measure:
    """`ramp` colours its map; without one it is only a column of the table.

    `factor` turns the stored value into `unit`. A measure `of_photos` is neither mapped nor ranked
    for a district with too few. One that `needs` another column is shown only beside it.
    """

    column: str
    label: str
    meaning: str
    ramp: Sequence[str] | None = None
    unit: str = "%"
    digits: int = 1
    factor: float = 1
    of_photos: bool = True
    needs: str | None = None
    # The map's scale reaches at least this far, so that a grey town is not painted dark green.
    least_top: float = 0
    # A scale of ratings may start anywhere, below zero too.
    from_zero: bool = True

    def value(self, area: Area) -> float | None:
        """Rounded as it is printed, so that a colour never disagrees with its figure."""
        stored = area.get(self.column)
        return None if stored is None else round(float(stored) * self.factor, self.digits)

    def figure(self, area: Area) -> str:
        value = self.value(area)
        if value is None:
            return "–"
        # A whole zero would read as none at all.
        return (
            "<1"
            if area[self.column] and not (value or self.digits)
            else f"{value:,.{self.digits}f}"
        )


GREENERY = Measure(
    "gvi", "Greenery", "The share of the view that is vegetation.", GREENS, least_top=30
)
COVERAGE = Measure(
    "coverage",
    "Coverage",
    "How much of the district has a usable photo nearby.",
    PURPLES,
    digits=0,
    factor=100,
    least_top=100,
    of_photos=False,
)
MEASURES = (
    GREENERY,
    Measure("captures", "Captures", "Camera positions.", unit="", digits=0, of_photos=False),
    COVERAGE,
    Measure(
        "gvi_street",
        "Greenery by street length",
        "Greenery, with each capture weighted by the length of street nearest to it.",
        GREENS,
        least_top=GREENERY.least_top,
    ),
    Measure("gvi_panorama", "In panoramas", "Greenery in panoramas alone.", needs="gvi_flat"),
    Measure("gvi_flat", "In flat photos", "Greenery in flat photos alone.", needs="gvi_panorama"),
    Measure("sky", "Sky", "The share of the view that is sky.", BLUES),
    Measure("building", "Buildings", "The share of the view that is buildings.", BROWNS),
    Measure(
        "near_gvi",
        "Near greenery",
        "The share of the view that is vegetation within 20 m.",
        GREENS,
        least_top=GREENERY.least_top,
    ),
    Measure("street_width", "Street width", "Between facing sides.", BROWNS, unit=" m"),
    Measure(
        "enclosure",
        "Enclosure",
        "The share of the view just above the horizon that ends within 50 m.",
        BROWNS,
    ),
    Measure("view_distance", "View distance", "How far one sees, up to 100 m.", BLUES, unit=" m"),
    Measure(
        "visible_volume",
        "Visible volume (1,000 m³)",
        "The space in view within 100 m, in thousands of cubic metres.",
        unit="",
        digits=0,
        factor=0.001,
    ),
    Measure(
        "preference",
        "Preference",
        "How people would rate the streets, as a model predicts it, on its raters' scale.",
        PURPLES,
        unit="",
        digits=2,
        from_zero=False,
    ),
)


def measures_of(areas: Sequence[Area]) -> list[Measure]:
    """Greenery, and every other measure that these areas have."""

    def known(column: str) -> bool:
        return any(area.get(column) is not None for area in areas)

    return [
        measure
        for measure in MEASURES
        if measure is GREENERY or (known(measure.column) and known(measure.needs or measure.column))
    ]
