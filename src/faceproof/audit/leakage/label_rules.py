"""Whether a one-line rule on a measure tells attacks from bona fide samples."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

Values = Sequence[str | float]

# A rule must part the classes by this much, or by less if it is nearly true of one class alone.
LEAST_GAP = 0.2
LEAST_EXCLUSIVE_GAP = 0.05
EXCLUSIVE_RATIO = 10


@dataclass(frozen=True)
class LabelRule:
    """A statement about a measure, and the share of each class that it is true of."""

    text: str
    bonafide: float
    attack: float

    @property
    def gap(self) -> float:
        return abs(self.attack - self.bonafide)

    @property
    def matters(self) -> bool:
        rarer, commoner = sorted((self.bonafide, self.attack))
        is_exclusive = commoner >= EXCLUSIVE_RATIO * rarer
        return self.gap >= (LEAST_EXCLUSIVE_GAP if is_exclusive else LEAST_GAP)


def candidate_rules(measure: str, bonafide: Values, attack: Values) -> list[LabelRule]:
    """`is` each value of a text measure, or `is at most` each value of a number."""
    counts = Counter(bonafide), Counter(attack)
    values = sorted({*bonafide, *attack})
    if not bonafide or not attack or len(values) < 2:
        return []
    shares = np.array([[count[value] / count.total() for count in counts] for value in values])
    if isinstance(values[0], str):
        texts = [f"{measure} is {value}" for value in values]
        # Of two values, each rule is the other's negation.
        texts = texts[:1] if len(texts) == 2 else texts
    else:
        texts = [f"{measure} is at most {value:g}" for value in values[:-1]]
        shares = shares.cumsum(axis=0).clip(0, 1)
    return [LabelRule(text, *pair) for text, pair in zip(texts, shares.tolist(), strict=False)]


def strongest(rules: Sequence[LabelRule]) -> LabelRule | None:
    """The rule with the widest gap among those that, or whose negations, matter."""
    mattering = [
        r for r in rules if r.matters or LabelRule("", 1 - r.bonafide, 1 - r.attack).matters
    ]
    return max(mattering, key=lambda rule: rule.gap, default=None)


def p_value(rule: LabelRule, bonafide: int, attacks: int) -> float:
    """Fisher's exact test, one tail doubled, for classes of so many independent samples."""
    (low, low_size), (high, high_size) = sorted([(rule.bonafide, bonafide), (rule.attack, attacks)])
    # Where subjects stand in for samples, counts are rounded against the rule.
    seen = math.floor(high * high_size + 1e-6)
    hits = seen + math.ceil(low * low_size - 1e-6)
    ways = _log_choose(bonafide + attacks, hits)
    tail = sum(
        math.exp(_log_choose(high_size, count) + _log_choose(low_size, hits - count) - ways)
        for count in range(seen, min(hits, high_size) + 1)
    )
    return min(1.0, 2 * tail)


def _log_choose(size: int, count: int) -> float:
    return math.lgamma(size + 1) - math.lgamma(count + 1) - math.lgamma(size - count + 1)
