"""The groups that `audit matching --by` breaks its rates down by."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence

from faceproof.audit.systems.acquisition import PictureRequests
from faceproof.audit.systems.roles import named_cell
from faceproof.errors import InputError

MAX_GROUPS = 1000

log = logging.getLogger(__name__)


def group_pictures(
    requests: PictureRequests, targets: Mapping[int, str], columns: Sequence[str]
) -> dict[str, dict[int, str]]:
    """By column, the group of each picture that has one. `targets` are the attacks' people."""
    people = {**requests.subjects, **targets}
    groups = {column: _groups(requests, people, column) for column in columns}
    for column, grouped in groups.items():
        if left_out := len(people) - len(grouped):
            log.warning(
                "%d of %d pictures have no %r, and so no group.", left_out, len(people), column
            )
    return groups


def _groups(requests: PictureRequests, people: Mapping[int, str], column: str) -> dict[int, str]:
    spellings: dict[str, str] = {}
    groups = {
        number: spellings.setdefault(cell.casefold(), cell)
        for number in people
        if (cell := named_cell(requests.all[number].sample, column))
    }
    if not 0 < len(spellings) <= MAX_GROUPS:
        raise InputError(
            f"--by needs a column with 1 to {MAX_GROUPS:,} values, but {column!r} has "
            f"{len(spellings):,}"
        )
    own: defaultdict[str, set[str]] = defaultdict(set)
    for number in groups.keys() & requests.subjects.keys():
        own[people[number]].add(groups[number])
    # A column that never varies within a person describes people, so it also holds for their
    # other photos and for the attacks on them.
    if any(len(values) > 1 for values in own.values()):
        return groups
    return {number: min(own[who]) for number, who in people.items() if own[who]} | groups
