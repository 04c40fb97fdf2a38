"""One detector's result."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from faceproof import metrics
from faceproof.datasets.labels import ATTACK, BONAFIDE
from faceproof.datasets.score_formats import Format, HighIs
from faceproof.datasets.scores import ScoreSet
from faceproof.detectors.records import DETECTORS
from faceproof.evaluation.criteria import APCER_TARGETS, BPCER_TARGETS, Criterion
from faceproof.evaluation.points import ThresholdChoice, measure_groups, measure_points
from faceproof.evaluation.results import DetectorEvaluation, NonResponses, Separation, Terms
from faceproof.evaluation.trials import Trials
from faceproof.metrics.intervals import Cohort, eer_interval
from faceproof.types import Code

SUSPICIOUS_AUC = 0.4
LISTED_CAUSES = 10
UNJUDGED_CODES = frozenset(Code) - {Code.OK}
MORPH_DETECTORS = ("morph", "inception", "mixfacenet", "pw-mad")


def measure(
    trials: Trials,
    decision: ThresholdChoice,
    settings: Sequence[ThresholdChoice],
    *,
    by: Sequence[str],
    terms: Terms,
    like_bob: bool,
) -> DetectorEvaluation:
    rows, bonafide = trials.rows, trials.bonafide
    pooled = _separation(bonafide, trials.hostile, like_bob)
    species = {
        name: pooled if cohort is trials.hostile else _separation(bonafide, cohort, like_bob)
        for name, cohort in trials.species.items()
    }
    worst = {t: max(s.bpcer_at_apcer[t] for s in species.values()) for t in APCER_TARGETS}
    unsupported = sorted({target for s in species.values() for target in s.unsupported_targets})
    settings = list(dict.fromkeys([*settings, decision]))
    points = measure_points(trials, settings)
    people = {name for column in ("subject", "subject2") for name in rows.column(column).present()}
    overall = replace(pooled, bpcer_at_apcer=worst, unsupported_targets=unsupported)
    return DetectorEvaluation(
        **vars(_in_file_units(overall, rows)),
        file=str(rows.file),
        detector=rows.detector or rows.file.stem,
        model=rows.model,
        modes=_modes(rows),
        format=rows.format,
        high_is=rows.high_is,
        terms=Terms.COMPARISON if trials.is_comparison else terms,
        bonafide=bonafide.scores.size,
        subjects=len(people - {""}) or None,
        apcer_at_bpcer={target: _worst_apcer(trials, target) for target in BPCER_TARGETS},
        non_responses=_non_responses(trials),
        species={name: _in_file_units(part, rows) for name, part in species.items()},
        decision=points[settings.index(decision)],
        operating_points=points,
        by={column: measure_groups(trials, column, decision.threshold) for column in by},
        notes=_notes(trials),
    )


def is_unjudged(rows: ScoreSet) -> NDArray[np.bool_]:
    """The rows whose `code` says that `check` would neither clear nor flag them."""
    return rows.column("code").where(lambda code: code.casefold() in UNJUDGED_CODES)


def polarity_warning(rows: ScoreSet, hostile_label: str = ATTACK) -> str | None:
    scored = ~np.isnan(rows.scores)
    classes = [rows.scores[scored & rows.has_label(label)] for label in (BONAFIDE, hostile_label)]
    if not all(map(len, classes)) or (auc := metrics.auc(*classes)) >= SUSPICIOUS_AUC:
        return None
    other = HighIs.BONAFIDE if rows.high_is is HighIs.ATTACK else HighIs.ATTACK
    return (
        f"The AUC is {auc:.2f}, far under 0.5. High scores were read as {rows.high_is}; "
        f"if they mean {other}, use --high-is {other}."
    )


def _separation(bonafide: Cohort, attack: Cohort, like_bob: bool) -> Separation:
    scores = bonafide.scores, attack.scores
    thresholds = metrics.thresholds_at_apcer(attack.scores, APCER_TARGETS, like_bob=like_bob)
    return Separation(
        attacks=attack.scores.size,
        eer=metrics.eer(*scores),
        eer_ci=eer_interval(bonafide, attack),
        eer_threshold=metrics.eer_threshold(*scores),
        auc=metrics.auc(*scores),
        bpcer_at_apcer={t: metrics.bpcer(bonafide.scores, at) for t, at in thresholds.items()},
        unsupported_targets=[
            target
            for target, threshold in thresholds.items()
            if np.isinf(threshold) or not metrics.supports(attack.scores.size, target)
        ],
    )


def _in_file_units(separation: Separation, rows: ScoreSet) -> Separation:
    return replace(separation, eer_threshold=separation.eer_threshold * rows.sign)


def _worst_apcer(trials: Trials, target: float) -> float:
    threshold = Criterion("bpcer", target).threshold(trials)
    return max(metrics.apcer(cohort.scores, threshold) for cohort in trials.species.values())


def _non_responses(trials: Trials) -> NonResponses:
    bonafide, hostile = trials.labelled(BONAFIDE), trials.labelled(trials.hostile_label)
    statuses = trials.rows.column("status").take(np.flatnonzero(np.isnan(trials.rows.scores)))
    causes = Counter({name or "not given": rows.size for name, rows in statuses.groups().items()})
    return NonResponses(
        counted_as_errors=trials.non_responses_as_errors,
        bonafide=trials.non_responses(bonafide),
        attacks=trials.non_responses(hostile),
        bpnrr=trials.non_responses(bonafide) / bonafide.size,
        apnrr=trials.non_responses(hostile) / hostile.size,
        apnrr_by_species={
            name: trials.non_responses(rows) / rows.size
            for name, rows in trials.attack_rows.items()
        },
        causes=dict(causes.most_common(LISTED_CAUSES)),
    )


def _modes(rows: ScoreSet) -> list[str]:
    scored = rows.column("mode").take(np.flatnonzero(~np.isnan(rows.scores)))
    return [mode for mode in scored.present() if mode]


def usual_terms(rows: ScoreSet, evaluated: Sequence[ScoreSet]) -> Terms:
    """A user's detector that met a morph detector's attacks belongs in that one's tables."""
    others = () if rows.detector in DETECTORS else evaluated
    species = _species(rows)
    peers = (o for o in others if o.file == rows.file or (species and _species(o) == species))
    is_morph = any(map(_is_about_morphs, [rows, *peers]))
    return Terms.MORPH if is_morph else Terms.PRESENTATION


def _is_about_morphs(rows: ScoreSet) -> bool:
    names = [rows.detector, *rows.column("label").present()]
    is_named_so = any(name.casefold().startswith(MORPH_DETECTORS) for name in names)
    return is_named_so or rows.format == Format.SMDD


def _species(rows: ScoreSet) -> set[str]:
    return set(rows.column("species").present()) - {""}


def _notes(trials: Trials) -> list[str]:
    rows = trials.rows
    notes = [polarity_warning(rows, trials.hostile_label)]
    for column, values in (
        ("mode", _modes(rows)),
        ("split", rows.column("split").caseless().present()),
    ):
        if len(values) > 1:
            notes.append(
                f"Rows of more than one {column} are pooled ({', '.join(values[:5])}); "
                f"--where {column}={values[-1]} keeps one."
            )
    if unjudged := int((is_unjudged(rows) & ~np.isnan(rows.scores)).sum()):
        notes.append(
            f"The rates include {unjudged:,} scores of photos that `check` would send back; "
            "--where code=ok leaves them out."
        )
    if silent := [name for name in trials.attack_rows if name not in trials.attacks]:
        notes.append(f"No sample of these species has a score: {', '.join(silent)}.")
    return [note for note in notes if note]
