"""A user's calls, which mypy checks in CI. `assert_type` fails where a name has become `Any`."""

from pathlib import Path
from typing import assert_type

import faceproof


def calls() -> None:
    assessment = faceproof.check("photo.jpg")
    assert_type(assessment, faceproof.Assessment)
    assert_type(assessment.verdict, faceproof.Verdict)
    assert_type(next(faceproof.check_many("gallery")), faceproof.Assessment)
    assert_type(faceproof.score("manifest.csv", "scores.csv"), Path)
    assert_type(faceproof.eval("scores.csv").results[0].eer, float)
    assert_type(faceproof.metrics.eer([0.1], [0.9]), float)
    assert_type(faceproof.models.list()[0].licence, str)
    assert_type(faceproof.synth.faces("faces"), Path)
    assert_type(faceproof.train("morph", "model"), Path)
    faceproof.chekc("photo.jpg")  # type: ignore[attr-defined]
    faceproof.check("photo.jpg", dept="depth.png")  # type: ignore[call-arg]
