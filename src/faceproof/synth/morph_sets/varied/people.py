"""Which of a site's photos show one person, so that none is split up or morphed with itself."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from faceproof.errors import ModelError
from faceproof.faces.matching.dlib_resnet import dlib_resnet
from faceproof.media.images import read_image
from faceproof.synth.morph_sets.varied.bank import load_source
from faceproof.synth.writer import Row

log = logging.getLogger(__name__)

# Well under the matcher's own limit, at which a large folder's strangers would join up.
REPEAT_DISTANCE = 0.42


def with_repeats_joined(output: Path, rows: Sequence[Row]) -> list[Row]:
    """`rows`, in which all photos of a person have the `subject` and `family` of their first."""
    from scipy.cluster.hierarchy import fclusterdata  # of the `train` extra

    try:
        matcher = dlib_resnet()
    except ModelError as error:
        log.warning("Each photo is taken to show another person, since %s", error)
        return list(rows)
    if len(rows) < 2:
        return list(rows)
    sources = (load_source(Path(row["picture"]), output / row["note"]) for row in rows)
    descriptors = np.array([matcher.embed(read_image(s.picture), s.face) for s in sources])
    people = fclusterdata(descriptors, REPEAT_DISTANCE, "distance", method="average")
    names: dict[int, str] = {}
    return [
        {**row, **dict.fromkeys(("subject", "family"), names.setdefault(person, row["subject"]))}
        for row, person in zip(rows, people, strict=True)
    ]
