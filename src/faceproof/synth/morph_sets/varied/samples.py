"""One sample of a varied set: whom it shows, what is done to them, and at what size."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from faceproof.datasets.manifest import ATTACK, BONAFIDE
from faceproof.synth.morph_sets.varied import attacks
from faceproof.synth.morph_sets.varied.bank import Source, load_pool, load_source
from faceproof.synth.morph_sets.varied.nuisance import finish
from faceproof.synth.morph_sets.varied.studio import FRAME, Portrait, Studio, frame
from faceproof.synth.writer import Row

GENERATED, LATENT = "generated", "latent"
LATENT_SHARE = 0.02
# One family in this many validates if no folder is held out, and as many pairs of samples do.
VALIDATION_EVERY = 10
MAX_VALIDATION_SAMPLES = 1600
# The least, the likeliest and the greatest, in pixels.
FACE_HEIGHTS = (140, 390, 420)
MAX_WORKING_SIZE = 768


@dataclass(frozen=True)
class PoolFile:
    path: Path
    version: int
    origin: str
    size: int


@dataclass(frozen=True)
class SampleMaker:
    """Even indices are bona fide and odd ones morphs. Both draw a pair, so sizes tell nothing."""

    output: Path
    seed: int
    pools: dict[str, list[PoolFile]]
    latent: list[Row]

    def __call__(self, index: int) -> list[Row]:
        rng = np.random.default_rng([self.seed, index, 3])
        early = index < MAX_VALIDATION_SAMPLES * VALIDATION_EVERY
        split = "val" if early and index // 2 % VALIDATION_EVERY == 0 else "train"
        # The square root keeps a small folder from being either drowned or learnt by heart.
        shares = np.sqrt([pool.size for pool in self.pools[split]])
        chosen = self.pools[split][rng.choice(len(shares), p=shares / shares.sum())]
        pool = load_pool(chosen.path, chosen.version)
        pair = pool.pair(rng)
        first, second = (pool.source(number) for number in pair)
        subject, subject2 = (str(pool.subjects[number]) for number in pair)
        may_be_latent = self.latent and chosen.origin == GENERATED and split == "train"
        method: attacks.Attack
        if index % 2 == 0:
            species, subject2, method = "", "", attacks.bonafide
        elif may_be_latent and rng.random() < LATENT_SHARE:
            drawn = self.latent[rng.integers(len(self.latent))]
            first = load_source(self.output / drawn["picture"], self.output / drawn["note"])
            subject, subject2 = drawn["subject"], drawn["subject2"]
            species, method = LATENT, attacks.bonafide
        else:
            kinds = attacks.TRAINING if split == "train" else attacks.VALIDATION
            species = str(rng.choice(list(kinds), p=[share for share, _ in kinds.values()]))
            method = kinds[species][1]
        stem = self.output / "pictures" / f"{index:07}"
        path, degradation = _render(rng, first, second, method, stem)
        row = {
            "path": path.relative_to(self.output).as_posix(),
            "label": ATTACK if species else BONAFIDE,
            "species": species,
            "subject": subject,
            "subject2": subject2,
            "split": split,
            "origin": chosen.origin,
            "degradation": degradation,
        }
        return [row]


def _render(
    rng: Generator, first: Source, second: Source, method: attacks.Attack, stem: Path
) -> tuple[Path, str]:
    sharpest = FRAME * min(first.face.height, second.face.height) * 1.1
    size = int(min(FRAME * rng.triangular(*FACE_HEIGHTS), sharpest))
    # Attackers often morph large pictures and shrink the result, which hides the resampling.
    working = int(max(size, min(size * rng.uniform(0.85, 1.6), sharpest, MAX_WORKING_SIZE)))
    studio = Studio.draw(rng)
    host = studio.shoot(rng, first, working)
    if method is attacks.bonafide:
        guest = Portrait(host.rgb, frame(rng, second.face, working)[1])
    else:
        other = studio if rng.random() < 0.75 else Studio.draw(rng)
        guest = other.shoot(rng, second, working)
        guest = _match_skin(guest, host) if rng.random() < 0.6 else guest
    return finish(rng, method(rng, host, guest).rgb, size, stem)


def _match_skin(portrait: Portrait, target: Portrait) -> Portrait:
    """Bend each channel's gamma toward the target's skin. White and black stay where they are."""
    levels = np.clip([target.skin_colour, portrait.skin_colour], 20, 240) / 255
    gamma = np.clip(np.log(levels[0]) / np.log(levels[1]), 0.6, 1.6)
    table = (255 * np.linspace(0, 1, 256)[:, None] ** gamma + 0.5).astype(np.uint8)
    return Portrait(cv2.LUT(portrait.rgb, table[None]), portrait.points)
