"""`faceproof.score`: raw scores for a labelled set."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from faceproof import __version__
from faceproof.datasets.manifest import Sample, read_manifest
from faceproof.decision import pooling
from faceproof.decision.kinds import default_detectors, gate_for, resolve_kind, rules_for
from faceproof.decision.verdicts import judge
from faceproof.detectors.base import Detector
from faceproof.detectors.registry import DetectorName
from faceproof.errors import InputError, ModelError
from faceproof.faces.quality import measure_quality
from faceproof.faces.scene import Scene
from faceproof.jobs import WORKER_DIED
from faceproof.jobs.journal import journalled
from faceproof.media.depth import DepthNear, DepthUnit
from faceproof.media.readers import open_media, reader_for
from faceproof.outputs import OutputKind
from faceproof.pipeline.check import Detectors, error_code, load_detectors
from faceproof.pipeline.clips import read_reference
from faceproof.pipeline.examining import InputOptions, describe, read_scenes
from faceproof.pipeline.jobs import for_workers, require_same_models, resume_key
from faceproof.pipeline.judging import examine
from faceproof.tables.read import TableSource, open_table
from faceproof.tables.write import write_table
from faceproof.types import STATUS_OK, Capture, Code, Depth, Finding, Kind, Mode, Verdict

log = logging.getLogger(__name__)

FINDING_COLUMNS = ("detector", "model", "mode", "score", "status")
SCORE_COLUMNS = (*FINDING_COLUMNS, "code", "sha256", "version")

Cells = list[Any]  # one detector's values for SCORE_COLUMNS


def _holds_scores(path: Path) -> bool:
    header = tuple(open_table(path, FINDING_COLUMNS).header)
    return any(header[-len(own) :] == own for own in (SCORE_COLUMNS, FINDING_COLUMNS))


SCORES_OUTPUT = OutputKind("a score file", _holds_scores, (".csv", ".parquet"))


def score(
    manifest: TableSource,
    output: Path | str,
    *,
    detectors: Detectors = (),
    kind: Kind | str | None = None,
    depth_near: DepthNear | None = None,
    depth_unit: DepthUnit | None = None,
    workers: int | None = None,
) -> Path:
    """Write one row a sample and detector, and return the file. A killed run resumes.

    A sample without a score keeps its row.

    Args:
        manifest: A table with `path` and `label`: a file, or a pandas, Polars or Arrow table.
        output: A .csv or .parquet file. Only earlier scores are replaced.
        detectors: Names, model folders or your own functions. By default, those that decide
            the samples' kinds in `check`.
        kind: `document`, `selfie` or `live`. By default, what `check` would take each sample for.
        depth_near: For 8-bit depth, the end of the scale that is near: `bright` or `dark`.
        depth_unit: What one step of depth is, such as `mm`, `m` or `0.1mm`.
        workers: Processes. By default, one a core.

    Example:
        >>> faceproof.eval(faceproof.score("manifest.csv", "scores.csv", kind="selfie"))
    """
    output = Path(output)
    if isinstance(manifest, str | Path) and output.exists() and output.samefile(manifest):
        raise InputError(f"{output} is the manifest itself: write the scores to another file")
    SCORES_OUTPUT.require(output)
    defaults = InputOptions(kind, depth_near=depth_near, depth_unit=depth_unit)
    samples = read_manifest(manifest)
    names = for_workers(detectors) or _default_detectors(samples, kind)
    scorer = Scorer(names, [detector.model for detector in load_detectors(names)], defaults)
    labels = [detector.name for detector in load_detectors(names)]
    with journalled(
        output,
        scorer,
        samples,
        settings=[labels, scorer.models, repr(defaults), resume_key(names)],
        identify=lambda sample: sample.identity,
        on_crash=lambda sample: scorer.failed(sample, WORKER_DIED, Code.FAILED),
        description="score",
        workers=workers,
    ) as results:
        header = [*_carried_names(samples[0].columns), *SCORE_COLUMNS]
        write_table(output, header, _rows(samples, results), numbers=["score"])
    return output


@dataclass(frozen=True)
class Scorer:
    names: tuple[DetectorName, ...]
    models: list[str]
    defaults: InputOptions

    def __call__(self, sample: Sample) -> list[Cells]:
        detectors = load_detectors(self.names)
        require_same_models((detector.model for detector in detectors), self.models)
        frames: list[list[Finding]] = [[] for _ in detectors]
        try:
            options = InputOptions.of_sample(sample, self.defaults)
            media = open_media(sample.path)
            kind, scenes = read_scenes(media, options)
            # A row with both depth and a reference is scored with both, though `check` takes one.
            reference = read_reference(sample.file("reference"), options.limits)
            for _, scene in scenes:
                scene = replace(scene, reference=reference)
                for detector, found in zip(detectors, frames, strict=True):
                    if scene.faces:
                        found.append(_highest(_findings(detector, scene, kind)))
        except ModelError:
            raise
        except Exception as error:
            return self.failed(sample, describe(error), error_code(error))
        pool = _pooled if media.is_clip and kind is not Kind.DOCUMENT else _highest
        return [
            _cells(
                pool(found or [d.unscored(d.mode_for(scene), "no face found", Code.NO_FACE)]),
                media.sha256,
            )
            for d, found in zip(detectors, frames, strict=True)
        ]

    def failed(self, sample: Sample, cause: str, code: Code) -> list[Cells]:
        """Rows in the mode that each detector would have used for what the sample lists."""
        pixel = np.zeros((1, 1, 3), np.uint8)
        depth = Depth(np.ones((1, 1))) if sample.get("depth") else None
        reference = Scene(Capture(pixel), ()) if sample.get("reference") else None
        scene = Scene(Capture(pixel, depth), (), reference=reference)
        detectors = load_detectors(self.names)
        return [_cells(d.unscored(d.mode_for(scene), cause, code), None) for d in detectors]


def _default_detectors(samples: Sequence[Sample], kind: Kind | str | None) -> tuple[str, ...]:
    names: set[str] = set()
    for sample in samples:
        reader = reader_for(b"", sample.columns["path"])
        has_depth = bool(sample.get("depth")) or reader.name == "RealSense"
        own = resolve_kind(kind, has_depth=has_depth, has_reference=False, is_clip=reader.is_clip)
        for rule in rules_for(own).values():
            names.update(rule.detectors if rule.needs_depth and not has_depth else [rule.detector])
    return tuple(name for name in default_detectors() if name in names)


def _findings(detector: Detector, scene: Scene, kind: Kind) -> list[Finding]:
    """Each face's, behind the quality gate that the detector has in `check`."""
    places = detector.replaces or default_detectors(family=detector.family)
    # One that `check` would not run on this kind is scored as for the first kind that it decides.
    kind, place = next(
        (each, rule.detector)
        for each in (kind, *Kind)
        for rule in rules_for(each).values()
        if rule.detector in places
    )
    findings = (
        examine(detector, scene, face, measure_quality(scene, face, kind), gate_for(kind, place))
        for face in scene.faces
    )
    return [_as_judged(finding, detector, kind) for finding in findings]


def _as_judged(finding: Finding, detector: Detector, kind: Kind) -> Finding:
    """A score that `check` flags counts despite a limitation, and even if it only supports.

    The score against a reference keeps its row, so that a set of pairs has one mode.
    """
    supporting = () if finding.mode is Mode.REFERENCE else finding.supporting
    for candidate in (replace(finding, supporting=()), *supporting):
        if judge(candidate, detector.thresholds, kind).verdict is Verdict.ATTACK:
            return replace(candidate, limitation=None)
    return finding


def _highest(findings: Sequence[Finding]) -> Finding:
    """As in `check`, a score that may not flag a face gives way to one that may."""
    return max(findings, key=lambda f: (f.score is not None, f.can_flag, f.score or 0))


def _pooled(findings: Sequence[Finding]) -> Finding:
    return pooling.middle_frame(findings, lambda f: f.score or 0, lambda f: f.code is Code.OK)


def _cells(finding: Finding, sha256: str | None) -> Cells:
    cells = [getattr(finding, column) for column in FINDING_COLUMNS]
    return [*cells, finding.code, sha256, __version__]


def _carried_names(columns: Mapping[str, str]) -> Iterator[str]:
    """The manifest's own `model` or `status` column is kept, under another name."""
    for name in columns:
        if name in SCORE_COLUMNS:
            while name in columns:
                name = f"manifest_{name}"
        yield name


def _rows(samples: Sequence[Sample], results: Iterable[list[Cells]]) -> Iterator[Cells]:
    statuses: Counter[str] = Counter()
    for sample, rows in zip(samples, results, strict=True):
        for cells in rows:
            statuses[cells[SCORE_COLUMNS.index("status")]] += 1
            yield [*sample.columns.values(), *cells]
    total = statuses.total()
    del statuses[STATUS_OK]
    if statuses:
        cause = statuses.most_common(1)[0][0]
        log.warning("%d of %d rows have no score; most often: %s", statuses.total(), total, cause)
