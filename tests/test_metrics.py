import doctest
import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faceproof import metrics
from faceproof.errors import InputError
from faceproof.metrics.intervals import (
    Cohort,
    ResampledCurve,
    apcer_intervals,
    bpcer_intervals,
    eer_interval,
)

# Few distinct values, so that ties are the rule.
scores = st.lists(
    st.integers(-6, 6).map(float) | st.floats(-6, 6, width=16), min_size=1, max_size=40
)
targets = st.sampled_from([0, 0.001, 0.05, 0.1, 0.2, 0.29, 0.5, 0.99])


def rates(bonafide, attack, threshold):
    """APCER and BPCER by their definitions, exactly."""
    return (
        Fraction(sum(score < threshold for score in attack), len(attack)),
        Fraction(sum(score >= threshold for score in bonafide), len(bonafide)),
    )


def every_point(bonafide, attack):
    finite = sorted({score for score in [*bonafide, *attack] if math.isfinite(score)})
    return [rates(bonafide, attack, threshold) for threshold in [*finite, 1e9]]


def closest(points):
    return min(points, key=lambda point: abs(point[0] - point[1]))


@given(scores, scores, st.integers(-7, 7))
def test_rates_match_their_definition(bonafide, attack, threshold):
    found = metrics.apcer(attack, threshold), metrics.bpcer(bonafide, threshold)
    assert found == tuple(map(float, rates(bonafide, attack, threshold)))


@given(scores, scores, st.integers(0, 3), st.integers(0, 3))
def test_eer_matches_brute_force(bonafide, attack, silent_bonafide, silent_attacks):
    classes = metrics.count_as_errors(
        bonafide + [None] * silent_bonafide, attack + [None] * silent_attacks
    )
    bonafide, attack = (values.tolist() for values in classes)
    best = closest(every_point(bonafide, attack))
    assert rates(bonafide, attack, metrics.eer_threshold(bonafide, attack)) == best
    assert metrics.eer(bonafide, attack) == pytest.approx(sum(best) / 2)


@pytest.mark.parametrize("decimals", [0, 1, 8])
@pytest.mark.parametrize("shift", [-9, 0, 1.5, 9])
def test_eer_is_exact_where_only_some_scores_are_sorted(decimals, shift):
    random = np.random.default_rng(decimals)
    bonafide = random.normal(0, 1, 3001).round(decimals)
    attack = random.normal(shift, 1, 1700).round(decimals)
    every = np.unique([*bonafide, *attack, 99])
    gaps = (attack[:, None] < every).sum(0) * 3001 - (bonafide[:, None] >= every).sum(0) * 1700
    best = abs(gaps).argmin()
    assert metrics.eer_threshold(bonafide, attack) == pytest.approx(
        every[best - 1 : best + 1].mean()
    )


@given(scores, scores, targets)
def test_a_fixed_point_is_the_best_that_keeps_its_target(bonafide, attack, target):
    points = [tuple(map(float, point)) for point in every_point(bonafide, attack)]
    assert metrics.bpcer_at_apcer(bonafide, attack, target) == min(
        bpcer for apcer, bpcer in points if apcer <= target
    )
    assert metrics.apcer_at_bpcer(bonafide, attack, target) == min(
        apcer for apcer, bpcer in points if bpcer <= target
    )
    for like_bob in (False, True):
        threshold = metrics.threshold_at_apcer(attack, target, like_bob=like_bob)
        assert metrics.apcer(attack, threshold) == max(a for a, _ in points if a <= target)
    assert metrics.bpcer(bonafide, metrics.threshold_at_bpcer(bonafide, target)) <= target


@given(scores, scores)
def test_least_hter_auc_and_curve_match_brute_force(bonafide, attack):
    points = every_point(bonafide, attack)
    assert rates(bonafide, attack, metrics.min_hter_threshold(bonafide, attack)) == min(
        points, key=sum
    )
    wins = sum((a > b) + (a == b) / 2 for a in attack for b in bonafide)
    assert metrics.auc(bonafide, attack) == pytest.approx(wins / len(attack) / len(bonafide))
    curve = metrics.error_curve(bonafide, attack)
    assert np.allclose(np.stack([curve.apcer, curve.bpcer], 1), np.array(points, dtype=float))


@given(scores, st.lists(targets), st.booleans())
def test_several_targets_give_what_each_gives_alone(attack, several, like_bob):
    alone = {t: metrics.threshold_at_apcer(attack, t, like_bob=like_bob) for t in several}
    assert metrics.thresholds_at_apcer(attack, several, like_bob=like_bob) == alone


def test_a_target_is_not_lost_to_rounding():
    attack = np.arange(100)
    assert metrics.apcer(attack, metrics.threshold_at_apcer(attack, 0.29)) == 0.29
    assert metrics.supports(300, 0.01)
    assert not metrics.supports(299, 0.01)


def test_bad_arrays_are_refused():
    with pytest.raises(InputError, match="index 1 is NaN"):
        metrics.eer([0, math.nan], [1])
    with pytest.raises(InputError, match="both classes"):
        metrics.eer([], [1])
    with pytest.raises(InputError, match="fraction"):
        metrics.threshold_at_apcer([1], 5)


@pytest.mark.parametrize(
    ("errors", "size", "expected"),
    [(0, 100, (0, 0.0362)), (5, 100, (0.0164, 0.1128)), (500, 10_000, (0.0458, 0.0545))],
)
def test_independent_samples_get_the_clopper_pearson_interval(errors, size, expected):
    [interval] = apcer_intervals(Cohort.of(np.arange(size)), [errors])
    assert interval == pytest.approx(expected, rel=0.08)


def test_more_pictures_of_the_same_people_narrow_nothing():
    people, values = np.arange(20), np.arange(20.0)
    for threshold in (15, 99):
        once = bpcer_intervals(Cohort.of(values, people), [threshold])
        often = bpcer_intervals(Cohort.of(values.repeat(50), people.repeat(50)), [threshold])
        assert often[0] == pytest.approx(once[0], abs=1e-4)
    assert often[0] == pytest.approx((0, 1 - 0.025 ** (1 / 20)), abs=0.015)


def test_a_morph_depends_on_both_contributors():
    first, second = np.arange(10, 410), np.arange(400) % 10
    missed = np.where(second < 3, 0.0, 1.0)
    [(low, high)] = apcer_intervals(Cohort.of(missed, first, second), [0.5])
    assert low < 0.12
    assert high > 0.55


def test_intervals_cover_the_truth_when_subjects_differ():
    random = np.random.default_rng(0)
    people = np.arange(40).repeat(10)
    true_eer, true_bpcer = 0.1587, 0.1233  # for unit variance, means 2 apart, APCER 20%
    covered, widths = [], []
    for _ in range(30):
        bonafide, attack = (
            Cohort.of(random.normal(mean, 0.8, 40)[people] + random.normal(0, 0.6, 400), people)
            for mean in (0, 2)
        )
        low, high = eer_interval(bonafide, attack)
        anchor = metrics.threshold_at_apcer(attack.scores, 0.2)
        ends = ResampledCurve(bonafide, [attack], [anchor]).bpcer_at_apcer(0.2)
        covered.append((low <= true_eer <= high, ends[0] <= true_bpcer <= ends[1]))
        widths.append(high - low)
    assert (np.mean(covered, axis=0) >= 0.9).all()
    assert np.mean(widths) < 0.2


def test_the_examples_in_the_docstrings_hold():
    failed, attempted = doctest.testmod(metrics.rates)
    assert attempted
    assert not failed
