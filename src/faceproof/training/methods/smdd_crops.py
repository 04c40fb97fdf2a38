"""The morph paper's crops of training samples. Workers import this, so it needs no torch."""

from dataclasses import dataclass

from faceproof.datasets.manifest import Sample
from faceproof.detectors.papers.smdd import PaperCrop
from faceproof.media.images import read_image
from faceproof.training.cache import Arrays


@dataclass(frozen=True)
class PrepareCrop:
    crop: PaperCrop

    def __call__(self, sample: Sample) -> Arrays:
        return {"pixels": self.crop(read_image(sample.path))}
