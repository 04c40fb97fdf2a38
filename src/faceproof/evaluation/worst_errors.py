"""The samples that lie farthest on the wrong side of the threshold."""

import io
from pathlib import Path

import numpy as np

from faceproof.datasets.labels import ATTACK, BONAFIDE
from faceproof.datasets.manifest import portable_path
from faceproof.errors import InputError
from faceproof.evaluation.trials import Trials
from faceproof.report import Cell, Table, Thumbnail

ERRORS_A_CLASS = 10
THUMBNAIL_SIDE = 192


def worst_errors_table(
    name: str, trials: Trials, threshold: float | None, thumbnails: Path | None
) -> Table:
    """`threshold` is in the file's units; `thumbnails` is the folder that paths start from."""
    rows = trials.rows
    cells: list[list[Cell]] = []
    for label in rows.labels.present() if threshold is not None else ():
        members = trials.labelled(label)
        margins = rows.scores[members] - (threshold or 0) * rows.sign
        wrong = np.flatnonzero(margins >= 0 if label == BONAFIDE else margins < 0)
        for row in members[wrong[np.argsort(-abs(margins[wrong]), kind="stable")[:ERRORS_A_CLASS]]]:
            path = rows.column("path")[row]
            cells.append(
                [
                    "bona fide flagged" if label == BONAFIDE else f"{label} missed",
                    float(rows.scores[row] * rows.sign),
                    int(rows.lines[row]),
                    path,
                    rows.column("species")[row] if label == ATTACK else "",
                    rows.column("subject")[row],
                    _thumbnail(thumbnails / portable_path(path)) if thumbnails and path else "",
                ]
            )
    header = ["Error", "Score", "Line", "Path", "Species", "Subject", "Picture"]
    used = [index for index in range(len(header)) if any(row[index] != "" for row in cells)]
    return Table(
        f"Worst errors: {name}",
        [header[index] for index in used],
        [[row[index] for index in used] for row in cells],
        f"Up to {ERRORS_A_CLASS} of each class, at the common threshold.",
    )


def _thumbnail(path: Path) -> Cell:
    from PIL import Image

    from faceproof.media.images import read_image

    try:
        image = Image.fromarray(read_image(path))
    except InputError as error:
        return str(error)
    image.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE))
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=85)
    return Thumbnail(buffer.getvalue())
