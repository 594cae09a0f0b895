"""Reading the files that people save from an audit's page, or fill in by hand."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from greenview.errors import InputError
from greenview.geo.features import Floats
from greenview.measures import Definition
from greenview.tables import Column, one_of, read_table, row_error

log = logging.getLogger(__name__)

# Each answer's label on the page, in the order of the keys.
ANSWERS = {
    "tree": "Tree or shrub",
    "grass": "Grass",
    "dormant": "Bare or dry",
    "other": "No plant",
    "unsure": "Unsure",
}
_SPELLINGS = {name: name for name in ANSWERS} | {label: name for name, label in ANSWERS.items()}
_COLUMNS = (
    Column("point"),
    Column("answer", one_of(_SPELLINGS)),
    Column("person", aliases=("rater",), required=False),
)


class Answers(NamedTuple):
    """`people` gives each one's answers by the number of the spot, from 1."""

    audit: str
    people: list[dict[int, str]]

    def votes(self, count: int, definition: Definition) -> Floats:
        """[people, spots]: 1 for greenery, 0 for none, and NaN for unsure or unanswered."""
        dormant = definition is Definition.ALL_VEGETATION
        values = {"tree": 1, "grass": 1, "dormant": dormant, "other": 0, "unsure": np.nan}
        votes = np.full((len(self.people), count), np.nan)
        for own, answers in zip(votes, self.people, strict=True):
            for number, answer in answers.items():
                if not 1 <= number <= count:
                    point = point_id(self.audit, number)
                    raise InputError(f"The audit has {count:,} spots, and {point} is none of them.")
                own[number - 1] = values[answer]
        return votes


def point_id(audit: str, number: int) -> str:
    return f"{audit}-{number:03}"


def read_answers(files: Sequence[Path]) -> Answers:
    """Each file is one person's, unless it has a column that names them."""
    people: dict[tuple[Path, str], dict[int, str]] = {}
    audits: dict[str, Path] = {}
    for path in {file.resolve(): file for file in files}.values():
        for line, (point, answer, person) in read_table(path, _COLUMNS):
            if answer is None:
                continue
            audit, _, number = (point or "").lower().rpartition("-")
            if not (audit and number.isdecimal() and len(number) < 10):
                problem = f'the point "{(point or "")[:80]}" is not an id from an audit\'s page'
                raise row_error(path, line, problem)
            audits.setdefault(audit, path)
            own = people.setdefault((path, (person or "").casefold()), {})
            if own.setdefault(int(number), answer) != answer:
                raise row_error(
                    path,
                    line,
                    f"{point} has two answers. Give each person's answers in a file of their own, "
                    'or name the people in a column "person"',
                )
        if all(path != its_path for its_path, _ in people):
            log.warning("Left out %s, which has no answers.", path)
    if not audits:
        raise InputError("There are no answers in " + ", ".join(map(str, files)) + ".")
    if len(audits) > 1:
        first, second, *_ = (f"{audit} in {path}" for audit, path in audits.items())
        raise InputError(f"The answers are from different audits: {first}, and {second}.")
    return Answers(next(iter(audits)), _without_earlier_saves(people))


def _without_earlier_saves(people: dict[tuple[Path, str], dict[int, str]]) -> list[dict[int, str]]:
    """Someone who saves halfway and again at the end is not two people who always agree."""
    kept = []
    for (path, _), own in people.items():
        fuller = (its for (its, _), other in people.items() if own.items() < other.items())
        if later := next((its for its in fuller if its != path), None):
            log.warning("Left out %s, which is an earlier save of %s.", path, later)
        else:
            kept.append(own)
    return kept
