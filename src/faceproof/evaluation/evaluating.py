"""`faceproof.eval`: error rates from score files."""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any, TypeVar

from faceproof.arguments import File, OneOrMany, as_list, as_paths
from faceproof.datasets.score_formats import Format, HighIs
from faceproof.datasets.scores import Reading, ScoreSet, read_score_lists, read_scores
from faceproof.errors import InputError
from faceproof.evaluation.criteria import STANDARD_CRITERIA, Criterion
from faceproof.evaluation.measuring import measure
from faceproof.evaluation.pages import full_page, text_page
from faceproof.evaluation.points import ThresholdChoice
from faceproof.evaluation.results import DetectorEvaluation, Terms
from faceproof.evaluation.trials import Trials
from faceproof.report import require_report_file
from faceproof.types import RESULT_SCHEMA

Choice = TypeVar("Choice", bound=StrEnum)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Evaluation:
    """One result a file and detector."""

    results: Sequence[DetectorEvaluation]

    def to_dict(self) -> dict[str, Any]:
        """What `eval --json` prints."""
        return {"schema": RESULT_SCHEMA, "results": [result.to_dict() for result in self.results]}

    def print(self) -> None:
        text_page(self.results).print()


def evaluate(
    scores: OneOrMany[File] = (),
    *,
    genuine: OneOrMany[File] = (),
    impostor: OneOrMany[File] = (),
    dev: OneOrMany[File] = (),
    dev_where: Mapping[str, str] | None = None,
    at: str | None = None,
    threshold: float | None = None,
    by: str | Sequence[str] = (),
    where: Mapping[str, str] | None = None,
    non_responses_as_errors: bool = False,
    format: Format | str | None = None,
    high_is: HighIs | str | None = None,
    label_column: str | None = None,
    score_column: str | None = None,
    bonafide_label: str | None = None,
    terms: Terms | str | None = None,
    like_bob: bool = False,
    report: File | None = None,
    export: File | None = None,
    thumbnails: File | None = None,
) -> Evaluation:
    """Measure each detector in each file. The arguments are the options of `faceproof eval`."""
    files, dev_files = as_paths(scores), as_paths(dev)
    lists = as_paths(genuine), as_paths(impostor)
    by = as_list(by)
    if not (files or lists[0]) or len(lists[0]) != len(lists[1]):
        raise InputError("give a score file, or as many --genuine files as --impostor files")
    if lists[0] and (by or where or dev_files):
        raise InputError("--by, --where and --dev do not go with --genuine and --impostor")
    if len(dev_files) not in (0, 1, len(files)):
        raise InputError("give one --dev file for all score files, or one for each")
    if dev_where and not dev_files:
        raise InputError("--dev-where goes with --dev")
    if threshold is not None and (at or dev_files or not math.isfinite(threshold)):
        raise InputError("--threshold takes a finite number, and goes without --at and --dev")
    if thumbnails is not None and not (report and Path(thumbnails).is_dir()):
        raise InputError("--thumbnails takes the folder of the manifest, and goes with --report")
    if report:
        require_report_file(Path(report))
    criterion, wanted_terms = Criterion.parse(at or "eer"), choice(Terms, terms)
    spelling = (choice(Format, format), choice(HighIs, high_is), label_column, score_column)
    dev_reading = Reading(*spelling, bonafide_label, {**(where or {}), **(dev_where or {})})
    reading = Reading(*spelling, bonafide_label, where or {}, by, paths=bool(report or export))

    dev_sets = [read_scores(file, dev_reading) for file in dev_files]
    pairs: list[tuple[ScoreSet, ScoreSet | None]] = [
        (rows, _counterpart(rows, dev_sets[index % len(dev_sets)]) if dev_sets else None)
        for index, file in enumerate(files)
        for rows in read_scores(file, reading)
    ]
    pairs += [(read_score_lists(*two, reading.high_is), None) for two in zip(*lists, strict=True)]

    measured: list[tuple[DetectorEvaluation, Trials]] = []
    for rows, dev_rows in pairs:
        trials = Trials(rows, non_responses_as_errors)
        source = Trials(dev_rows, non_responses_as_errors) if dev_rows else trials
        *settings, decision = (
            ThresholdChoice(rule, rule.threshold(source, like_bob=like_bob), source)
            for rule in (*STANDARD_CRITERIA, criterion)
        )
        if threshold is not None:
            decision = _given(threshold * rows.sign, like_bob)
        result = measure(trials, decision, settings, by=by, terms=wanted_terms, like_bob=like_bob)
        for note in result.notes:
            log.warning("%s: %s", rows.name, note)
        measured.append((result, trials))
    if report or export:
        page = full_page(measured, None if thumbnails is None else Path(thumbnails))
        if report:
            page.write_html(Path(report))
        if export:
            page.export(Path(export))
    return Evaluation([result for result, _ in measured])


def choice(kind: type[Choice], value: str | None) -> Choice | None:
    if value is not None and value not in list(kind):
        raise InputError(f"expected one of {', '.join(kind)}; got {value!r}")
    return None if value is None else kind(value)


def _given(threshold: float, like_bob: bool) -> ThresholdChoice:
    # bob accepts a score that equals the threshold.
    return ThresholdChoice(
        Criterion("given"), math.nextafter(threshold, math.inf) if like_bob else threshold
    )


def _counterpart(rows: ScoreSet, dev_sets: Sequence[ScoreSet]) -> ScoreSet:
    """The development rows of the same detector and model."""
    for dev in dev_sets:
        unnamed = len(dev_sets) == 1 and not (dev.detector and rows.detector)
        same_model = dev.model == rows.model or not (dev.model and rows.model)
        if same_model and (unnamed or dev.detector == rows.detector):
            if dev.high_is != rows.high_is:
                raise InputError(f"high scores mean opposite things in {dev.file} and {rows.file}")
            return dev
    model = f" with model {rows.model}" if rows.model else ""
    raise InputError(f"{dev_sets[0].file} has no scores of the detector in {rows.name}{model}")
