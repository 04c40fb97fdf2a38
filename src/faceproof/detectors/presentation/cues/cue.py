"""Cues: physical measures of a face, each with a limit, and the one score that they add up to."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Cue:
    """A measure that speaks for an attack once it is past `limit`.

    Each `spread` further multiplies the odds by e. A negative spread makes low values the attack.
    """

    name: str
    limit: float
    spread: float
    suspicion: str

    def log_odds(self, value: float) -> float:
        return (value - self.limit) / self.spread

    def chance(self, value: float) -> float:
        """This cue's score on its own."""
        return combined_score({self: value})


Readings = Mapping[Cue, float]


def combined_score(readings: Readings) -> float:
    """From 0 to 1. One cue past its limit, or several close to theirs, take it over a half."""
    odds = [cue.log_odds(value) for cue, value in readings.items()]
    return float(-np.expm1(-np.logaddexp(0, odds).sum()))


def suspicion(readings: Readings) -> str:
    """The words of the first cue that is past its limit, or else of the closest."""
    return max(readings, key=lambda cue: min(cue.log_odds(readings[cue]), 0)).suspicion
