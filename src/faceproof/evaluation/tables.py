"""Results as tables."""

from collections import ChainMap
from collections.abc import Collection, Mapping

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
from faceproof.report import Cell, Percent, Table, percent

MARK_NOTE = "* Too few samples, or too many non-responses, to support this target."
TUNED_NOTE = "Each figure has its own threshold, tuned on the test scores. "
VULNERABILITY_HEADER = ("IAPAR", "RIAPAR")


def decision_table(results: Mapping[str, DetectorEvaluation], task: str) -> Table:
    """Detectors that share their terms, each at its common threshold."""
    first = next(iter(results.values()))
    has_species = any(len(result.species) > 1 for result in results.values())
    is_exposed = any(result.decision.vulnerability for result in results.values())
    header = ["Detector", "Threshold", *RATE_NAMES[first.terms]]
    header += ["Worst species"] * has_species + [*VULNERABILITY_HEADER] * is_exposed
    rows: list[list[Cell]] = [
        [
            name,
            *_point_cells(result.decision),
            *[result.decision.worst_species] * has_species,
            *_vulnerability_cells(result.decision.vulnerability) * is_exposed,
        ]
        for name, result in results.items()
    ]
    note = _note(f"Each threshold was {_origin(results.values())}. ", rows)
    return Table(f"{task} at the common threshold", header, rows, note)


def species_comparisons(results: Mapping[str, DetectorEvaluation], task: str) -> list[Table]:
    """A row a species and a column a detector: the errors at the common threshold, then D-EER."""
    missed, flagged = RATE_NAMES[next(iter(results.values())).terms]
    spellings = [{name.casefold(): name for name in r.species} for r in results.values()]
    errors: list[list[Cell]] = []
    eers: list[list[Cell]] = []
    for key, species in sorted(ChainMap(*spellings).items()):
        errors.append([species])
        eers.append([species])
        for result, spelling in zip(results.values(), spellings, strict=True):
            name, point = spelling.get(key, ""), result.decision
            part = result.species.get(name)
            errors[-1].append(
                percent(point.apcer_by_species.get(name), point.apcer_ci_by_species.get(name))
            )
            eers[-1].append(Percent(part.eer, part.eer_ci) if part else None)
    points = [result.decision for result in results.values()]
    errors.append([f"Bona fide ({flagged})", *(Percent(p.bpcer, p.bpcer_ci) for p in points)])
    header = ["Species", *results]
    common = "At each detector's common threshold. An empty cell has no scores."
    return [
        Table(f"{task}: {missed} by species", header, errors, common),
        Table(f"{task}: D-EER by species", header, eers, TUNED_NOTE.strip()),
    ]


def summary_table(results: Mapping[str, DetectorEvaluation], title: str) -> Table:
    """Detectors that share their terms, side by side."""
    first = next(iter(results.values()))
    header = ["Detector", *_class_names(first), "No score", *_separation_header(first)]
    rows: list[list[Cell]] = [
        [name, r.bonafide, r.attacks, _unscored(r), *_separation_cells(r)]
        for name, r in results.items()
    ]
    worst = f"{RATE_NAMES[first.terms][0]} is the worst species'; D-EER and AUC pool them. "
    has_species = any(len(result.species) > 1 for result in results.values())
    return Table(title, header, rows, _note(TUNED_NOTE + worst * has_species, rows))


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
    note = (
        f"{missed} is at {_decision(result)}. Each other figure has its own threshold, tuned on "
        "the test scores of that species. "
    )
    return Table(f"Species: {name}", header, rows, _note(note, rows))


def points_table(name: str, result: DetectorEvaluation) -> Table:
    missed, flagged = RATE_NAMES[result.terms]
    has_species = len(result.species) > 1
    header = ["Threshold set for", "Threshold", missed, flagged, "HTER"]
    header += ["ACER", f"Pooled {missed}", "Worst species"] * has_species
    is_exposed = bool(result.decision.vulnerability)
    header += VULNERABILITY_HEADER * is_exposed
    rows: list[list[Cell]] = []
    for point in result.operating_points:
        pooled = Percent(point.apcer_pooled, point.apcer_pooled_ci)
        extra: list[Cell] = [Percent(point.acer), pooled, point.worst_species]
        rows.append(
            [
                point_name(point, result.terms),
                *_point_cells(point),
                Percent(point.hter),
                *extra * has_species,
                *_vulnerability_cells(point.vulnerability) * is_exposed,
            ]
        )
    note = f"Thresholds were set on {result.decision.dev_file or 'the test scores'}. "
    return Table(f"Operating points: {name}", header, rows, _note(note, rows))


def group_table(name: str, result: DetectorEvaluation, column: str) -> Table:
    missed, flagged = RATE_NAMES[result.terms]
    bonafide, hostile = _class_names(result)
    is_exposed = bool(result.decision.vulnerability)
    rows: list[list[Cell]] = [
        [
            value or "(empty)",
            group.bonafide,
            percent(group.bpcer, group.bpcer_ci),
            group.attacks,
            percent(group.apcer_pooled, group.apcer_pooled_ci),
            group.non_responses,
            *_vulnerability_cells(group.vulnerability) * is_exposed,
        ]
        for value, group in result.by[column].items()
    ]
    header = [
        column,
        bonafide,
        flagged,
        hostile,
        missed,
        "No score",
        *VULNERABILITY_HEADER * is_exposed,
    ]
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
    has_band = any(entry.clear_below is not None for entry in profile.thresholds)
    rows: list[list[Cell]] = [
        [
            *(entry.detector, entry.model, entry.mode, entry.target, entry.threshold),
            *[entry.clear_below] * has_band,
            *(
                Percent(rate.rate, rate.interval, marked=not entry.supported) if rate else None
                for rate in (entry.bpcer, entry.apcer)
            ),
        ]
        for entry in profile.thresholds
    ]
    header = ["Detector", "Model", "Mode", "Target", "Threshold", *["Clear below"] * has_band]
    note = (
        "Rates on the scores that set each threshold, with 95% intervals; APCER is the worst "
        "species'. The profile holds the thresholds in full. "
    )
    return Table("Thresholds", [*header, "BPCER", "APCER"], rows, _note(note, rows))


def point_name(point: OperatingPoint, terms: Terms) -> str:
    missed, flagged = RATE_NAMES[terms]
    if point.target is None:
        return {"eer": "EER", "min-hter": "least HTER", "given": "your choice"}[point.rule]
    rate = {"apcer": missed, "pooled-apcer": f"pooled {missed}", "bpcer": flagged}[point.rule]
    return f"{rate} {100 * point.target:g}%"


def _decision(result: DetectorEvaluation) -> str:
    return f"the common threshold ({_threshold(result.decision)}, {_origin([result])})"


def _origin(results: Collection[DetectorEvaluation]) -> str:
    """How the common thresholds of results in the same terms were chosen."""
    first, *_ = results
    if first.decision.rule == "given":
        return "given"
    sources = dict.fromkeys(result.decision.dev_file or "the test scores" for result in results)
    return f"set for {point_name(first.decision, first.terms)} on {' or '.join(sources)}"


def _threshold(point: OperatingPoint) -> str:
    if point.rounded_threshold is None:
        return "out of reach"
    return repr(point.rounded_threshold).removesuffix(".0")


def _point_cells(point: OperatingPoint) -> list[Cell]:
    return [
        _threshold(point),
        Percent(point.apcer, point.apcer_ci, marked=not point.supported),
        Percent(point.bpcer, point.bpcer_ci, marked=not point.supported),
    ]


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
    if exposed is None:
        return [None, None]
    return [Percent(exposed.iapar, exposed.iapar_ci), Percent(exposed.riapar)]


def _note(text: str, rows: list[list[Cell]]) -> str:
    is_marked = any(isinstance(cell, Percent) and cell.marked for row in rows for cell in row)
    return (text + MARK_NOTE * is_marked).strip()
