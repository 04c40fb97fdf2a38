"""Every bona fide picture against every other, and the thresholds that follow."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from faceproof import metrics
from faceproof.audit.systems.acquisition import AuditedMatcher
from faceproof.errors import InputError
from faceproof.evaluation.criteria import parse_rate
from faceproof.jobs import ordered_map
from faceproof.metrics.rates import RULE_OF_THREE
from faceproof.types import Floats

# By column, then by request number.
Groups = Mapping[str, Mapping[int, str]]

# 450 million comparisons, whose scores take 3.6 GB.
MAX_PICTURES = 30_000
BLOCK_CELLS = 2_000_000
MAX_BLOCK_ROWS = 200


@dataclass(frozen=True, eq=False)
class BonaFideScores:
    """`mated` has the similarity of each row of `mated_pairs`, which are request numbers.

    `impostors` holds the non-mated similarities as `metrics` takes them: negated and sorted.
    A comparison is a match if its similarity is strictly over the threshold.
    """

    mated: Floats
    mated_pairs: NDArray[np.int32]
    impostors: metrics.Scores
    # By column and group: the non-mated pairs whose two pictures are both in the group.
    group_impostors: Mapping[tuple[str, str], metrics.Scores] = field(default_factory=dict)

    def within(self, column: str, group: str, members: Sequence[int]) -> "BonaFideScores":
        """The pairs that lie within one group, whose pictures are `members`."""
        inside = np.isin(self.mated_pairs, members).all(axis=1)
        impostors = self.group_impostors.get((column, group), np.empty(0))
        return BonaFideScores(self.mated[inside], self.mated_pairs[inside], impostors)

    def shortfall(self, fmr: float) -> str | None:
        """Why no threshold can be set for `fmr`, if none can."""
        if metrics.supports(self.impostors.size, fmr):
            return None
        return (
            f"{self.impostors.size:,} non-mated pairs are too few for an FMR of {100 * fmr:g}%, "
            f"which needs {math.ceil(round(RULE_OF_THREE / fmr, 6)):,}"
        )

    def threshold(self, fmr: float) -> float:
        return -metrics.threshold_at_apcer(self.impostors, fmr)

    def fmr(self, threshold: float) -> float | None:
        return metrics.apcer(self.impostors, -threshold) if self.impostors.size else None

    def fnmr(self, threshold: float) -> float | None:
        return metrics.bpcer(-self.mated, -threshold) if self.mated.size else None


def parse_fmr(rate: str | float) -> float:
    if not (fraction := parse_rate(rate)):
        raise InputError("no number of comparisons can show an FMR of 0; ask for a small rate")
    return fraction


def require_within_limit(subjects: Mapping[int, str]) -> None:
    if len(subjects) > MAX_PICTURES:
        raise InputError(
            f"{len(subjects):,} bona fide pictures are over the limit of {MAX_PICTURES:,}; "
            "a sample of them sets the same thresholds"
        )


def compare_bonafide(
    system: AuditedMatcher, subjects: Mapping[int, str], groups: Groups | None = None
) -> BonaFideScores:
    """Each pair once, a block at a time, so that only the scores themselves fill memory."""
    numbers = np.array([n for n in subjects if n in system.templates], np.int32)
    templates = [system.templates[n] for n in numbers]
    people = np.unique([subjects[n] for n in numbers], return_inverse=True)[1]
    count = len(numbers)
    impostors, filled = np.empty(count * (count - 1) // 2), 0
    mated, pairs = [np.empty(0)], [np.empty((0, 2), np.int32)]
    labels = {c: np.array([of.get(n, "") for n in numbers]) for c, of in (groups or {}).items()}
    within: defaultdict[tuple[str, str], list[metrics.Scores]] = defaultdict(list)
    rows = min(MAX_BLOCK_ROWS, BLOCK_CELLS // max(count, 1))

    def compare_block(start: int) -> metrics.Scores:
        wanted = ~np.tri(min(rows, count - start), count - start, dtype=bool)
        result = system.matcher.compare(templates[start : start + rows], templates[start:], wanted)
        system.failures.update(result.failures)
        return np.where(wanted, result.similarity, np.nan)

    starts = range(0, count, rows)
    blocks = ordered_map(compare_block, starts, total=len(starts), description="compare", workers=1)
    for start, block in zip(starts, blocks, strict=True):
        same = people[start : start + rows, None] == people[start:]
        scored = ~np.isnan(block)
        mated.append(block[same & scored])
        pairs.append(numbers[start + np.argwhere(same & scored)])
        non_mated = ~same & scored
        others = block[non_mated]
        impostors[filled : filled + others.size] = -others
        filled += others.size
        for column, label in labels.items():
            for group in set(label[start : start + rows].tolist()) - {""}:
                inside = np.ix_(label[start : start + rows] == group, label[start:] == group)
                within[column, group].append(-block[inside][non_mated[inside]])
    impostors = impostors[:filled]
    impostors.sort()
    grouped = {key: np.concatenate(within.pop(key)) for key in list(within)}
    return BonaFideScores(np.concatenate(mated), np.concatenate(pairs), impostors, grouped)
