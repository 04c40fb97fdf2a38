"""An evaluation in plain sentences, and what it rests on."""

from collections.abc import Mapping

from faceproof.evaluation.results import DetectorEvaluation, OperatingPoint, Terms
from faceproof.report import plain_percent

AIMS = {
    "eer": "make both errors equally frequent",
    "min-hter": "make the sum of both errors least",
    "apcer": "let at most {} of each kind of attack or impostor pass",
    "pooled-apcer": "let at most {} of all attacks or impostors pass",
    "bpcer": "stop at most {} of honest samples",
}


def findings(results: Mapping[str, DetectorEvaluation]) -> list[str]:
    """The best of the results that can be compared, each one's errors, and at which threshold."""
    point = next(iter(results.values())).decision
    errors = [_errors(name, result) for name, result in results.items()]
    return [*_ranking(results), *errors, _origin(point)]


def data_and_models(results: Mapping[str, DetectorEvaluation]) -> dict[str, str]:
    """The entries of a report's list of what was tested."""
    data: dict[str, None] = {}
    for result in results.values():
        silent, is_matcher = result.non_responses, result.terms is Terms.COMPARISON
        honest, hostile = (
            scored + unscored * (not silent.counted_as_errors)
            for scored, unscored in (
                (result.bonafide, silent.bonafide),
                (result.attacks, silent.attacks),
            )
        )
        counts = (
            f"{honest:,} genuine and {hostile:,} impostor comparisons"
            if is_matcher
            else f"{honest:,} bona fide samples and {hostile:,} attacks "
            f"of {len(silent.apnrr_by_species)} species"
        )
        people = f", from {result.subjects:,} subjects" if result.subjects else ""
        data[f"{result.files}: {counts}{people}."] = None
    models = [
        f"{name}, model {result.model or 'not named'}"
        + (f", mode {' and '.join(result.modes)}" if result.modes else "")
        for name, result in results.items()
    ]
    return {"Data": " ".join(data), "Models": "; ".join(models)}


def _origin(point: OperatingPoint) -> str:
    if point.rule == "given":
        return f"These errors are at the given threshold, {point.rounded_threshold}."
    aim = AIMS[point.rule].format(plain_percent(point.target or 0))
    if point.dev_file:
        return (
            f"These errors are at thresholds that were set on development scores to {aim}. Equal "
            "error rates are still tuned on the test scores."
        )
    return (
        f"These errors are at thresholds that were set to {aim}. They were set on the test scores "
        "themselves, so expect more errors on new data."
    )


def _ranking(results: Mapping[str, DetectorEvaluation]) -> list[str]:
    tested = {
        (r.terms is Terms.COMPARISON, *r.non_responses.apnrr_by_species) for r in results.values()
    }
    if len(results) < 2 or len(tested) > 1:
        return []
    (name, best), (runner_up, second), *_ = sorted(results.items(), key=lambda item: item[1].eer)
    rate = plain_percent(best.eer)
    if best.eer == second.eer:
        return [f"{name} and {runner_up} share the lowest equal error rate, {rate}."]
    doubt = ", but their intervals overlap" * (best.eer_ci[1] >= second.eer_ci[0])
    return [
        f"{name} has the lowest equal error rate, {rate}. Next is {runner_up} with "
        f"{plain_percent(second.eer)}{doubt}."
    ]


def _errors(name: str, result: DetectorEvaluation) -> str:
    point, silent = result.decision, result.non_responses
    missed = plain_percent(point.apcer, point.apcer_ci)
    flagged = plain_percent(point.bpcer, point.bpcer_ci)
    attacks = "morphs" if result.terms is Terms.MORPH else "attacks"
    if point.threshold is None:
        text = f"{name} cannot reach the target: too many samples have no score."
    elif result.terms is Terms.COMPARISON:
        text = f"{name} accepted {missed} of impostors and rejected {flagged} of genuine pairs."
        if exposed := point.vulnerability:
            text += f" It accepted {plain_percent(exposed.iapar, exposed.iapar_ci)} of attacks."
    else:
        if len(result.species) > 1:
            attacks += (
                f" of its hardest species, {point.worst_species},"
                if point.apcer
                else " of every species"
            )
        text = f"{name} missed {missed} of {attacks} and flagged {flagged} of bona fide samples."
    if not point.supported and point.threshold is not None:
        text += " There are too few samples to show that the target holds."
    if unscored := silent.bonafide + silent.attacks:
        treatment = "counted as errors" if silent.counted_as_errors else "left out of these rates"
        text += f" Samples without a score, {treatment}: {unscored:,}."
    return text
