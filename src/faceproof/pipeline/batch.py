"""`faceproof.check_many` and `faceproof.screen`: verdicts for many files, on all cores."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from faceproof.arguments import as_list
from faceproof.decision.profile import Profile
from faceproof.detectors.registry import DetectorName
from faceproof.errors import InputError, ModelError
from faceproof.files import replacing, require_output
from faceproof.jobs import WORKER_DIED, ordered_map
from faceproof.jobs.journal import journalled
from faceproof.media.depth import DepthNear
from faceproof.pipeline.check import (
    Checker,
    ProfileSource,
    check,
    detector_names,
    read_profile,
    require_same_models,
    resolve_kind,
    unreadable,
)
from faceproof.pipeline.examining import describe
from faceproof.pipeline.inputs import Paths, folder_fault, list_inputs
from faceproof.tables.write import write_table
from faceproof.types import Assessment, Family, Intrinsics, Kind, Verdict

SUMMARY_COLUMNS = ("path", "kind", "verdict", "reason")
CHECK_COLUMNS = ("verdict", "score", "threshold")


def check_many(paths: Paths, *, workers: int | None = None, **options: Any) -> Iterator[Assessment]:
    """Assess files and folders, in order. `options` are those of `check`.

    An input that fails in any way gives the verdict `error`, and the others are still checked.
    """
    inputs, job = _prepare(paths, **options)
    return ordered_map(
        job, inputs, total=len(inputs), description="check", workers=workers, on_crash=job.crashed
    )


def screen(
    paths: Paths, output: Path | str, *, workers: int | None = None, **options: Any
) -> Counter[Verdict]:
    """`check_many`, written to a .csv, .parquet or .jsonl file. A killed run resumes.

    Returns how many inputs got each verdict.
    """
    output = Path(output)
    require_output(output, (".csv", ".parquet", ".jsonl"))
    inputs, job = _prepare(paths, **options)
    counts: Counter[Verdict] = Counter()

    def counted(results: Iterable[dict[str, Any]]) -> Iterator[dict[str, Any]]:
        for result in results:
            counts[Verdict(result["verdict"])] += 1
            yield result

    with journalled(
        output,
        lambda path: job(path).to_dict(),
        inputs,
        settings=[str(Path.cwd()), repr(job), [f and Path(f) for f in (job.depth, job.reference)]],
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

    kind: Kind | str | None
    default_kind: Kind
    models: list[str]
    detectors: tuple[DetectorName, ...]
    profile: Profile
    depth: Path | str | None
    reference: Path | str | None
    depth_near: DepthNear | None
    intrinsics: Intrinsics | None
    annotate: Path | None

    def __call__(self, path: str) -> Assessment:
        if fault := folder_fault(path):
            return self.failed(path, fault)
        checker = Checker.load(self.detectors, self.profile, self.default_kind)
        require_same_models(checker.detectors.values(), self.models)
        options = {k: v for k, v in vars(self).items() if k not in ("default_kind", "models")}
        try:
            return check(path, **options)
        except ModelError:
            raise
        except Exception as error:
            return self.failed(path, describe(error))

    def failed(self, path: str, reason: str) -> Assessment:
        return replace(unreadable(self.default_kind, reason), path=path)

    def crashed(self, path: str) -> Assessment:
        return self.failed(path, WORKER_DIED)


def _prepare(
    paths: Paths,
    *,
    depth: Path | str | None = None,
    reference: Path | str | None = None,
    kind: Kind | str | None = None,
    depth_near: DepthNear | None = None,
    intrinsics: Intrinsics | None = None,
    detectors: Sequence[DetectorName] = (),
    profile: ProfileSource = None,
    annotate: Path | str | None = None,
) -> tuple[list[str], CheckJob]:
    """Whatever is wrong with the options is raised here, before the first input is read."""
    given = as_list(paths)
    paired = depth is not None or reference is not None
    if paired and (len(given) != 1 or Path(given[0]).is_dir()):
        raise InputError("depth and reference go with one image only; for more, use `score`")
    default_kind = resolve_kind(
        kind, has_depth=depth is not None, has_reference=reference is not None
    )
    names, profile = detector_names(detectors), read_profile(profile)
    checker = Checker.load(names, profile, default_kind)
    models = [detector.model for detector in checker.detectors.values()]
    if annotate is not None:
        annotate = Path(annotate)
        annotate.mkdir(parents=True, exist_ok=True)
    job = CheckJob(
        kind, default_kind, models, names, profile,
        depth, reference, depth_near, intrinsics, annotate,
    )  # fmt: skip
    return list_inputs(given, annotate), job


def _write_verdicts(output: Path, results: Iterable[dict[str, Any]]) -> None:
    if output.suffix.lower() == ".jsonl":
        with replacing(output) as temporary, temporary.open("w", encoding="utf-8") as file:
            file.writelines(json.dumps(result) + "\n" for result in results)
        return
    details = {f"{family}_{name}": (family, name) for family in Family for name in CHECK_COLUMNS}
    rows = (
        [result[name] for name in SUMMARY_COLUMNS]
        + [result["checks"][family][name] for family, name in details.values()]
        for result in results
    )
    numbers = [column for column, (_, name) in details.items() if name != "verdict"]
    write_table(output, [*SUMMARY_COLUMNS, *details], rows, numbers)
