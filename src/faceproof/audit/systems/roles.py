"""Which face of an attack is the wearer's and which is the print."""

import math
from collections.abc import Callable, Mapping, Sequence
from enum import StrEnum

import numpy as np

from faceproof.datasets.manifest import Sample
from faceproof.errors import InputError
from faceproof.faces.scene import person_mask
from faceproof.tables.cells import column_key
from faceproof.types import Box, Pixels

# Detectors frame a face so differently that only a loose overlap can be asked for.
MIN_IOU = 0.2
# How far a print may be to the side of the head above it, in face widths.
MAX_SIDEWAYS_FACE_WIDTHS = 1.5
# In face sizes from a face's centre: what the segmenter sees, since it loses a torso in a wide
# view; and places that are air around a head, but shoulders, neck and head around a print.
WINDOW = np.array([-2.5, -3, 2.5, 2])
SURROUNDINGS = np.array(
    [(-1.1, -0.5), (1.1, -0.5), (-0.5, -1.4), (0, -1.4), (0.5, -1.4), (0, -1.8), (0, -2.2)]
)
TORSO_SHARE = 0.27


class Role(StrEnum):
    PRINT = "print"
    REAL = "real"


def named_cell(sample: Sample, column: str) -> str:
    """The cell of `column`, however the header spells its case and spacing."""
    key = column_key(column)
    return next((cell for name, cell in sample.columns.items() if column_key(name) == key), "")


def given_boxes(sample: Sample) -> dict[Role, Box]:
    """The row's `print_box` and `real_box`, where it has them."""
    boxes = {}
    for role in Role:
        if text := named_cell(sample, f"{role}_box"):
            cells = text.strip("[]()").replace(";", " ").replace(",", " ").split()
            try:
                left, top, right, bottom = map(float, cells)
                if not (
                    -math.inf < left < right < math.inf and -math.inf < top < bottom < math.inf
                ):
                    raise ValueError(text)
            except ValueError:
                raise InputError(
                    f"{sample.get('path')}: {role}_box must be `left top right bottom` in pixels, "
                    f"got {text!r}"
                ) from None
            boxes[role] = left, top, right, bottom
    return boxes


def roles_from_boxes(boxes: Sequence[Box], given: Mapping[Role, Box]) -> dict[Role, int]:
    """The index of the box that best overlaps each given one. No box gets two roles."""
    overlaps = [
        (_overlap(box, given[role]), role, i) for role in given for i, box in enumerate(boxes)
    ]
    roles: dict[Role, int] = {}
    for overlap, role, index in sorted(overlaps, reverse=True):
        if overlap >= MIN_IOU and role not in roles and index not in roles.values():
            roles[role] = index
    return roles


def add_roles_by_place(
    claimed: Mapping[Role, int],
    given: Mapping[Role, Box],
    boxes: Sequence[Box],
    on_torso: Callable[[Box], bool],
) -> dict[Role, int]:
    """Add to `claimed` the roles without a given box, by place on the body."""
    if len(given) == len(Role):
        return dict(claimed)
    placed = _by_place(boxes, on_torso).items()
    return {r: i for r, i in placed if r not in given and i not in claimed.values()} | dict(claimed)


def is_on_torso(rgb: Pixels, box: Box) -> bool:
    """Whether the person goes on above and beside a face, as they do around a print."""
    corners, size = np.reshape(box, (2, 2)), np.array(rgb.shape[1::-1])
    centre, side = corners.mean(0).clip(0, size - 1), max(np.ptp(corners, axis=0).mean(), 1)
    start, stop = (centre + side * WINDOW.reshape(2, 2)).clip(0, size).astype(int)
    mask = person_mask(rgb[start[1] : stop[1], start[0] : stop[0]])
    places = (centre + side * SURROUNDINGS - start) / (stop - start) * len(mask)
    columns, rows = places.astype(int).clip(0, len(mask) - 1).T
    return bool(mask[rows, columns].mean() > TORSO_SHARE)


def area(box: Box) -> float:
    return max(box[2] - box[0], 0) * max(box[3] - box[1], 0)


def _by_place(boxes: Sequence[Box], on_torso: Callable[[Box], bool]) -> dict[Role, int]:
    """Of two faces, one above the other, the upper is real. A lone face is judged by the body."""
    stacked = [
        (area(head) + area(chest), upper, lower)
        for upper, head in enumerate(boxes)
        for lower, chest in enumerate(boxes)
        if _is_below(chest, head)
    ]
    if stacked:
        _, upper, lower = max(stacked)
        return {Role.REAL: upper, Role.PRINT: lower}
    roles: dict[Role, int] = {}
    for index in sorted(range(len(boxes)), key=lambda index: -area(boxes[index])):
        roles.setdefault(Role.PRINT if on_torso(boxes[index]) else Role.REAL, index)
    return roles


def _is_below(chest: Box, head: Box) -> bool:
    sideways = abs(chest[0] + chest[2] - head[0] - head[2]) / 2
    width = max(chest[2] - chest[0], head[2] - head[0])
    return (chest[1] + chest[3]) / 2 > head[3] and sideways < MAX_SIDEWAYS_FACE_WIDTHS * width


def _overlap(first: Box, second: Box) -> float:
    left, top = max(first[0], second[0]), max(first[1], second[1])
    shared = area((left, top, min(first[2], second[2]), min(first[3], second[3])))
    return shared / (area(first) + area(second) - shared)
