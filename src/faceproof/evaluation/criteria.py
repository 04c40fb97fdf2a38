"""Rules that choose a threshold."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from faceproof import metrics
from faceproof.errors import InputError
from faceproof.evaluation.trials import Trials
from faceproof.tables.cells import column_key

Rule = Literal["eer", "min-hter", "apcer", "pooled-apcer", "bpcer", "given"]

APCER_TARGETS = (0.001, 0.01, 0.05, 0.1, 0.2)
BPCER_TARGETS = (0.001, 0.01, 0.05, 0.1)
PLAIN_RULES: dict[str, Rule] = {"eer": "eer", "deer": "eer", "minhter": "min-hter"}
TARGET_RULES: dict[str, Rule] = {
    "apcer": "apcer", "macer": "apcer", "fmr": "apcer", "pooledapcer": "pooled-apcer",
    "bpcer": "bpcer", "bscer": "bpcer", "fnmr": "bpcer",
}  # fmt: skip


@dataclass(frozen=True)
class Criterion:
    """`apcer` holds the worst species to `target`, `pooled-apcer` all attacks together."""

    rule: Rule
    target: float | None = None

    @classmethod
    def parse(cls, text: str) -> "Criterion":
        name, equals, target = text.partition("=")
        if rule := (TARGET_RULES if equals else PLAIN_RULES).get(column_key(name)):
            return cls(rule, parse_rate(target) if equals else None)
        raise InputError(
            f"--at takes eer, min-hter, apcer=RATE, pooled-apcer=RATE or bpcer=RATE, got {text!r}"
        )

    def threshold(self, trials: Trials, *, like_bob: bool = False) -> float:
        """Infinite if non-responses alone exceed the target."""
        if self.target is None:
            find = metrics.eer_threshold if self.rule == "eer" else metrics.min_hter_threshold
            return find(trials.bonafide.scores, trials.hostile.scores)
        if self.rule == "bpcer":
            return metrics.threshold_at_bpcer(trials.bonafide.scores, self.target)
        return min(
            metrics.threshold_at_apcer(scores, self.target, like_bob=like_bob)
            for scores in self._held(trials)
        )

    def samples(self, trials: Trials) -> int:
        """The size of the smallest cohort that is held to the target."""
        return min(scores.size for scores in self._held(trials))

    def _held(self, trials: Trials) -> list[metrics.Scores]:
        if self.rule == "bpcer":
            return [trials.bonafide.scores]
        pooled = [trials.hostile]
        return [c.scores for c in (trials.species.values() if self.rule == "apcer" else pooled)]


STANDARD_CRITERIA = (
    Criterion("eer"),
    Criterion("min-hter"),
    *(Criterion("apcer", target) for target in APCER_TARGETS),
    *(Criterion("bpcer", target) for target in BPCER_TARGETS),
)


def parse_rate(rate: str | float) -> float:
    """A fraction, from `0.05` or `5%`."""
    text = str(rate).strip().replace(",", ".")
    with suppress(ValueError):
        fraction = float(f"{text[:-1].strip()}e-2" if text.endswith("%") else text)
        if 0 <= fraction < 1:
            return fraction
    raise InputError(f"a rate is a fraction under 1 or a percentage, like 0.05 or 5%; got {rate!r}")
