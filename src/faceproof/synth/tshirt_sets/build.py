"""`synth tshirts`: simulated RGB-D captures in the shape of the TFPA database.

Ibsen et al., "Attacking Face Recognition with T-shirts", section III.
"""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from itertools import cycle
from pathlib import Path

import numpy as np

from faceproof.datasets.manifest import ATTACK, BONAFIDE
from faceproof.datasets.provenance import SetDescription, sources_of
from faceproof.errors import InputError
from faceproof.jobs import fingerprint
from faceproof.media.images import write_image
from faceproof.synth.sources.generator import GENERATOR_SOURCE
from faceproof.synth.sources.portraits import Portrait
from faceproof.synth.tshirt_sets.casting import (
    PRINTS,
    WEARERS,
    CastMember,
    SourcePerson,
    cast,
    generated_people,
    people_in,
)
from faceproof.synth.tshirt_sets.scene3d import studio
from faceproof.synth.tshirt_sets.scene3d.props import BENT_PHOTO, FLAT_PHOTO, SCREEN
from faceproof.synth.writer import Row, finish_set, open_set, run_stage
from faceproof.types import Box

log = logging.getLogger(__name__)

TSHIRT = "tshirt"
HELD_SPECIES = (FLAT_PHOTO, BENT_PHOTO, SCREEN)
WEARERS_A_PRINT = 2
# Prints, and pairs of wearers, are dealt in this order: half train, a fifth val, the rest test.
SPLITS = ("test", "train", "val", "train", "test", "train", "train", "val", "test", "train")
FEWEST_FOR_SPLITS = 3
WHITE_SHARE = 0.5
# Raised when the rendering changes, so that a resumed set never mixes two kinds of capture.
SCENE_VERSION = 2


@dataclass(frozen=True)
class Sitting:
    """One wearer with one print: every scenario, with the print and without."""

    print_number: int
    target: CastMember
    wearer_number: int
    wearer: CastMember
    split: str


def tshirts(
    output: Path | str,
    *,
    count: int = 100,
    seed: int = 0,
    prints: Path | str | None = None,
    wearers: Path | str | None = None,
    workers: int | None = None,
) -> Path:
    """Write the captures of `count` prints and return the manifest's path.

    Args:
        output: An empty folder, or one that holds a killed run with the same settings.
        count: The number of prints. Each has two wearers and 36 captures.
        seed: The same seed gives the same set.
        prints: A folder of portraits to print. By default they are generated.
        wearers: A folder of near-frontal portraits of the wearers. By default they are generated.
        workers: Processes to render in; by default one a core.

    Example:
        >>> manifest = faceproof.synth.tshirts("tshirts", count=12, prints="people")
    """
    if count < 1 or seed < 0:
        raise InputError("the count must be at least 1, and the seed must not be negative")
    folder = Path(output)
    wearer_count = WEARERS_A_PRINT * max(min(count, FEWEST_FOR_SPLITS), count // 2)
    targets = people_in(Path(prints), seed) if prints else generated_people(PRINTS, count, seed)
    models = (
        people_in(Path(wearers), seed) if wearers else generated_people(WEARERS, wearer_count, seed)
    )
    description = _describe(count, seed, {PRINTS: (prints, targets), WEARERS: (wearers, models)})
    with open_set(folder, description):
        printed = cast(folder, PRINTS, targets, count, seed, workers)
        if len(printed) < count:
            log.warning("Only %d people can be printed, not %d", len(printed), count)
        models = _not_printed(models, targets, printed)
        sittings = plan_sittings(
            printed, cast(folder, WEARERS, models, wearer_count, seed, workers)
        )
        make = partial(_make_sitting, folder, seed, sittings)
        rows = run_stage(folder, "sittings", len(sittings), make, workers)
        return finish_set(folder, description, rows)


def _describe(
    count: int, seed: int, roles: dict[str, tuple[Path | str | None, list[SourcePerson]]]
) -> SetDescription:
    sources = {
        source.name: source
        for given, _ in roles.values()
        for source in (sources_of(Path(given)) if given else [GENERATOR_SOURCE])
    }
    chosen = {
        role: fingerprint([(p.subject, p.source) for p in people]) if given else "generated"
        for role, (given, people) in roles.items()
    }
    return SetDescription(
        title="Simulated T-shirt presentation attacks",
        summary="Colour and depth are rendered, not captured. Bona fide depth comes from a "
        "random anatomy, not from scans of real heads.",
        sources=list(sources.values()),
        settings={"set": "tshirts", "seed": seed, "count": count, "scene": SCENE_VERSION, **chosen},
    )


def _not_printed(
    models: list[SourcePerson], targets: list[SourcePerson], printed: list[CastMember]
) -> list[SourcePerson]:
    """One folder may supply both roles, but nobody has both."""
    names = {target.subject for target in printed}
    taken = {target.source for target in targets if target.subject in names}
    others = [model for model in models if model.source not in taken and model.subject not in names]
    if not others:
        raise InputError("everyone in the wearers' folder is printed: add people or lower --count")
    return others


def plan_sittings(printed: Sequence[CastMember], wearers: Sequence[CastMember]) -> list[Sitting]:
    splits: Sequence[str] = SPLITS
    if len(wearers) < WEARERS_A_PRINT * min(len(printed), FEWEST_FOR_SPLITS):
        log.warning("%d wearers are too few to split, so every row is `test`", len(wearers))
        splits = ("test",)
    pools: dict[str, list[int]] = {}
    for number in range(len(wearers)):
        pools.setdefault(splits[number // WEARERS_A_PRINT % len(splits)], []).append(number)
    turns = {split: cycle(pool) for split, pool in pools.items()}
    sittings = []
    for print_number, (target, split) in enumerate(zip(printed, cycle(splits))):
        for _ in pools[split][:WEARERS_A_PRINT]:
            number = next(turns[split])
            sittings.append(Sitting(print_number, target, number, wearers[number], split))
    return sittings


def _make_sitting(folder: Path, seed: int, sittings: Sequence[Sitting], index: int) -> list[Row]:
    sitting = sittings[index]
    target = Portrait.load(folder / sitting.target.path)
    # A wearer keeps one body, and a print one shirt, through the set.
    body_rng = np.random.default_rng([seed, 1, sitting.wearer_number])
    person = studio.Person.of(Portrait.load(folder / sitting.wearer.path), body_rng)
    shirt_rng = np.random.default_rng([seed, 2, sitting.print_number])
    white, *coloured = studio.CLOTHS
    cloth = white if shirt_rng.random() < WHITE_SHARE else str(shirt_rng.choice(coloured))
    shirt = studio.random_outfit(cloth, shirt_rng, target)
    rng = np.random.default_rng([seed, 3, index])

    def capture(species: str, scenario: str) -> Row:
        outfit = shirt if species == TSHIRT else studio.random_outfit(cloth, rng)
        held = species if species in HELD_SPECIES else None
        shot = studio.shoot(person, outfit, scenario, rng, target if species else None, held)
        stem = f"captures/{index:05}/{species or BONAFIDE}_{scenario}"
        write_image(folder / f"{stem}.jpg", shot.rgb, quality=93)
        write_image(folder / f"{stem}_depth.png", shot.depth, compress_level=1)
        attack = {
            "target": sitting.target.subject,
            "target_image": sitting.target.path,
            "print_background": "kept" if target.rgba[..., 3].all() else "removed",
        }
        return {
            "path": f"{stem}.jpg",
            "label": ATTACK if species else BONAFIDE,
            "species": species,
            "depth": f"{stem}_depth.png",
            "subject": sitting.wearer.subject,
            "scenario": scenario,
            "split": sitting.split,
            **asdict(studio.CAMERA),
            "real_box": _box_text(shot.real_box),
            "print_box": _box_text(shot.print_box),
            "cloth": cloth,
            **(attack if species else dict.fromkeys(attack, "")),
        }

    holds = (studio.HELD_OVER_FACE, studio.HELD_AT_CHEST)
    return [
        *(capture(TSHIRT, scenario) for scenario in studio.SCENARIOS),
        # With the face covered and nothing printed, there would be no face to judge.
        *(capture("", scenario) for scenario in studio.SCENARIOS if scenario != studio.COVERED),
        *(capture(species, holds[(index + n) % 2]) for n, species in enumerate(HELD_SPECIES)),
    ]


def _box_text(box: Box | None) -> str:
    return " ".join(str(round(edge)) for edge in box or ())
