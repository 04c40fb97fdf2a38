"""Where each tool's score file keeps its columns, and which way its scores point."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from itertools import chain

from faceproof.datasets.labels import ATTACK, BONAFIDE, LABELS
from faceproof.datasets.manifest import PATH_NAMES
from faceproof.errors import InputError
from faceproof.tables.read import TextTable


class Format(StrEnum):
    TABLE = "table"
    SMDD = "smdd"
    BOB_MEASURE = "bob-measure"
    BOB_PAD = "bob-pad"
    BOB_BIO = "bob-bio"


class HighIs(StrEnum):
    ATTACK = "attack"
    BONAFIDE = "bonafide"


@dataclass(frozen=True)
class Layout:
    """`columns` maps our names to positions. Without `label`, the two subjects give the class."""

    format: Format
    width: int
    columns: Mapping[str, int]
    labels: Mapping[str, str] = field(default_factory=dict)


# Our name for a column, then the names that it has in files.
NAMES = {
    "score": ("score", "prediction_score", "scores"),
    "label": ("label", "is_bonafide", "is_attack", "labels"),
    "species": ("species", "attack_type", "probe_attack_type"),
    "subject": ("subject", "bio_ref_subject_id", "claimed_id", "subject_id"),
    "subject2": ("subject2", "probe_subject_id"),
    "path": (*PATH_NAMES, "test_label", "probe_key"),
    **{name: (name,) for name in ("detector", "model", "mode", "status", "code", "split")},
}
KNOWN_COLUMNS = tuple(chain.from_iterable(NAMES.values()))
# A header that has all of a format's columns is in that format.
SIGNATURES = {
    Format.BOB_BIO: ("bio_ref_subject_id", "probe_subject_id"),
    Format.BOB_PAD: ("claimed_id", "is_bonafide"),
    Format.SMDD: ("image_path", "label", "prediction_score"),
}
YES, NO = ("true", "yes", "1"), ("false", "no", "0")
TRUE_IS_BONAFIDE = dict.fromkeys(YES, BONAFIDE) | dict.fromkeys(NO, ATTACK)
TRUE_IS_ATTACK = dict.fromkeys(YES, ATTACK) | dict.fromkeys(NO, BONAFIDE)
NUMBER_START = re.compile(r"[+-]?([.,]?\d|nan$|inf$)", re.IGNORECASE)


def find_layout(
    table: TextTable, given: Format | None, label_column: str | None, score_column: str | None
) -> tuple[TextTable, Layout]:
    """Tell the format from the columns, never from the scores."""
    if not table.header:
        return _bare_layout(table, given)
    found = given or next(
        (name for name, needs in SIGNATURES.items() if None not in map(table.find, needs)),
        Format.TABLE,
    )
    names = dict(NAMES)
    for name, chosen in (("label", label_column), ("score", score_column)):
        names[name] = (chosen,) if chosen else names[name]
    if found is Format.BOB_BIO and not label_column:
        del names["label"]
        for name in SIGNATURES[found]:
            table.require(name)
    else:
        table.require(*names["label"], hint=" (--label-column names another)")
    table.require(*names["score"], hint=" (--score-column names another)")
    columns = {n: index for n, known in names.items() if (index := table.find(*known)) is not None}
    labels = dict(LABELS)
    if found is Format.SMDD or columns.get("label", -1) == table.find("is_bonafide"):
        labels |= TRUE_IS_BONAFIDE
    elif columns.get("label", -1) == table.find("is_attack"):
        labels |= TRUE_IS_ATTACK
    return table, Layout(found, len(table.header), columns, labels)


def _bare_layout(table: TextTable, given: Format | None) -> tuple[TextTable, Layout]:
    first = next(table.rows, (0, [""]))
    table, width = replace(table, rows=chain([first], table.rows)), len(first[1])
    if NUMBER_START.match(first[1][-1]):
        if width == 2 and given in (None, Format.BOB_MEASURE):
            signs = {"1": BONAFIDE, "-1": ATTACK}
            return table, Layout(Format.BOB_MEASURE, width, {"label": 0, "score": 1}, signs)
        if width in (4, 5) and given in (None, Format.BOB_BIO, Format.BOB_PAD):
            columns = {"subject": 0, "subject2": width - 3, "path": width - 2, "score": width - 1}
            return table, Layout(given or Format.BOB_BIO, width, columns)
        if width == 1:
            raise InputError(
                f"{table.path} has no labels; give pyeer's files as --genuine and --impostor"
            )
    raise InputError(
        f"{table.path} has no header with the columns 'label' and 'score' (--label-column and "
        f"--score-column name others), and is not one of bob's files of 2, 4 or 5 columns"
    )
