"""The inputs of the default morph detector, made in workers that need no torch."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from faceproof.datasets.manifest import ATTACK, Sample
from faceproof.detectors.morph.views import View
from faceproof.errors import InputError
from faceproof.pipeline.examining import scene_of_sample
from faceproof.synth.morph_sets.varied.samples import SampleMaker
from faceproof.training.cache import Arrays
from faceproof.types import Face, Pixels

# Species that begin with these words leave the head's outline as it was.
GHOSTLESS = ("spliced", "latent")
# How far a found mesh's size and place stray from the true ones, in face heights.
MESH_ERROR = 0.015


@dataclass(frozen=True)
class PrepareViews:
    wide: View
    close: View

    def __call__(self, sample: Sample) -> Arrays:
        scene = scene_of_sample(sample)
        if not scene.faces:
            raise InputError("no face found")
        return self.of(scene.capture.rgb, scene.faces[0], sample.is_attack, sample.columns)

    def of(self, rgb: Pixels, face: Face, is_attack: bool, row: Mapping[str, str]) -> Arrays:
        species = row.get("species", "")
        ghosted = is_attack and not species.startswith(GHOSTLESS) and row.get("head") != "covered"
        return {
            "wide": self.wide.cut(rgb, face),
            "close": self.close.cut(rgb, face),
            "ghosted": np.array(ghosted, np.float32),
            "species": np.array(zlib.crc32(species.encode()) % 2**16, np.float32),
        }


@dataclass(frozen=True)
class DrawViews:
    """The four pictures of a sitting. Their meshes are known, so no face is looked for."""

    maker: SampleMaker
    prepare: PrepareViews

    def __call__(self, number: int) -> list[Arrays]:
        rng, samples = np.random.default_rng(number), []
        for picture in self.maker.sitting("train", number):
            shot, is_attack = picture.photo.opened(), picture.row["label"] == ATTACK
            mesh, (zoom, *shift) = shot.face.mesh, rng.normal(0, MESH_ERROR, 3)
            found = Face(mesh + zoom * (mesh - mesh.mean(0)) + shot.face.height * np.r_[shift, 0])
            arrays = self.prepare.of(shot.rgb, found, is_attack, picture.row)
            samples.append(arrays | {"label": np.array(is_attack, np.float32)})
        return samples
