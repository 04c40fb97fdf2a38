"""The samples that lie farthest on the wrong side of the threshold."""

import io
import logging
from pathlib import Path

import numpy as np

from faceproof.datasets.labels import ATTACK, BONAFIDE, IMPOSTOR
from faceproof.datasets.manifest import portable_path
from faceproof.errors import InputError
from faceproof.evaluation.results import DetectorEvaluation
from faceproof.evaluation.trials import Trials
from faceproof.report import Cell, Table, Thumbnail

ERRORS_PER_CLASS = 10
THUMBNAIL_PIXELS = 192
DETECTOR_ERRORS = {BONAFIDE: "bona fide flagged", ATTACK: "attack missed"}
MATCHER_ERRORS = {
    BONAFIDE: "genuine rejected", IMPOSTOR: "impostor accepted", ATTACK: "attack accepted",
}  # fmt: skip

log = logging.getLogger(__name__)


def worst_errors_table(
    name: str, result: DetectorEvaluation, trials: Trials, thumbnails: Path | None
) -> Table:
    """`thumbnails` is the folder that the paths start from."""
    rows, threshold = trials.rows, result.decision.threshold
    cells: list[list[Cell]] = []
    for label in rows.labels.present() if threshold is not None else ():
        members = trials.labelled(label)
        margins = rows.scores[members] - (threshold or 0) * rows.sign
        wrong = np.flatnonzero(margins >= 0 if label == BONAFIDE else margins < 0)
        worst = wrong[np.argsort(-abs(margins[wrong]), kind="stable")[:ERRORS_PER_CLASS]]
        file = result.file if label == BONAFIDE else result.impostor_file
        for row in members[worst]:
            path = rows.column("path")[row]
            cells.append(
                [
                    (MATCHER_ERRORS if trials.is_comparison else DETECTOR_ERRORS)[label],
                    float(rows.scores[row] * rows.sign),
                    file if result.impostor_file else "",
                    str(rows.lines[row]),
                    path,
                    rows.column("species")[row] if label == ATTACK else "",
                    rows.column("subject")[row],
                    _thumbnail(thumbnails / portable_path(path)) if thumbnails and path else "",
                ]
            )
    if thumbnails and (missing := sum(not isinstance(row[-1], Thumbnail) for row in cells)):
        log.warning(
            "%s: %d of %d thumbnails are missing from '%s'; --thumbnails takes the folder that "
            "the paths in the column `path` start from", rows.name, missing, len(cells), thumbnails,
        )  # fmt: skip
    header = ["Error", "Score", "File", "Line", "Path", "Species", "Subject", "Picture"]
    used = [index for index in range(len(header)) if any(row[index] != "" for row in cells)]
    return Table(
        f"Worst errors: {name}",
        [header[index] for index in used],
        [[row[index] for index in used] for row in cells],
        f"Up to {ERRORS_PER_CLASS} of each class, at the common threshold. "
        f"Lines are those of {result.files}.",
    )


def _thumbnail(path: Path) -> Cell:
    from PIL import Image

    from faceproof.media.images import read_image

    try:
        image = Image.fromarray(read_image(path))
    except InputError:
        return "cannot be read" if path.exists() else "not found"
    image.thumbnail((THUMBNAIL_PIXELS, THUMBNAIL_PIXELS))
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=85)
    return Thumbnail(buffer.getvalue())
