"""Results as tables."""

from collections.abc import Mapping

from faceproof.decision.profile import Profile
from faceproof.evaluation.criteria import APCER_TARGETS
from faceproof.evaluation.results import (
    RATE_NAMES,
    DetectorEvaluation,
    OperatingPoint,
    Separation,
    Terms,
    Vulnerability,
)
from faceproof.metrics.intervals import Interval
from faceproof.report import Cell, Percent, Table

MARK_NOTE = "* Too few samples, or too many non-responses, to support this target."
VULNERABILITY_HEADER = ("IAPAR", "RIAPAR")


def summary_table(results: Mapping[str, DetectorEvaluation], title: str) -> Table:
    """Detectors that share their terms, side by side."""
    first = next(iter(results.values()))
    header = ["Detector", *_class_names(first), "No score", *_separation_header(first)]
    rows: list[list[Cell]] = [
        [name, r.bonafide, r.attacks, _unscored(r), *_separation_cells(r)]
        for name, r in results.items()
    ]
    worst = f"{RATE_NAMES[first.terms][0]} is the worst species'; EER and AUC pool them. "
    has_species = any(len(result.species) > 1 for result in results.values())
    return Table(title, header, rows, _note(worst * has_species, rows))


def species_table(name: str, result: DetectorEvaluation) -> Table:
    point, missed = result.decision, RATE_NAMES[result.terms][0]
    header = ["Species", "Attacks", "No score", missed, *_separation_header(result)]
    rows: list[list[Cell]] = [
        [
            species,
            part.attacks,
            Percent(result.non_responses.apnrr_by_species[species]),
            Percent(point.apcer_by_species[species], point.apcer_ci_by_species[species]),
            *_separation_cells(part),
        ]
        for species, part in result.species.items()
    ]
    note = f"{missed} is at {_decision(result)}. The other figures set one for each species. "
    return Table(f"Species: {name}", header, rows, _note(note, rows))


def points_table(name: str, result: DetectorEvaluation) -> Table:
    missed, flagged = RATE_NAMES[result.terms]
    has_species = len(result.species) > 1
    header = ["Threshold set for", "Threshold", missed, flagged, "HTER"]
    header += ["ACER", f"Pooled {missed}", "Worst species"] * has_species
    header += VULNERABILITY_HEADER * bool(result.decision.vulnerability)
    rows: list[list[Cell]] = []
    for point in result.operating_points:
        pooled = Percent(point.apcer_pooled, point.apcer_pooled_ci)
        extra: list[Cell] = [Percent(point.acer), pooled, point.worst_species]
        rows.append(
            [
                point_name(point, result.terms),
                _exact(point.threshold),
                Percent(point.apcer, point.apcer_ci, marked=not point.supported),
                Percent(point.bpcer, point.bpcer_ci, marked=not point.supported),
                Percent(point.hter),
                *extra * has_species,
                *_vulnerability_cells(point.vulnerability),
            ]
        )
    note = f"Thresholds were set on {result.decision.dev_file or 'these scores'}. "
    return Table(f"Operating points: {name}", header, rows, _note(note, rows))


def group_table(name: str, result: DetectorEvaluation, column: str) -> Table:
    missed, flagged = RATE_NAMES[result.terms]
    bonafide, hostile = _class_names(result)
    extra = VULNERABILITY_HEADER * bool(result.decision.vulnerability)
    rows: list[list[Cell]] = [
        [
            value or "(empty)",
            group.bonafide,
            _rate(group.bpcer, group.bpcer_ci),
            group.attacks,
            _rate(group.apcer_pooled, group.apcer_pooled_ci),
            group.non_responses,
            *(_vulnerability_cells(group.vulnerability) or [None] * len(extra)),
        ]
        for value, group in result.by[column].items()
    ]
    header = [column, bonafide, flagged, hostile, missed, "No score", *extra]
    return Table(f"By {column}: {name}", header, rows, f"Species pooled, at {_decision(result)}.")


def non_response_table(name: str, result: DetectorEvaluation) -> Table:
    silent = result.non_responses
    bonafide, hostile = (text.lower() for text in _class_names(result))
    treatment = "count as errors in" if silent.counted_as_errors else "are left out of"
    note = (
        f"No score for {Percent(silent.bpnrr)} of {bonafide} samples and {Percent(silent.apnrr)} "
        f"of {hostile}. They {treatment} every rate."
    )
    return Table(f"Non-responses: {name}", ["Cause", "Samples"], list(silent.causes.items()), note)


def profile_table(profile: Profile) -> Table:
    rows: list[list[Cell]] = [
        [
            *(entry.detector, entry.model, entry.mode, entry.target, _exact(entry.threshold)),
            *(
                Percent(rate.rate, rate.interval, marked=not entry.supported) if rate else None
                for rate in (entry.bpcer, entry.apcer)
            ),
        ]
        for entry in profile.thresholds
    ]
    header = ["Detector", "Model", "Mode", "Target", "Threshold", "BPCER", "APCER"]
    note = "Rates on these scores, with 95% intervals; APCER is the worst species'. "
    return Table("Thresholds", header, rows, _note(note, rows))


def point_name(point: OperatingPoint, terms: Terms) -> str:
    missed, flagged = RATE_NAMES[terms]
    if point.target is None:
        return {"eer": "EER", "min-hter": "least HTER", "given": "your choice"}[point.rule]
    rate = {"apcer": missed, "pooled-apcer": f"pooled {missed}", "bpcer": flagged}[point.rule]
    return f"{rate} {100 * point.target:g}%"


def _decision(result: DetectorEvaluation) -> str:
    point = result.decision
    return (
        f"the common threshold ({_exact(point.threshold)}, for {point_name(point, result.terms)})"
    )


def _exact(threshold: float | None) -> str:
    """In full, as a rounded threshold can fall on the other side of many tied scores."""
    return "out of reach" if threshold is None else repr(threshold)


def _class_names(result: DetectorEvaluation) -> tuple[str, str]:
    return (
        ("Genuine", "Impostors") if result.terms is Terms.COMPARISON else ("Bona fide", "Attacks")
    )


def _unscored(result: DetectorEvaluation) -> int:
    return result.non_responses.bonafide + result.non_responses.attacks


def _separation_header(result: DetectorEvaluation) -> list[str]:
    missed, flagged = RATE_NAMES[result.terms]
    eer = "EER" if result.terms is Terms.COMPARISON else "D-EER"
    first, *others = (f"{100 * target:g}%" for target in APCER_TARGETS)
    return [eer, "AUC", f"{flagged} at {missed} {first}", *(f"at {target}" for target in others)]


def _separation_cells(part: Separation) -> list[Cell]:
    fixed = part.bpcer_at_apcer.items()
    return [
        Percent(part.eer, part.eer_ci),
        Percent(part.auc),
        *(Percent(rate, marked=target in part.unsupported_targets) for target, rate in fixed),
    ]


def _vulnerability_cells(exposed: Vulnerability | None) -> list[Cell]:
    return [Percent(exposed.iapar, exposed.iapar_ci), Percent(exposed.riapar)] if exposed else []


def _rate(value: float | None, interval: Interval | None) -> Cell:
    return None if value is None else Percent(value, interval)


def _note(text: str, rows: list[list[Cell]]) -> str:
    is_marked = any(isinstance(cell, Percent) and cell.marked for row in rows for cell in row)
    return (text + MARK_NOTE * is_marked).strip()
