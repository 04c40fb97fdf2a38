"""What `eval` finds. Rates are fractions, and thresholds are in the score file's own units."""

import re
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
    """The errors at one threshold, which is None if no threshold reaches the target."""

    rule: str
    target: float | None
    dev_file: str | None
    threshold: float | None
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

    @property
    def bpcer10(self) -> float:
        return self.bpcer_at_apcer[0.1]

    @property
    def bpcer20(self) -> float:
        return self.bpcer_at_apcer[0.05]

    def to_dict(self) -> dict[str, Any]:
        """One entry of `eval --json`. A matcher's keys say FMR and FNMR."""
        words = COMPARISON_WORDS if self.terms is Terms.COMPARISON else {}

        def renamed(fields: list[tuple[str, Any]]) -> dict[str, Any]:
            return {
                re.sub("[a-z]+", lambda word: words.get(word[0], word[0]), name): value
                for name, value in fields
                if name != "vulnerability" or value
            }

        head = {"file": self.file, "detector": self.detector, "eer": self.eer}
        if not words:
            head |= {"bpcer10": self.bpcer10, "bpcer20": self.bpcer20}
        return head | asdict(self, dict_factory=renamed)
