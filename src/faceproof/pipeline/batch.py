"""`faceproof.check_many` and `faceproof.screen`: verdicts for many files, on all cores."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from faceproof.arguments import OneOrMany
from faceproof.decision.profile import Profile, ProfileSource
from faceproof.detectors.registry import DetectorName
from faceproof.errors import InputError, ModelError
from faceproof.files import replacing
from faceproof.jobs import WORKER_DIED, ordered_map
from faceproof.jobs.journal import journalled
from faceproof.media.sources import ImageSource, path_of
from faceproof.pipeline.check import Checker, Detectors
from faceproof.pipeline.examining import InputOptions, describe
from faceproof.pipeline.inputs import (
    Paths,
    annotation_folder,
    as_sources,
    folder_fault,
    list_inputs,
)
from faceproof.pipeline.jobs import for_workers, require_same_models, resume_key
from faceproof.pipeline.records import COLUMNS, NUMBER_COLUMNS, VERDICTS_OUTPUT, flattened
from faceproof.tables.write import write_table
from faceproof.types import Assessment, Code, Verdict


def check_many(
    paths: OneOrMany[ImageSource], *, workers: int | None = None, **options: Any
) -> Iterator[Assessment]:
    """Assess files, folders and pictures in memory, in order.

    An input that fails in any way gives the verdict `error`, and the others are still checked.

    Args:
        paths: Whatever `check` takes, and folders to search to any depth.
        workers: Processes. By default, one a core. With an open file or a PIL image, just this one.
        options: Those of `check`. `depth` and `reference` go with one file only.

    Example:
        >>> flagged = [r.path for r in faceproof.check_many("gallery/") if r.verdict == "attack"]
    """
    inputs, job = _prepare(paths, **options)
    # An open file cannot be sent to a worker, and a PIL image would lose its other pages.
    if not all(isinstance(each, str | bytes | bytearray | np.ndarray) for each in inputs):
        workers = 1
    return ordered_map(
        job, inputs, total=len(inputs), description="check", workers=workers, on_crash=job.crashed
    )


def screen(
    paths: Paths, output: Path | str, *, workers: int | None = None, **options: Any
) -> Counter[Verdict]:
    """`check_many`, written to a file. A killed run resumes. Returns the count of each verdict.

    Args:
        paths: Files, and folders to search to any depth.
        output: A .csv, .parquet or .jsonl file. Only earlier verdicts are replaced.
        workers: Processes. By default, one a core.
        options: Those of `check`.

    Example:
        >>> faceproof.screen("gallery/", "verdicts.csv")["attack"]
    """
    output = VERDICTS_OUTPUT.require(output)
    inputs, job = _prepare(paths, **options)
    files = [path for path in inputs if isinstance(path, str)]
    if len(files) < len(inputs):
        raise InputError("`screen` takes files and folders; for pictures in memory, `check_many`")
    counts: Counter[Verdict] = Counter()

    def counted(results: Iterable[dict[str, Any]]) -> Iterator[dict[str, Any]]:
        for result in results:
            counts[Verdict(result["verdict"])] += 1
            yield result

    with journalled(
        output,
        lambda path: job(path).to_dict(),
        files,
        settings=job.settings(),
        identify=lambda path: [path, Path(path)],
        on_crash=lambda path: job.crashed(path).to_dict(),
        description="check",
        workers=workers,
    ) as results:
        _write_verdicts(output, counted(results))
    return counts


@dataclass(frozen=True)
class CheckJob:
    """`check` with its options settled, as a worker runs it."""

    options: InputOptions
    detectors: tuple[DetectorName, ...]
    models: list[str]
    profile: Profile
    profile_name: str | None
    annotate: Path | None

    def __call__(self, path: ImageSource) -> Assessment:
        if fault := folder_fault(path):
            return self.failed(path, fault, Code.UNREADABLE)
        try:
            examined = self.checker().examine(path, self.options)
        except ModelError:
            raise
        except Exception as error:
            return self.failed(path, describe(error), Code.FAILED)
        if self.annotate is not None:
            examined.annotate(self.annotate)
        return examined.assessment

    def checker(self) -> Checker:
        kind = self.options.kind_of()
        checker = Checker.load(self.detectors, self.profile, kind)
        require_same_models(checker.models_for(kind).values(), self.models)
        return replace(checker, profile_name=self.profile_name)

    def failed(self, path: ImageSource, reason: str, code: Code) -> Assessment:
        return replace(
            self.checker().failure(self.options.kind_of(), reason, code), path=path_of(path)
        )

    def crashed(self, path: ImageSource) -> Assessment:
        return self.failed(path, WORKER_DIED, Code.FAILED)

    def settings(self) -> Any:
        """What an interrupted run must share with this one to be resumed."""
        given = (self.options.depth, self.options.reference)
        files = [Path(file) for file in given if isinstance(file, str | Path)]
        checker = self.checker()
        stages = [(s.thresholds, s.clear_below) for s in map(checker.stage, checker.named)]
        settled = repr([self.options, self.annotate, self.profile_name, stages])
        return [str(Path.cwd()), settled, files, checker.models, resume_key(self.detectors)]


def _prepare(
    paths: OneOrMany[ImageSource],
    *,
    detectors: Detectors = (),
    profile: ProfileSource = None,
    annotate: Path | str | None = None,
    **options: Any,
) -> tuple[list[ImageSource], CheckJob]:
    """Whatever is wrong with the options is raised here, before the first input is read."""
    given, settled = as_sources(paths), InputOptions(**options)
    paired = settled.depth is not None or settled.reference is not None
    if paired and (len(given) != 1 or folder_fault(given[0])):
        raise InputError("depth and reference go with one image only; for more, use `score`")
    names, kind = for_workers(detectors), settled.kind_of()
    checker = Checker.load(names, profile, kind)
    if annotate is not None:
        annotate = annotation_folder(annotate)
    models = list(checker.models_for(kind).values())
    job = CheckJob(settled, names, models, checker.profile, checker.profile_name, annotate)
    return list_inputs(given, annotate), job


def _write_verdicts(output: Path, results: Iterable[dict[str, Any]]) -> None:
    if output.suffix.lower() == ".jsonl":
        with replacing(output) as temporary, temporary.open("w", encoding="utf-8") as file:
            file.writelines(json.dumps(result) + "\n" for result in results)
        return
    rows = (list(flattened(result).values()) for result in results)
    write_table(output, COLUMNS, rows, NUMBER_COLUMNS)
