"""What `eval` finds. Rates are fractions, and thresholds are in the score file's own units."""

import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any

from faceproof.metrics.intervals import Interval


class Terms(StrEnum):
    """Whose names the two error rates go by."""

    PRESENTATION = "presentation"
    MORPH = "morph"
    COMPARISON = "comparison"


RATE_NAMES = {
    Terms.PRESENTATION: ("APCER", "BPCER"),
    Terms.MORPH: ("MACER", "BSCER"),
    Terms.COMPARISON: ("FMR", "FNMR"),
}
COMPARISON_WORDS = {
    "apcer": "fmr", "bpcer": "fnmr", "attacks": "impostors", "bonafide": "genuine",
    "apnrr": "impostor_rate", "bpnrr": "genuine_rate",
}  # fmt: skip


@dataclass(frozen=True)
class Vulnerability:
    """How often a matcher accepts presentation attacks. IAPMR is the older name of IAPAR."""

    iapar: float
    iapar_ci: Interval
    iapar_by_species: dict[str, float]
    riapar: float


@dataclass(frozen=True)
class OperatingPoint:
    """The errors at one threshold, which is None if no threshold reaches the target.

    `rounded_threshold` is the one that was given, or has the fewest digits with the same errors.
    """

    rule: str
    target: float | None
    dev_file: str | None
    threshold: float | None
    rounded_threshold: float | None
    supported: bool
    apcer: float
    apcer_ci: Interval
    worst_species: str
    apcer_by_species: dict[str, float]
    apcer_ci_by_species: dict[str, Interval]
    apcer_pooled: float
    apcer_pooled_ci: Interval
    bpcer: float
    bpcer_ci: Interval
    acer: float
    hter: float
    vulnerability: Vulnerability | None


@dataclass(frozen=True)
class Separation:
    """How well scores part attacks from bona fide samples, with each threshold set on them."""

    attacks: int
    eer: float
    eer_ci: Interval
    eer_threshold: float
    auc: float
    bpcer_at_apcer: dict[float, float]
    unsupported_targets: list[float]


@dataclass(frozen=True)
class NonResponses:
    counted_as_errors: bool
    bonafide: int
    attacks: int
    bpnrr: float
    apnrr: float
    apnrr_by_species: dict[str, float]
    causes: dict[str, int]


@dataclass(frozen=True)
class GroupRates:
    """The rows that share one value of a column, at the decision threshold."""

    bonafide: int
    attacks: int
    non_responses: int
    bpcer: float | None
    bpcer_ci: Interval | None
    apcer_pooled: float | None
    apcer_pooled_ci: Interval | None
    vulnerability: Vulnerability | None


@dataclass(frozen=True)
class DetectorEvaluation(Separation):
    """One detector in one file. `eer` and `auc` pool species; `bpcer_at_apcer` holds the worst."""

    file: str
    detector: str
    model: str
    modes: list[str]
    format: str
    high_is: str
    terms: Terms
    bonafide: int
    subjects: int | None
    apcer_at_bpcer: dict[float, float]
    non_responses: NonResponses
    species: dict[str, Separation]
    decision: OperatingPoint
    operating_points: list[OperatingPoint]
    by: dict[str, dict[str, GroupRates]]
    notes: list[str]
    impostor_file: str | None = None  # pyeer keeps these scores apart

    @property
    def files(self) -> str:
        return f"{self.file} and {self.impostor_file}" if self.impostor_file else self.file

    @property
    def bpcer10(self) -> float:
        return self.bpcer_at_apcer[0.1]

    @property
    def bpcer20(self) -> float:
        return self.bpcer_at_apcer[0.05]

    def to_dict(self) -> dict[str, Any]:
        """One entry of `eval --json`. A matcher's keys say FMR and FNMR."""
        head = {"file": self.file, "detector": self.detector, "eer": self.eer}
        if self.terms is not Terms.COMPARISON:
            head |= {"bpcer10": self.bpcer10, "bpcer20": self.bpcer20}
        return head | asdict(self, dict_factory=self._in_own_terms)

    def to_record(self, species: str | None = None) -> dict[str, Any]:
        """One flat row, for all species together or for the one that is named."""
        part, point = self if species is None else self.species[species], self.decision
        which = {"worst_species": point.worst_species} if species is None else {"species": species}
        record = {
            "file": self.file,
            "detector": self.detector,
            "model": self.model,
            **which,
            "bonafide": self.bonafide,
            "attacks": part.attacks,
            "eer": part.eer,
            "eer_low": part.eer_ci[0],
            "eer_high": part.eer_ci[1],
            "auc": part.auc,
            "bpcer10": part.bpcer_at_apcer[0.1],
            "bpcer20": part.bpcer_at_apcer[0.05],
            "threshold": point.threshold,
            "apcer": point.apcer if species is None else point.apcer_by_species[species],
            "bpcer": point.bpcer,
        }
        return self._in_own_terms(record.items())

    def _in_own_terms(self, fields: Iterable[tuple[str, Any]]) -> dict[str, Any]:
        words = COMPARISON_WORDS if self.terms is Terms.COMPARISON else {}
        return {
            re.sub("[a-z]+", lambda word: words.get(word[0], word[0]), name): value
            for name, value in fields
            if name not in ("vulnerability", "impostor_file") or value
        }
