"""How the report prints and colours the measures that `greenview.measures` marks as shown."""

from collections.abc import Sequence
from dataclasses import dataclass

from greenview.measures import Hue, Measure, Shown, Unit, carried_by
from greenview.reporting.report.findings import Area
from greenview.states import Stage

# Each runs from light to dark, so that it reads without colour vision and in grey print.
_RAMPS: dict[Hue, Sequence[str]] = {
    "green": ("#f6f3c3", "#a9d48b", "#3f9c5a", "#0b4630"),
    "blue": ("#e6f0f8", "#9cc3e3", "#3f84bd", "#0f3563"),
    "brown": ("#fbeedc", "#e9b479", "#b8692b", "#5c2c10"),
    "purple": ("#efeaf6", "#bcaedb", "#7f66b3", "#3d2372"),
}
# What follows a printed figure, and the factor that turns the stored one into it.
_PRINTED_AS: dict[Unit, tuple[str, float]] = {
    "%": ("%", 1),
    "0-1": ("%", 100),
    "m": (" m", 1),
    "m³": ("", 0.001),
    "count": ("", 1),
    "rating": ("", 1),
}


@dataclass(frozen=True, slots=True)
class Column:
    """A measure as a column of the report's tables and, if it has a `ramp`, a layer of its map."""

    measure: Measure
    shown: Shown

    @property
    def ramp(self) -> Sequence[str]:
        return _RAMPS[self.shown.hue] if self.shown.hue else ()

    @property
    def unit(self) -> str:
        return _PRINTED_AS[self.measure.unit][0]

    @property
    def meaning(self) -> str:
        if self.measure.name == "gvi":
            return "The share of the view that is greenery."
        return self.measure.meaning.replace("`gvi`", "greenery")

    @property
    def of_depth(self) -> bool:
        return self.measure.stage is Stage.DEPTH

    @property
    def of_photos(self) -> bool:
        """Whether it says what photos show, and not how many there are. Too few cannot tell."""
        return self.measure.unit not in ("count", "0-1")

    def value(self, area: Area) -> float | None:
        """Rounded as it is printed, so that a colour never disagrees with its figure."""
        stored, factor = area[self.measure.name], _PRINTED_AS[self.measure.unit][1]
        return None if stored is None else round(float(stored) * factor, self.shown.digits)

    def figure(self, area: Area) -> str:
        value, digits = self.value(area), self.shown.digits
        if value is None:
            return "–"
        # A whole zero would read as none at all.
        return "<1" if area[self.measure.name] and not (value or digits) else f"{value:,.{digits}f}"

    def with_unit(self, area: Area) -> str:
        return "no figure" if self.value(area) is None else self.figure(area) + self.unit


COLUMNS = {each.name: Column(each, each.shown) for each in carried_by("district") if each.shown}


def columns_of(areas: Sequence[Area]) -> dict[str, Column]:
    """Greenery, and every other measure that these areas have, by name."""

    def known(name: str) -> bool:
        return name == "gvi" or any(area[name] is not None for area in areas)

    return {
        name: column
        for name, column in COLUMNS.items()
        if known(name) and known(column.shown.needs or name)
    }
