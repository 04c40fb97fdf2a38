"""`faceproof.eval`: error rates from score files."""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from faceproof.arguments import File, OneOrMany, as_list, as_paths
from faceproof.datasets.score_formats import Format, HighIs
from faceproof.datasets.scores import Reading, ScoreSet, read_score_lists, read_scores
from faceproof.errors import InputError
from faceproof.evaluation.criteria import STANDARD_CRITERIA, Criterion
from faceproof.evaluation.measuring import measure, usual_terms
from faceproof.evaluation.pages import (
    evaluation_report,
    illustrated_sections,
    name_results,
    text_sections,
)
from faceproof.evaluation.points import ThresholdChoice
from faceproof.evaluation.results import DetectorEvaluation, Terms
from faceproof.evaluation.trials import Trials
from faceproof.report import (
    Report,
    describe_options,
    logged_warnings,
    require_plots,
    require_report_file,
)
from faceproof.tables.dataframes import DataFrame, TableLibrary, is_table, rows_to_table
from faceproof.tables.read import TableSource
from faceproof.types import RESULT_SCHEMA

Choice = TypeVar("Choice", bound=StrEnum)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Evaluation:
    """One result a file and detector. `page` shows them, with plots if any were asked for."""

    results: Sequence[DetectorEvaluation]
    page: Report = field(repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        """What `eval --json` prints."""
        return {
            "schema": RESULT_SCHEMA,
            "results": [result.to_dict() for result in self.results],
            **self.page.to_dict(),
        }

    def to_records(self, *, by_species: bool = False) -> list[dict[str, Any]]:
        """A flat row for each detector, or with `by_species` for each detector and species."""
        if by_species:
            return [result.to_record(name) for result in self.results for name in result.species]
        return [result.to_record() for result in self.results]

    def to_table(
        self, library: TableLibrary | None = None, *, by_species: bool = False
    ) -> DataFrame:
        """`to_records` in `pandas`, `polars` or `pyarrow`; by default, the first installed."""
        return rows_to_table(self.to_records(by_species=by_species), library)

    def print(self) -> None:
        """The findings and tables, on standard output."""
        self.page.print()

    def _repr_html_(self) -> str:
        return self.page.html(standalone=False)


def evaluate(
    scores: OneOrMany[TableSource] = (),
    *,
    genuine: OneOrMany[File] = (),
    impostor: OneOrMany[File] = (),
    dev: OneOrMany[TableSource] = (),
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
    title: str | None = None,
) -> Evaluation:
    """Measure the ISO error rates of each detector in each score file or table.

    Args:
        scores: Files with a label and a score a row, in any format that `faceproof eval` reads,
            or pandas, Polars or Arrow tables.
        genuine: pyeer's files of genuine scores, each paired with one of `impostor`.
        impostor: pyeer's files of impostor scores.
        dev: Development scores that set the thresholds: one for all of `scores`, or one each.
        dev_where: Overrides `where` for the development scores, such as `{"split": "val"}`.
        at: The rule for the common threshold: `eer` (default), `min-hter`, `apcer=5%`,
            `pooled-apcer=5%` or `bpcer=1%`.
        threshold: The common threshold itself, in the file's units, instead of `at` and `dev`.
        by: Columns to break the errors down by.
        where: Keep only the rows with these values, such as `{"split": "test"}`.
        non_responses_as_errors: Count a row without a score as an error, not leave it out.
        format: `table`, `smdd`, `bob-measure`, `bob-pad` or `bob-bio`. By default the columns tell.
        high_is: What a high score means, `attack` or `bonafide`. By default the format tells.
        label_column: The column of labels, if it is not `label`.
        score_column: The column of scores, if it is not `score`.
        bonafide_label: The one label that means bona fide, such as `"0"`.
        terms: `presentation` for APCER and BPCER in tables, `morph` for MACER and BSCER.
        like_bob: Place thresholds as bob.measure does.
        report: An HTML file to write, with plots and the worst errors.
        export: A folder to write each table and plot to.
        thumbnails: The folder that the `path` column starts from, to show the worst errors.
        title: The report's heading.

    Raises:
        InputError: A file or argument cannot be used; the message says why.

    Example:
        >>> evaluation = faceproof.eval("scores.csv", at="bpcer=1%", report="report.html")
        >>> for result in evaluation.results:
        ...     print(result.detector, result.eer, result.decision.apcer)
    """
    files, dev_files = _sources(scores), _sources(dev)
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
        require_report_file(report)
    if report or export:
        require_plots()
    criterion, wanted_terms = Criterion.parse(at or "eer"), _choice(Terms, terms)
    spelling = (_choice(Format, format), _choice(HighIs, high_is), label_column, score_column)
    dev_reading = Reading(*spelling, bonafide_label, {**(where or {}), **(dev_where or {})})
    reading = Reading(*spelling, bonafide_label, where or {}, by, paths=bool(report or export))

    with logged_warnings() as warnings:
        dev_sets = [read_scores(file, dev_reading) for file in dev_files]
        inputs = [
            _Input(rows, _counterpart(rows, dev_sets[index % len(dev_sets)]) if dev_sets else None)
            for index, file in enumerate(files)
            for rows in read_scores(file, reading)
        ]
        inputs += [
            _Input(read_score_lists(*two, reading.high_is), impostor_file=str(two[1]))
            for two in zip(*lists, strict=True)
        ]
        if any(each.dev and _same_rows(each.rows, each.dev) for each in inputs):
            log.warning("The development scores are the test scores, so the thresholds are tuned.")
        trials = [Trials(each.rows, non_responses_as_errors) for each in inputs]
        results = []
        for each, tested in zip(inputs, trials, strict=True):
            source = Trials(each.dev, non_responses_as_errors) if each.dev else tested
            *choices, decision = (
                ThresholdChoice(rule, rule.threshold(source, like_bob=like_bob), source)
                for rule in (*STANDARD_CRITERIA, criterion)
            )
            if threshold is not None:
                decision = _given(threshold, each.rows.sign, like_bob)
            words = wanted_terms or usual_terms(each.rows, [other.rows for other in inputs])
            result = measure(tested, decision, choices, by=by, terms=words, like_bob=like_bob)
            results.append(replace(result, impostor_file=each.impostor_file))
        named = name_results(results)
        if report or export:
            folder = None if thumbnails is None else Path(thumbnails)
            sections = illustrated_sections(named, dict(zip(named, trials, strict=True)), folder)
        else:
            sections = text_sections(named)
    for note in (notes := [f"{name}: {n}" for name, r in named.items() for n in r.notes]):
        log.warning("%s", note)

    options = describe_options(
        at=at, threshold=threshold, dev=[dev[0].file for dev in dev_sets], by=by,
        non_responses_as_errors=non_responses_as_errors, like_bob=like_bob, format=format,
        high_is=high_is, label_column=label_column, score_column=score_column,
        bonafide_label=bonafide_label, terms=terms,
    )  # fmt: skip
    settings = {"Options": options, "Filters": describe_options(where=where, dev_where=dev_where)}
    page = evaluation_report(named, sections, title, settings, [*notes, *warnings])
    if export:
        page.export(export)
    if report:
        page.write_html(report)
    return Evaluation(results, page)


class _Input(NamedTuple):
    """One detector's test rows, and the rows that set its thresholds if those are others."""

    rows: ScoreSet
    dev: ScoreSet | None = None
    impostor_file: str | None = None


def _sources(given: OneOrMany[TableSource]) -> list[TableSource]:
    return [given] if is_table(given) or isinstance(given, Mapping) else as_list(given)


def _same_rows(test: ScoreSet, dev: ScoreSet) -> bool:
    return np.array_equal(test.scores, dev.scores, equal_nan=True)


def _choice(kind: type[Choice], value: str | None) -> Choice | None:
    if value is not None and value not in list(kind):
        raise InputError(f"expected one of {', '.join(kind)}; got {value!r}")
    return None if value is None else kind(value)


def _given(threshold: float, sign: int, like_bob: bool) -> ThresholdChoice:
    # bob accepts a score that equals the threshold.
    flagged_from = math.nextafter(threshold * sign, math.inf) if like_bob else threshold * sign
    return ThresholdChoice(Criterion("given"), flagged_from, given=float(threshold))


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
