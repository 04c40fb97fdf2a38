"""SMDD, FRLL-Morphs and MAD22, as they are distributed."""

import logging
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from faceproof.datasets.manifest import ATTACK, BONAFIDE
from faceproof.errors import InputError
from faceproof.media.images import find_images

log = logging.getLogger(__name__)

Row = dict[str, Any]

SMDD_LICENCE = "CC BY-NC-SA 4.0, for research only"
SMDD_FOLDER = re.compile(r"(?P<kind>os25k_bf|m15k)_(?P<half>[te])")
SMDD_FACE = re.compile(r"img\d+")
# The London set numbers its people with three digits; views 03 and 08 are frontal.
LONDON_PERSON = re.compile(r"(?<!\d)\d{3}(?!\d)")
LONDON_FRONTAL = re.compile(r"\d{3}_0[38]")


def read_smdd(folder: Path) -> list[Row]:
    def describe(path: Path) -> Row | None:
        if not (match := SMDD_FOLDER.fullmatch(path.parent.name)):
            return None
        row = _row(SMDD_FACE.findall(path.stem), "opencv" if match["kind"] == "m15k" else "")
        split = "train" if match["half"] == "t" else "test"
        return row and row | {"split": split, "licence": SMDD_LICENCE}

    return _read(folder, "SMDD", describe, "os25k_bf_t/ or os25k_bf_e/", "m15k_t/ or m15k_e/")


def read_frll_morphs(folder: Path) -> list[Row]:
    def describe(path: Path) -> Row | None:
        return _london_row(path, path.parent.name.partition("morph_")[2])

    bonafide = "173_03.jpg, from the London set's neutral_front and smiling_front"
    return _read(folder, "FRLL-Morphs", describe, bonafide, "morph_opencv/139_144.jpg")


def read_mad22(folder: Path) -> list[Row]:
    def describe(path: Path) -> Row | None:
        return _london_row(path, path.parent.name.lower())

    return _read(folder, "MAD22", describe, "BonaFide/001_03.jpg", "OpenCV/001_08-vs-010_08.jpg")


def _london_row(path: Path, species: str) -> Row | None:
    if LONDON_FRONTAL.fullmatch(path.stem):
        species = ""
    elif not species:
        return None
    row = _row(LONDON_PERSON.findall(path.stem), species)
    return row and row | {"split": "test"}


def _row(people: list[str], species: str) -> Row | None:
    """A morph if there is a `species`, else bona fide; None if `people` do not fit that."""
    if len(people) != (2 if species else 1):
        return None
    return {
        "label": ATTACK if species else BONAFIDE,
        "species": species,
        "subject": people[0],
        "subject2": people[1] if species else "",
    }


def _read(
    folder: Path, name: str, describe: Callable[[Path], Row | None], bonafide: str, attack: str
) -> list[Row]:
    """`bonafide` and `attack` tell the user what was looked for."""
    rows: dict[tuple[str, ...], Row] = {}
    others = []
    for path in find_images(folder):
        if not (row := describe(path)):
            others.append(path)
            continue
        first = rows.setdefault(
            (row["split"], row["species"], path.stem), {"path": path, **row, "dataset": name}
        )
        if first["path"] != path:
            raise InputError(
                f"{first['path']} and {path} are the same sample: give a folder with one copy"
            )
    for label, example in ((BONAFIDE, bonafide), (ATTACK, attack)):
        if not any(row["label"] == label for row in rows.values()):
            raise InputError(f"{folder} has no {label} pictures of {name}, such as {example}")
    if others:
        log.warning("Left out %d other pictures, such as %s", len(others), others[0])
    return list(rows.values())
