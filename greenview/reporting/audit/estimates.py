"""From the answers at an audit's spots to the model's bias, precision and recall."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import stdtrit

from greenview.errors import InputError
from greenview.geo.features import Flags, Floats
from greenview.reporting.audit.drawing import Draw

# With fewer, the few mistakes among them cannot tell how wide the interval must be.
LEAST_ANSWERED = 50
# A chance of greenery between 5% and 95%.
_DOUBTFUL = 0.1
# A kind of spot that stands for less of the view than this may go without any answer.
_NEGLIGIBLE = 0.01


class Key(NamedTuple):
    """What the people who answer must not see. Each array but `offset` has an entry per spot."""

    green: Flags
    doubt: Floats
    weight: Floats
    basis_weight: Floats
    offset: Floats

    @classmethod
    def of(cls, draw: Draw) -> Self:
        columns = (np.array([getattr(s, name) for s in draw.spots]) for name in cls._fields[:-1])
        return cls._make([*columns, draw.offset])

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
    stands_for = _standing_in(key, answered)
    errors = stands_for * (key.green - seen)
    weight = stands_for * key.weight
    both, model, people = (weight @ each for each in (key.green * seen, key.green, seen))
    return Estimates(
        _bias(errors, key.weight, answered, key.offset[0]),
        _bias(errors, key.basis_weight, answered, key.offset[1]),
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
    """How many spots each stands for: itself, and a share of the unanswered ones of its kind.

    People are unsure mostly where the model is, so dropping those spots would hide its mistakes.
    """
    kind = 2 * key.green + (key.doubt > _DOUBTFUL)
    drawn, known = np.bincount(kind), np.bincount(kind, answered)
    if key.weight[known[kind] == 0].sum() > _NEGLIGIBLE * len(kind):
        raise InputError(
            "The answers leave out every spot of one kind, such as all those on plants, so they "
            "cannot stand for the job. Answer more of the spots, with fewer as unsure."
        )
    return np.asarray(answered * (drawn / np.maximum(known, 1))[kind], float)


def _bias(errors: Floats, weight: Floats, answered: Flags, offset: float) -> Bias:
    terms, count = 100 * errors * weight, int(answered.sum())
    spread = terms.var(ddof=1) / len(terms)
    # A heavy mistake is rare, and a sample that met none would look surer than it is.
    unmet = (100 * _typical(weight) / count) ** 2
    margin = stdtrit(count - 1, 0.975) * np.sqrt(spread + unmet)
    return Bias(float(terms.mean() + offset), float(margin))


def _typical(weight: Sequence[float] | Floats) -> float:
    return 1.0
