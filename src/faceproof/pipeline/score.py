"""`faceproof.score`: raw scores for a labelled set."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from faceproof.datasets.manifest import Sample, read_manifest
from faceproof.detectors.registry import DetectorName
from faceproof.errors import InputError, ModelError
from faceproof.faces.scene import Scene
from faceproof.files import require_output
from faceproof.jobs import WORKER_DIED
from faceproof.jobs.journal import journalled
from faceproof.media.depth import DepthNear
from faceproof.pipeline.check import detector_names, load_detectors, require_same_models
from faceproof.pipeline.examining import describe, examine, scenes_of_sample
from faceproof.tables.write import write_table
from faceproof.types import STATUS_OK, Capture, Depth, Family, Finding

log = logging.getLogger(__name__)

SCORE_COLUMNS = ("detector", "model", "mode", "score", "status")

Cells = list[Any]  # one detector's values for SCORE_COLUMNS


def score(
    manifest: Path | str,
    output: Path | str,
    *,
    detectors: Sequence[DetectorName] = (),
    depth_near: DepthNear | None = None,
    workers: int | None = None,
) -> Path:
    """Write one row a sample and detector, as CSV or Parquet. A killed run resumes.

    A sample without a score keeps its row. The default detectors are those that `check` would
    run: `presentation`, and `morph` unless every sample has depth.
    """
    output = Path(output)
    require_output(output, (".csv", ".parquet"))
    if output.exists() and output.samefile(manifest):
        raise InputError(f"{output} is the manifest itself: write the scores to another file")
    samples = read_manifest(manifest)
    names = detector_names(detectors) or _default_detectors(samples)
    scorer = Scorer(names, [detector.model for detector in load_detectors(names)], depth_near)
    with journalled(
        output,
        scorer,
        samples,
        settings=[str(Path(manifest).resolve()), list(map(str, names)), scorer.models, depth_near],
        identify=lambda s: s.identity,
        on_crash=lambda sample: scorer.failed(sample, WORKER_DIED),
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
    depth_near: DepthNear | None

    def __call__(self, sample: Sample) -> list[Cells]:
        detectors = load_detectors(self.names)
        require_same_models(detectors, self.models)
        found: list[list[Finding]] = [[] for _ in detectors]
        try:
            for scene in scenes_of_sample(sample, self.depth_near):
                for detector, findings in zip(detectors, found, strict=True):
                    findings += [finding for _, finding in examine(detector, scene)]
        except ModelError:
            raise
        except Exception as error:
            return self.failed(sample, describe(error))
        return [
            _cells(_highest(findings or [d.unscored(d.mode_for(scene), "no face found")]))
            for d, findings in zip(detectors, found, strict=True)
        ]

    def failed(self, sample: Sample, cause: str) -> list[Cells]:
        """Rows in the mode that each detector would have used for what the sample lists."""
        pixel = np.zeros((1, 1, 3), np.uint8)
        depth = Depth(np.ones((1, 1))) if sample.get("depth") else None
        reference = Scene(Capture(pixel), ()) if sample.get("reference") else None
        scene = Scene(Capture(pixel, depth), (), reference=reference)
        detectors = load_detectors(self.names)
        return [_cells(d.unscored(d.mode_for(scene), cause)) for d in detectors]


def _default_detectors(samples: Sequence[Sample]) -> tuple[DetectorName, ...]:
    live = all(sample.get("depth") for sample in samples)
    return tuple(f.value for f in Family if not (live and f is Family.MORPH))


def _highest(findings: Sequence[Finding]) -> Finding:
    """As in `check`, a score that may not flag a face gives way to one that may."""
    return max(findings, key=lambda f: (f.score is not None, f.can_flag, f.score or 0))


def _cells(finding: Finding) -> Cells:
    return [getattr(finding, column) for column in SCORE_COLUMNS]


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
            statuses[cells[-1]] += 1
            yield [*sample.columns.values(), *cells]
    total = statuses.total()
    del statuses[STATUS_OK]
    if statuses:
        cause = statuses.most_common(1)[0][0]
        log.warning("%d of %d rows have no score; most often: %s", statuses.total(), total, cause)
