"""From the answers at an audit's spots to the model's bias, precision and recall."""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import stdtrit

from greenview.errors import InputError
from greenview.geo.features import Flags, Floats, Integers
from greenview.geo.runs import totals
from greenview.reporting.audit.drawing import Draw

# With fewer, the few mistakes among them cannot tell how wide the interval must be.
LEAST_ANSWERED = 50
# A kind with no answer counts as free of mistakes, if it is due less than this share of the spots.
_NEGLIGIBLE = 0.05


class Key(NamedTuple):
    """What the people who answer must not see. Four are from `Spot`, and the rest from `Draw`."""

    green: Flags
    kind: Integers
    weight: Floats
    basis_weight: Floats
    rank: Integers
    capture: Integers
    chance: Floats
    expected: Floats
    offset: Floats

    @classmethod
    def of(cls, draw: Draw) -> Self:
        columns = (np.array([getattr(s, name) for s in draw.spots]) for name in cls._fields[:4])
        return cls._make([*columns, *(getattr(draw, name) for name in cls._fields[4:])])

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls._make(np.array(stored[name]) for name in cls._fields)

    def to_json(self) -> dict[str, Any]:
        return {name: values.tolist() for name, values in self._asdict().items()}


class Bias(NamedTuple):
    """Model minus answers, in GVI points. Its 95% interval reaches `margin` to either side."""

    value: float
    margin: float


class Estimates(NamedTuple):
    """`whole` is over whole views. A share that no spot tells is None."""

    whole: Bias
    on_basis: Bias
    precision: float | None
    recall: float | None
    answered: int


def estimate(key: Key, votes: Floats) -> Estimates:
    """`votes` is [people, spots]: 1 for greenery, 0 for none, and NaN for no telling."""
    voters = (~np.isnan(votes)).sum(axis=0)
    answered = voters > 0
    if answered.sum() < LEAST_ANSWERED:
        raise InputError(
            f"Only {answered.sum()} of the {len(answered):,} spots have an answer other than "
            f"unsure, and an audit needs {LEAST_ANSWERED}. Open the page again, and go on."
        )
    seen = np.nansum(votes, axis=0) / np.maximum(voters, 1)
    stands_for, errors = _standing_in(key, answered), 100 * (key.green - seen)
    weight = stands_for * key.weight
    both, model, people = (weight @ each for each in (key.green * seen, key.green, seen))
    return Estimates(
        _bias(key, errors * weight, answered, key.offset[0]),
        _bias(key, errors * stands_for * key.basis_weight, answered, key.offset[1]),
        float(both / model) if model else None,
        float(both / people) if people else None,
        int(answered.sum()),
    )


def agreement(votes: Floats) -> tuple[float | None, float | None]:
    """How often two people agree on whether a spot is greenery, and Fleiss's kappa for that."""
    yes, no = (votes == 1).sum(axis=0), (votes == 0).sum(axis=0)
    shared = yes + no > 1
    if not shared.any():
        return None, None
    yes, no = yes[shared], no[shared]
    agreed = float(np.mean(1 - 2 * yes * no / ((yes + no) * (yes + no - 1))))
    green = float(np.mean(yes / (yes + no)))
    by_chance = green**2 + (1 - green) ** 2
    return agreed, (agreed - by_chance) / (1 - by_chance) if by_chance < 1 else None


def _standing_in(key: Key, answered: Flags) -> Floats:
    """The share of the draw that each spot stands for: its kind's, split among those answered.

    People are unsure mostly where the model is, so dropping those spots would hide its mistakes.
    """
    known = totals(key.kind, answered, len(key.expected))
    if key.expected[known == 0].sum() > _NEGLIGIBLE:
        raise InputError(
            "The answers leave out every spot of one kind, such as all those on plants, so they "
            "cannot stand for the job. Answer more of the spots, with fewer as unsure."
        )
    return np.asarray(answered * (key.expected / np.maximum(known, 1))[key.kind], float)


def _bias(key: Key, terms: Floats, answered: Flags, offset: float) -> Bias:
    """The total of the answered spots' terms, and its interval."""
    line = np.flatnonzero(answered)[np.argsort(key.rank[answered])]
    terms, kind, capture = terms[line], key.kind[line], key.capture[line]
    alike = np.bincount(kind)[kind]
    # A spot that is alone in its kind is measured against no mistake.
    apart = terms - np.where(alike > 1, np.bincount(kind, terms)[kind] / alike, 0)
    # The draw is even along the line, so only the differences between neighbours are by chance.
    # But those who answer a part of a kind's spots have taken a plain sample of them.
    even = alike / np.bincount(key.kind)[kind]
    variance = even @ (apart - np.roll(apart, 1)) ** 2 / 2
    variance += (1 - even) @ (apart**2 * alike / np.maximum(alike - 1, 1))
    # Where the captures are a sample too, the spots of one may err together.
    others = np.bincount(capture, apart)[capture] - apart
    variance += (1 - key.chance[line]) @ (apart * others)
    # A sample that happens to meet no mistake must not claim that there are none.
    spread = max(float(variance), (100 / len(line)) ** 2) ** 0.5
    return Bias(float(terms.sum() + offset), float(stdtrit(len(line) - 1, 0.975)) * spread)
