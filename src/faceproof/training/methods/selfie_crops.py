"""The inputs of the selfie model, made in workers that need no torch."""

from dataclasses import dataclass

import cv2
import numpy as np

from faceproof.datasets.manifest import Sample
from faceproof.detectors.selfie import SelfieViews
from faceproof.errors import InputError
from faceproof.media.images import read_image
from faceproof.pipeline.examining import scene_of_sample
from faceproof.synth.selfie_sets.build import BOX_COLUMN
from faceproof.synth.selfie_sets.shots import Cast, draw_selfie
from faceproof.training.cache import Arrays

# Smaller than a webcam's frames, which is quicker to draw and all that the views can show.
FRAME_SIDES_PX = (320, 480)
# How far each edge of a found box strays from the true one, in face heights.
BOX_ERROR = 0.035
OUTLINE_CELLS = 24


@dataclass(frozen=True)
class PrepareSelfie:
    """Cuts about the manifest's `face_box` if it has one, else about the largest face."""

    views: SelfieViews

    def __call__(self, sample: Sample) -> Arrays:
        if stated := sample.get(BOX_COLUMN):
            return self.views.cut(read_image(sample.path), _parsed_box(stated))
        scene = scene_of_sample(sample)
        if not scene.faces:
            raise InputError("no face found")
        return self.views.cut(scene.capture.rgb, scene.faces[0].box)


def _parsed_box(text: str) -> tuple[float, float, float, float]:
    try:
        left, top, right, bottom = map(int, text.split())
    except ValueError:
        left = top = right = bottom = 0
    if left >= right or top >= bottom:
        raise InputError(f"{BOX_COLUMN} must be left, top, right and bottom in pixels: {text!r}")
    return left, top, right, bottom


@dataclass(frozen=True)
class DrawSelfies:
    """A live face and an attack, each with the share of each cell that an instrument covers."""

    cast: Cast
    views: SelfieViews
    seed: int

    def __call__(self, number: int) -> list[Arrays]:
        rng = np.random.default_rng([self.seed, number, 1])
        return [self._sample(rng, attack=attack) for attack in (False, True)]

    def _sample(self, rng: np.random.Generator, *, attack: bool) -> Arrays:
        side = int(rng.integers(*FRAME_SIDES_PX))
        selfie = draw_selfie(rng, self.cast, side, attack=attack, decoys=True)
        box = tuple(rng.normal(selfie.box, BOX_ERROR * (selfie.box[3] - selfie.box[1])))
        covered = self.views.context_window(selfie.instrument, box)[0]
        outline = cv2.resize(covered, (OUTLINE_CELLS,) * 2, interpolation=cv2.INTER_AREA)
        label = np.array(attack, np.float32)
        return self.views.cut(selfie.rgb, box) | {"outline": outline, "label": label}
