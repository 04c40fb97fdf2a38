"""Rates and thresholds. A high score means attack; a score at or over the threshold is flagged.

Infinite scores stand for samples that are wrong at every finite threshold (`count_as_errors`).
The threshold -inf flags everything and +inf flags nothing. The EER and the operating points count
and select instead of sorting, which is several times quicker on millions of scores.
"""

import math
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context
from functools import reduce
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from faceproof.errors import InputError

Scores = NDArray[np.float64]

# With no errors in n trials, the true rate is under 3/n at 95% confidence.
RULE_OF_THREE = 3
PIVOTS = 128
MIN_CURVE_POINTS = 60


class Curve(NamedTuple):
    """Both error rates at rising thresholds."""

    thresholds: Scores
    apcer: Scores
    bpcer: Scores


def ranked(scores: ArrayLike) -> Scores:
    """`scores` in rising order. There must be at least one, and no NaN.

    Args:
        scores: Scores, of shape (n,).

    Example:
        >>> ranked([0.7, 0.1])
        array([0.1, 0.7])
    """
    values = _checked(scores)
    return values if (values[:-1] <= values[1:]).all() else np.sort(values)


def count_as_errors(bonafide: ArrayLike, attack: ArrayLike) -> tuple[Scores, Scores]:
    """Make each missing score (NaN or None) an error at every finite threshold.

    Args:
        bonafide: The bona fide samples' scores, of shape (n,).
        attack: The attacks' scores, of shape (m,).

    Example:
        >>> count_as_errors([0.1, None], [None, 0.9])
        (array([0.1, inf]), array([-inf,  0.9]))
    """
    bonafide, attack = (np.asarray(scores, dtype=np.float64) for scores in (bonafide, attack))
    return (
        np.where(np.isnan(bonafide), np.inf, bonafide),
        np.where(np.isnan(attack), -np.inf, attack),
    )


def apcer(attack: ArrayLike, threshold: float) -> float:
    """The share of attacks that are not flagged. MACER for morphs, FMR for impostors.

    Args:
        attack: The attacks' scores, of shape (m,).
        threshold: A score at or over it is flagged.

    Example:
        >>> apcer([0.4, 0.6, 0.8, 0.9], 0.5)
        0.25
    """
    attack = _checked(attack)
    return _passed(attack, threshold) / attack.size


def bpcer(bonafide: ArrayLike, threshold: float) -> float:
    """The share of bona fide samples that are flagged. BSCER for morphs, FNMR for mated pairs.

    Args:
        bonafide: The bona fide samples' scores, of shape (n,).
        threshold: A score at or over it is flagged.

    Example:
        >>> bpcer([0.1, 0.2, 0.3, 0.7], 0.5)
        0.25
    """
    bonafide = _checked(bonafide)
    return (bonafide.size - _passed(bonafide, threshold)) / bonafide.size


def threshold_at_apcer(attack: ArrayLike, target: float, *, like_bob: bool = False) -> float:
    """The highest threshold whose APCER does not exceed `target`.

    Args:
        attack: The attacks' scores, of shape (m,).
        target: A fraction, such as 0.05.
        like_bob: Give the lowest threshold that misses the same attacks, as bob.measure does.

    Example:
        >>> threshold_at_apcer([0.4, 0.6, 0.8, 0.9], 0.25)
        0.6
    """
    return thresholds_at_apcer(attack, [target], like_bob=like_bob)[target]


def thresholds_at_apcer(
    attack: ArrayLike, targets: Iterable[float], *, like_bob: bool = False
) -> dict[float, float]:
    """`threshold_at_apcer` for several targets, at little more than the cost of one.

    Args:
        attack: The attacks' scores, of shape (m,).
        targets: Fractions, such as 0.01 and 0.05.
        like_bob: Give the lowest threshold that misses the same attacks, as bob.measure does.

    Example:
        >>> thresholds_at_apcer([0.4, 0.6, 0.8, 0.9], [0, 0.25])
        {0: 0.4, 0.25: 0.6}
    """
    attack = _checked(attack)
    lowest, thresholds = attack.copy(), dict.fromkeys(targets, math.nan)
    for target in sorted(thresholds, reverse=True):
        rank = _allowed_errors(attack.size, target)
        lowest.partition(rank)
        lowest, threshold = lowest[: rank + 1], float(lowest[rank])
        if like_bob and math.isfinite(missed := lowest[lowest < threshold].max(initial=-np.inf)):
            threshold = math.nextafter(missed, math.inf)
        thresholds[target] = threshold
    return thresholds


def threshold_at_bpcer(bonafide: ArrayLike, target: float) -> float:
    """The lowest threshold whose BPCER does not exceed `target`.

    Args:
        bonafide: The bona fide samples' scores, of shape (n,).
        target: A fraction, such as 0.05.

    Example:
        >>> threshold_at_bpcer([0.1, 0.2, 0.3, 0.7], 0.25)
        0.30000000000000004
    """
    bonafide = _checked(bonafide)
    rank = bonafide.size - 1 - _allowed_errors(bonafide.size, target)
    return math.nextafter(np.partition(bonafide, rank)[rank], math.inf)


def bpcer_at_apcer(bonafide: ArrayLike, attack: ArrayLike, target: float) -> float:
    """The lowest BPCER with APCER at or under `target`. BPCER10 is at 0.1, BPCER20 at 0.05.

    Args:
        bonafide: The bona fide samples' scores, of shape (n,).
        attack: The attacks' scores, of shape (m,).
        target: A fraction, such as 0.05.

    Example:
        >>> bpcer_at_apcer([0.1, 0.2, 0.3, 0.7], [0.4, 0.6, 0.8, 0.9], 0.25)
        0.25
    """
    return bpcer(bonafide, threshold_at_apcer(attack, target))


def apcer_at_bpcer(bonafide: ArrayLike, attack: ArrayLike, target: float) -> float:
    """The lowest APCER with BPCER at or under `target`.

    Args:
        bonafide: The bona fide samples' scores, of shape (n,).
        attack: The attacks' scores, of shape (m,).
        target: A fraction, such as 0.05.

    Example:
        >>> apcer_at_bpcer([0.1, 0.2, 0.3, 0.7], [0.4, 0.6, 0.8, 0.9], 0)
        0.5
    """
    return apcer(attack, threshold_at_bpcer(bonafide, target))


def supports(samples: int, target: float) -> bool:
    """Whether so many samples could show, even without one error, that a rate is under `target`.

    Args:
        samples: The size of the class that the rate is measured on.
        target: A fraction, such as 0.05.

    Example:
        >>> supports(299, 0.01)
        False
    """
    return round(samples * target, 9) >= RULE_OF_THREE


def eer(bonafide: ArrayLike, attack: ArrayLike) -> float:
    """The mean of APCER and BPCER where they are closest.

    Args:
        bonafide: The bona fide samples' scores, of shape (n,).
        attack: The attacks' scores, of shape (m,).

    Example:
        >>> eer([0.1, 0.2, 0.3, 0.7], [0.4, 0.6, 0.8, 0.9])
        0.25
    """
    threshold = eer_threshold(bonafide, attack)
    return (apcer(attack, threshold) + bpcer(bonafide, threshold)) / 2


def eer_threshold(bonafide: ArrayLike, attack: ArrayLike) -> float:
    """The midpoint between scores where APCER and BPCER are closest; the lower of two such.

    Args:
        bonafide: The bona fide samples' scores, of shape (n,).
        attack: The attacks' scores, of shape (m,).

    Example:
        >>> eer_threshold([0.1, 0.2, 0.3, 0.7], [0.4, 0.6, 0.8, 0.9])
        0.5
    """
    classes = bonafide, attack = _checked(bonafide), _checked(attack)

    def gap(bonafide_passed: Any, attacks_passed: Any) -> Any:
        return attacks_passed * bonafide.size - (bonafide.size - bonafide_passed) * attack.size

    # The gap grows with the threshold. Bisect on a few scores, then sort only those near its zero.
    pivots = _distinct(scores[:: scores.size // PIVOTS + 1] for scores in classes)
    crossing = bisect_left(pivots, 0, key=lambda t: gap(_passed(bonafide, t), _passed(attack, t)))
    low = pivots[crossing - 2] if crossing >= 2 else -np.inf
    high = pivots[crossing] if crossing < pivots.size else np.inf
    near = [np.sort(scores.compress((scores >= low) & (scores <= high))) for scores in classes]
    candidates = _distinct(near)
    candidates = np.append(candidates, _above(candidates))
    passed = [
        _passed(scores, low) + window.searchsorted(candidates)
        for scores, window in zip(classes, near, strict=True)
    ]
    return _midpoint_under(float(candidates[np.abs(gap(*passed)).argmin()]), *near)


def min_hter_threshold(bonafide: ArrayLike, attack: ArrayLike) -> float:
    """The midpoint between scores with the least APCER + BPCER; the lowest of several such.

    Args:
        bonafide: The bona fide samples' scores, of shape (n,).
        attack: The attacks' scores, of shape (m,).

    Example:
        >>> min_hter_threshold([0.1, 0.2, 0.3, 0.7], [0.4, 0.6, 0.8, 0.9])
        0.35
    """
    bonafide, attack = ranked(bonafide), ranked(attack)
    highest = _distinct(_finite(scores)[-1:] for scores in (bonafide, attack))
    candidates = np.append(_finite(attack), _above(highest))
    errors = attack.searchsorted(candidates) * bonafide.size
    errors -= bonafide.searchsorted(candidates) * attack.size
    return _midpoint_under(float(candidates[errors.argmin()]), bonafide, attack)


def auc(bonafide: ArrayLike, attack: ArrayLike) -> float:
    """The chance that an attack scores higher than a bona fide sample; a tie counts half.

    Args:
        bonafide: The bona fide samples' scores, of shape (n,).
        attack: The attacks' scores, of shape (m,).

    Example:
        >>> auc([0.1, 0.2, 0.3, 0.7], [0.4, 0.6, 0.8, 0.9])
        0.875
    """
    bonafide, attack = ranked(bonafide), ranked(attack)
    below = int(bonafide.searchsorted(attack, "left").sum())
    not_above = int(bonafide.searchsorted(attack, "right").sum())
    return (below + not_above) / (2 * bonafide.size * attack.size)


def error_curve(bonafide: ArrayLike, attack: ArrayLike, points: int | None = None) -> Curve:
    """The DET and ROC curve at every score, or at about `points` that keep both tails sharp.

    Args:
        bonafide: The bona fide samples' scores, of shape (n,).
        attack: The attacks' scores, of shape (m,).
        points: About how many points to keep. By default, all.

    Example:
        >>> error_curve([0.1, 0.7], [0.4, 0.9]).apcer
        array([0. , 0. , 0.5, 0.5, 1. ])
    """
    bonafide, attack = ranked(bonafide), ranked(attack)
    kept = []
    for scores in map(_finite, (bonafide, attack)):
        if points and scores.size > points:
            tail = np.geomspace(1, scores.size, points // 6).astype(int) - 1
            middle = np.linspace(0, scores.size - 1, points // 6).astype(int)
            scores = scores[np.concatenate([tail, middle, -1 - tail])]
        kept.append(scores)
    thresholds = _distinct(kept)
    thresholds = np.append(thresholds, _above(thresholds))
    missed = attack.searchsorted(thresholds) / attack.size
    return Curve(thresholds, missed, _flagged_shares(bonafide, thresholds))


def worst_species_curve(
    bonafide: ArrayLike, species: Sequence[ArrayLike], points: int | None = None
) -> Curve:
    """Like `error_curve`, with the highest APCER of any species at each threshold.

    Args:
        bonafide: The bona fide samples' scores, of shape (n,).
        species: One array of attacks' scores for each species.
        points: About how many points to keep. By default, all.

    Example:
        >>> worst_species_curve([0.1], [[0.4], [0.2, 0.9]]).apcer
        array([0. , 0. , 0.5, 1. , 1. , 1. ])
    """
    bonafide, attacks = ranked(bonafide), list(map(ranked, species))
    each = points and max(points // len(attacks), MIN_CURVE_POINTS)
    curves = [error_curve(bonafide, np.concatenate(attacks), points)]
    curves += [error_curve(bonafide[-1:], scores, each) for scores in attacks]
    thresholds = _distinct(curve.thresholds for curve in curves)
    missed = reduce(np.maximum, (s.searchsorted(thresholds) / s.size for s in attacks))
    return Curve(thresholds, missed, _flagged_shares(bonafide, thresholds))


def round_threshold(threshold: float, *rising: Scores) -> float:
    """`threshold` in four digits, or as many more as flag the same ones of the sorted scores.

    Args:
        threshold: A score at or over it is flagged.
        *rising: Arrays of sorted scores.

    Example:
        >>> round_threshold(0.040999999999999995, ranked([0.04, 0.042]))
        0.041
    """
    flagged_from = [scores.searchsorted(threshold) for scores in rising]
    for digits, way in product(range(4, 17), (ROUND_HALF_EVEN, ROUND_CEILING, ROUND_FLOOR)):
        short = float(Context(digits, way).create_decimal(repr(float(threshold))))
        if [scores.searchsorted(short) for scores in rising] == flagged_from:
            return short
    return threshold


def _flagged_shares(rising: Scores, thresholds: Scores) -> Scores:
    return (rising.size - rising.searchsorted(thresholds)) / rising.size


def _checked(scores: ArrayLike) -> Scores:
    values = np.asarray(scores, dtype=np.float64).ravel()
    if not values.size:
        raise InputError("there are no scores: error rates need samples of both classes")
    if np.isnan(values.min()):
        raise InputError(f"the score at index {np.isnan(values).argmax()} is NaN")
    return values


def _passed(scores: Scores, threshold: float) -> int:
    if math.isnan(threshold):
        raise InputError("the threshold is NaN")
    return scores.size if threshold == math.inf else int(np.count_nonzero(scores < threshold))


def _distinct(parts: Iterable[Scores]) -> Scores:
    """The finite scores, each once, in rising order."""
    return _finite(np.unique(np.concatenate(list(parts))))


def _above(rising: Scores) -> float:
    return math.nextafter(rising[-1], math.inf) if rising.size else 0.0


def _finite(scores: Scores) -> Scores:
    return scores[scores.searchsorted(-np.inf, "right") : scores.searchsorted(np.inf)]


def _allowed_errors(samples: int, target: float) -> int:
    if not 0 <= target < 1:
        raise InputError(f"a target rate is a fraction from 0 to under 1, got {target}")
    # The product alone can fall just short: 100 * 0.29 is 28.999...
    errors = round(samples * target)
    return errors if errors / samples <= target else errors - 1


def _midpoint_under(threshold: float, *classes: Scores) -> float:
    """A threshold with the same errors, half way to the next lower score."""
    lower = [scores[: scores.searchsorted(threshold)][-1:] for scores in classes]
    previous = float(np.concatenate(lower).max(initial=-np.inf))
    midpoint = previous / 2 + threshold / 2
    return midpoint if midpoint > previous else threshold
