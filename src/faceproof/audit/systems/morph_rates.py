"""How often morphs match all of their contributors: MMPMR, ProdAvg-MMPMR and the MAP matrix."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from faceproof.audit.systems.thresholds import ScoreUnits
from faceproof.types import Floats

# For each morph and each of its contributors, the similarity of every attempt. NaN is a failure.
Attempts = Sequence[Sequence[Floats]]


@dataclass(frozen=True)
class MorphScores:
    """One system's similarities. An attempt matches if it is strictly over `threshold`."""

    name: str
    attempts: Attempts
    threshold: float
    units: ScoreUnits
    fmr: float | None = None
    fnmr: float | None = None

    @property
    def similarities(self) -> Floats:
        """Every attempt's, in one array."""
        return np.concatenate([scores for morph in self.attempts for scores in morph])

    def is_scored(self) -> np.ndarray:
        """For each morph, whether every contributor has a score."""
        return np.array([not any(np.isnan(s).all() for s in morph) for morph in self.attempts])

    def matches(self) -> np.ndarray:
        """For each morph, the matched attempts of the contributor who has fewest."""
        return np.array([min((s > self.threshold).sum() for s in morph) for morph in self.attempts])

    def pass_chances(self) -> Floats:
        """For each morph, the chance that one attempt by each contributor succeeds for all."""
        chances = ([(s > self.threshold).mean() for s in morph] for morph in self.attempts)
        return np.array([np.prod(chance) for chance in chances])


def attack_potential(matches: np.ndarray, attempts: int) -> list[list[float]]:
    """Cell [r-1][c-1]: the share of morphs with r matches on c systems, from systems x morphs."""
    return [
        [float(((matches >= r).sum(axis=0) >= c).mean()) for c in range(1, len(matches) + 1)]
        for r in range(1, attempts + 1)
    ]
