"""A system's threshold in its own units, and whether it fits the system's scores at all."""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

import numpy as np

from faceproof.audit.systems.bonafide import BonaFideScores
from faceproof.audit.systems.outcome import nothing_measured
from faceproof.errors import InputError
from faceproof.faces.matching.base import Matcher
from faceproof.report import plain_percent
from faceproof.types import Floats

Values = TypeVar("Values", float, Floats)
ScoreKind = Literal["similarity", "distance"]
# An option's values by system's name, or the one value where there is one system.
BySystem = Mapping[str, float | str] | float | str | None

DISTANCE_PREFIX = "distance:"
# Scores point the wrong way if so many non-mated pairs beat the median mated pair.
REVERSED_FMR = 0.75
SUSPICIOUS_FMR = 0.5

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ScoreUnits:
    """Audits compute with similarities. A distance is `origin` minus the similarity."""

    kind: ScoreKind = "similarity"
    origin: int = 0

    def convert(self, values: Values) -> Values:
        """Similarities to these units, or back."""
        return self.origin - values if self.kind == "distance" else values

    def threshold(self, similarity: float) -> float:
        # 1 - (1 - x) need not be x.
        return round(self.convert(similarity), 14) if self.origin else self.convert(similarity)


def match_rule(kind: ScoreKind, threshold: float | None) -> str | None:
    """Such as `distance under 0.4932`."""
    side = "under" if kind == "distance" else "over"
    return None if threshold is None else f"{kind} {side} {threshold:.7g}"


def by_system(option: str, given: BySystem, names: Sequence[str]) -> Mapping[str, float | str]:
    """An option's value for each system that has one."""
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        if len(names) > 1:
            raise InputError(f"{option} needs NAME=VALUE; the systems are: {', '.join(names)}")
        return {names[0]: given}
    if unknown := given.keys() - set(names):
        raise InputError(f"no system is named {min(unknown)!r}; there are: {', '.join(names)}")
    return given


def read_threshold(
    name: str, matcher: Matcher, given: float | str | None
) -> tuple[ScoreUnits, float | None]:
    """The units to show for this matcher, and the given threshold as a similarity."""
    units = ScoreUnits("distance" if matcher.gives_distances else "similarity")
    if given is None:
        return units, None
    text = str(given).strip().casefold()
    try:
        number = float(text.removeprefix(DISTANCE_PREFIX).replace(",", "."))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"the threshold of {name} must be a finite number, got {given!r}")
    if matcher.gives_distances:
        # No distance is negative, so a negative number is the similarity itself.
        return units, -abs(number)
    if text.startswith(DISTANCE_PREFIX):
        if not matcher.metric:
            raise InputError(
                f"{name} gives similarities. If they are distances, name a file's column "
                "`distance`, or negate what a plug-in or command returns"
            )
        return ScoreUnits("distance", 1), 1 - number
    if matcher.metric == "euclidean":
        log.warning(
            "%s: the threshold %g is read as a similarity, which is a distance of %g. "
            "For a distance of %g, give --threshold %s=distance:%g.",
            name, number, 1 - number, number, name, number,
        )  # fmt: skip
    return units, number


def require_similarities(name: str, bonafide: BonaFideScores) -> None:
    """Refuse scores that are lower for one person than for two."""
    if bonafide.mated.size and (bonafide.fmr(float(np.median(bonafide.mated))) or 0) > REVERSED_FMR:
        raise nothing_measured(
            f"{name} finds different people more alike than photos of one person, so its scores "
            "point the wrong way. Name a file's column `score` for similarities and `distance` "
            "for distances; a plug-in or command must return similarities"
        )


def require_fitting_threshold(
    name: str, units: ScoreUnits, threshold: float, bonafide: BonaFideScores | None, attacks: Floats
) -> None:
    """Refuse a threshold at which nobody matches, and warn of others that look mistaken.

    Without mated pairs, one matching attack has to show that the system accepts anyone.
    """
    rule = match_rule(units.kind, units.threshold(threshold))
    mated = bonafide.mated if bonafide else np.empty(0)
    scores = mated if mated.size else attacks[~np.isnan(attacks)]
    if scores.size and not (scores > threshold).any():
        low, high = sorted(units.convert(np.array([scores.min(), scores.max()])))
        pairs = "pair of one person's photos" if mated.size else "comparison"
        way_out = "" if bonafide else f". If it is right, give the system's --fnmr {name}=RATE"
        raise nothing_measured(
            f"no {pairs} matches on {name} at a {rule}: its scores run from {low:.4g} to "
            f"{high:.4g}. Check the threshold, and whether it is a distance or a similarity"
            f"{way_out}"
        )
    if bonafide and (fmr := bonafide.fmr(threshold) or 0) > SUSPICIOUS_FMR:
        log.warning(
            "%s: %s of pairs of different people match at a %s. Check the threshold's units.",
            name, plain_percent(fmr), rule,
        )  # fmt: skip


def warn_of_ties(name: str, threshold: float, scores: Floats) -> None:
    """Many systems accept a score that equals their threshold, which matters with whole numbers."""
    if ties := int((scores == threshold).sum()):
        log.warning("%s: scores that equal the threshold, and so are no match: %d.", name, ties)
