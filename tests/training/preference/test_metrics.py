import numpy as np
import pytest
from scipy import stats

from greenview.training.preference.metrics import analyse_means, compare, critical_value


def test_each_class_has_its_own_f1_and_one_that_never_occurs_is_left_out():
    good, called = np.array([[1, 1, 1, 0, 0], [1, 1, 0, 1, 0]], bool)
    found = compare(good * 1.0, good, called * 1.0, called)
    assert (found.f1_good, found.f1_bad, found.macro_f1) == pytest.approx((2 / 3, 1 / 2, 7 / 12))
    all_good = compare(np.ones(3), good[:3], np.ones(3), good[:3])
    assert (all_good.macro_f1, all_good.f1_bad) == (1, 0)


def test_always_answering_good_matches_the_papers_best_f1():
    good = np.arange(100) < 46
    found = compare(good * 1.0, good, np.ones(100), np.ones(100, bool))
    assert found.f1_good == found.always_good_f1_good == pytest.approx(0.63, abs=0.001)
    assert found.macro_f1 == found.always_good_macro_f1 == found.f1_good / 2
    assert found.correlation is None


def test_critical_values_match_their_exact_cases():
    assert critical_value(2, 18) == pytest.approx(stats.t.ppf(0.975, 18), abs=0.01)
    # Šidák's bound is nearly tight for four means.
    bound = stats.t.ppf((1 + 0.95**0.25) / 2, 36)
    assert bound - 0.05 < critical_value(4, 36) < bound


@pytest.mark.parametrize("shift", [0, 0.5, 1, 2])
def test_two_means_differ_when_the_t_test_says_so(shift):
    first, second = np.random.default_rng(1).normal(size=(2, 10))
    differ = stats.ttest_ind(first, second + shift).pvalue < 0.05
    assert analyse_means({"a": first, "b": second + shift}).outside == ["a", "b"] * int(differ)
