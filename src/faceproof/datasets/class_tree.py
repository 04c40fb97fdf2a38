"""A folder for each class, in any nesting with folders for splits and species."""

import logging
import re
from pathlib import Path
from typing import Any

from faceproof.datasets.labels import ATTACK, BONAFIDE, LABELS, SPLITS
from faceproof.errors import InputError
from faceproof.media.images import find_images

log = logging.getLogger(__name__)

CLASS_WORDS = {word: label for word, label in LABELS.items() if label in (BONAFIDE, ATTACK)}
NEGATIONS = {"no", "non", "not", "un"}


def read_class_tree(folder: Path) -> list[dict[str, Any]]:
    """If no folder is named for attacks, every folder that is not bona fide is a species."""
    rows = [_row(folder, path) for path in find_images(folder)]
    if not any(row["label"] == BONAFIDE for row in rows):
        raise InputError(f"{folder} has no pictures in a folder named bonafide, genuine or real")
    if not any(row["label"] == ATTACK for row in rows):
        rows = [row | {"label": ATTACK} if row["species"] else row for row in rows]
    if unknown := [row["path"] for row in rows if not row["label"]]:
        log.warning("Left out %d pictures of no class, such as %s", len(unknown), unknown[0])
    return [row for row in rows if row["label"]]


def _row(folder: Path, path: Path) -> dict[str, Any]:
    folders = " ".join(path.relative_to(folder).parts[:-1]).lower()
    words = re.findall(r"[^\W_]+", re.sub(r"bona[\W_]fide", BONAFIDE, folders))
    split, words = _take(SPLITS, words, path)
    label, words = _take(CLASS_WORDS, words, path)
    # `non-morphed` must not pass for `morphed`.
    if label and NEGATIONS.intersection(words):
        raise InputError(f"{path}: name its folder by what it holds, such as bonafide")
    species = "" if label == BONAFIDE else "-".join(words)
    return {
        "path": path,
        "label": label,
        "species": species,
        "split": split,
        "dataset": folder.name,
    }


def _take(meanings: dict[str, str], words: list[str], path: Path) -> tuple[str, list[str]]:
    """The one meaning that `words` or their singulars have, if any, and the other words."""
    meant = {word: meanings.get(word.removesuffix("s"), "") for word in words}
    found = sorted(set(meant.values()) - {""})
    if len(found) > 1:
        raise InputError(f"{path}: its folders say both {' and '.join(found)}")
    return "".join(found), [word for word in words if not meant[word]]
