"""Error rates of ISO/IEC 30107-3, 19795-1 and 20059, as plain functions on arrays of scores.

A high score means attack, and a score at or over the threshold is flagged. Rates are fractions.
"""

from faceproof.metrics.rates import (
    Curve,
    Scores,
    apcer,
    apcer_at_bpcer,
    auc,
    bpcer,
    bpcer_at_apcer,
    count_as_errors,
    eer,
    eer_threshold,
    error_curve,
    min_hter_threshold,
    ranked,
    round_threshold,
    supports,
    threshold_at_apcer,
    threshold_at_bpcer,
    thresholds_at_apcer,
    worst_species_curve,
)

__all__ = [
    "Curve",
    "Scores",
    "apcer",
    "apcer_at_bpcer",
    "auc",
    "bpcer",
    "bpcer_at_apcer",
    "count_as_errors",
    "eer",
    "eer_threshold",
    "error_curve",
    "min_hter_threshold",
    "ranked",
    "round_threshold",
    "supports",
    "threshold_at_apcer",
    "threshold_at_bpcer",
    "thresholds_at_apcer",
    "worst_species_curve",
]
