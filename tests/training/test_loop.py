import math
from pathlib import Path

import pytest
import torch

from greenview.errors import InputError, ModelError
from greenview.training.loop import Checkpoint, Validation, fit_random_batches


def test_each_parameter_learns_at_its_own_rate() -> None:
    line = torch.nn.Linear(1, 1)
    slope = line.weight.item()
    rates = [(line.weight, 0.0), (line.bias, 0.2)]
    fit_random_batches("line", line, rates, [lambda: (line(torch.ones(1)) - 3).square().sum()], 150)
    assert line.weight.item() == slope
    assert abs(line(torch.ones(1)).item() - 3) < 0.05


def train_line(validation=None, checkpoint=None):
    """Give the history and the slope of a line that learns from random batches."""
    torch.manual_seed(0)
    line = torch.nn.Linear(1, 1)

    def loss():
        x = torch.randn(4, 1)
        return (line(x) - 3 * x).square().mean()

    measured = validation and validation(line)
    history = fit_random_batches("line", line, 0.1, [loss], 40, measured, checkpoint)
    return history, line.weight.item()


def scripted(errors, patience=None):
    errors = iter(errors)
    return lambda line: Validation(
        lambda: {"error": next(errors), "slope": line.weight.item()}, "error", patience
    )


def test_training_stops_when_validation_does_not_improve_and_keeps_the_best():
    history, slope = train_line(scripted([5, math.nan, 2, 2, 3, 4, 1], patience=3))
    assert [row["epoch"] for row in history] == [1, 2, 3, 4, 5, 6]
    assert [row["slope"] == slope for row in history] == [False, False, True, False, False, False]


def test_a_training_that_never_gives_a_number_is_an_error():
    with pytest.raises(ModelError, match="diverged"):
        train_line(scripted([math.nan] * 10))


def test_an_interrupted_training_ends_where_an_unbroken_one_does():
    whole, slope = train_line()
    path, settings = Path("checkpoint.pt"), {"seed": 0}
    first, early = train_line(checkpoint=Checkpoint(path, settings, max_minutes=0))
    assert (len(first), early == slope) == (1, False)
    with pytest.raises(InputError, match="with seed 1"):
        train_line(checkpoint=Checkpoint(path, {"seed": 1}, resume=True))
    with pytest.raises(InputError, match="with side 64"):
        train_line(checkpoint=Checkpoint(path, settings | {"side": 64}, resume=True))
    resumed, late = train_line(checkpoint=Checkpoint(path, settings, resume=True))
    assert [row["loss"] for row in resumed] == [row["loss"] for row in whole]
    assert late == slope
