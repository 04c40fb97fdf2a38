"""Which face goes where: the splits, the bona fide faces and the pairs to morph."""

from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from faceproof.errors import InputError
from faceproof.types import Floats

KEEP_ONE_IN = 5
# One morph source in five is a key face, and each key face has five partners.
KEY_ONE_IN, PARTNERS = 5, 5
VALIDATION_SHARE = 0.1
# A split needs two bona fide faces and a pair; twelve faces give its key all five partners.
SMALLEST_SPLIT, FULL_SPLIT = 4, 2 * (1 + PARTNERS)
FEWEST_FACES = 2 * KEEP_ONE_IN * 2 * SMALLEST_SPLIT
# A split that the artefact filter leaves fewer morphs than this tries so many pairs more.
FEWEST_MORPHS, SPARE_PAIRS = 10, 30
BONAFIDE_ROLE, KEY_ROLE, PARTNER_ROLE = "bonafide", "key", "partner"


@dataclass(frozen=True, slots=True)
class Pick:
    face: int
    split: str
    role: str


@dataclass(frozen=True, slots=True)
class Pair:
    key: int
    partner: int
    split: str
    warp: float


@dataclass
class Plan:
    picks: list[Pick] = field(default_factory=list)
    pairs: list[Pair] = field(default_factory=list)


def require_enough(faces: int, of_what: str = "faces") -> None:
    if faces < FEWEST_FACES:
        raise InputError(
            f"too few {of_what}: {faces}. The protocol keeps the best fifth and needs at least "
            f"{FEWEST_FACES}"
        )


def make_plan(quality: Floats, seed: int) -> Plan:
    """`quality` has a value for each face, and NaN for one that cannot be used."""
    usable = np.flatnonzero(~np.isnan(quality))
    require_enough(len(usable), f"usable faces among the {len(quality)}")
    random = np.random.default_rng(seed)
    training, test = (
        random.permutation(
            half[np.argsort(-quality[half], kind="stable")[: len(half) // KEEP_ONE_IN]]
        )
        for half in np.array_split(random.permutation(usable), 2)
    )
    spare = min(FULL_SPLIT, len(training) - FULL_SPLIT)
    held = max(round(VALIDATION_SHARE * len(training)), spare, SMALLEST_SPLIT)
    plan = Plan()
    for split, faces in (("train", training[held:]), ("val", training[:held]), ("test", test)):
        bonafide, sources = np.array_split(faces, 2)
        keys, partners = np.split(sources, [max(1, len(sources) // KEY_ONE_IN)])
        for role, group in ((BONAFIDE_ROLE, bonafide), (KEY_ROLE, keys), (PARTNER_ROLE, partners)):
            plan.picks += [Pick(face, split, role) for face in sorted(group.tolist())]
        for key in sorted(keys.tolist()):
            drawn = random.choice(partners, min(PARTNERS, len(partners)), replace=False)
            plan.pairs += [
                Pair(key, other, split, round(random.random(), 4)) for other in drawn.tolist()
            ]
    return plan


def spare_pairs(plan: Plan, split: str, seed: int) -> list[Pair]:
    """Pairs of `split`'s morph sources that `plan` has not tried."""
    random = np.random.default_rng(seed)
    sources = [p.face for p in plan.picks if p.split == split and p.role != BONAFIDE_ROLE]
    tried = {frozenset((pair.key, pair.partner)) for pair in plan.pairs}
    drawn = random.permutation(sources)[:SPARE_PAIRS].tolist()
    untried = [faces for faces in combinations(drawn, 2) if frozenset(faces) not in tried]
    return [
        Pair(first, second, split, round(random.random(), 4))
        for first, second in random.permutation(untried)[:SPARE_PAIRS].tolist()
    ]
