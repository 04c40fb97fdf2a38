"""What every detector promises. A new registry line or shipped model folder inherits these."""

import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np
import pytest

from faceproof.detectors import registry
from faceproof.errors import ModelError
from faceproof.examples import CLEAN, TSHIRT
from faceproof.media.images import read_image
from faceproof.pipeline.examining import scenes_of
from faceproof.types import Depth, Family


@pytest.fixture(
    scope="module", params=["morph", "morph-fast", *registry.BUILT_IN, *registry.TRAINED]
)
def detector(request):
    try:
        return registry.load_detector(request.param)
    except ModelError:
        if request.param not in registry.TRAINED:
            raise
        pytest.skip(f"{request.param} is not trained on this machine")


@pytest.fixture(scope="module")
def scene():
    return next(scenes_of(TSHIRT.picture, depth=TSHIRT.depth))


def test_a_finding_names_its_detector_and_survives_json_and_pickle(detector, scene):
    finding = detector.examine(scene, scene.faces[0])
    assert finding.score is not None, finding.status
    assert (finding.detector, finding.model) == (detector.name, detector.model)
    assert finding.family is detector.family and isinstance(finding.family, Family)
    assert finding.mode is detector.mode_for(scene)
    assert json.loads(json.dumps(finding.to_dict(), allow_nan=False))["score"] == finding.score
    assert pickle.loads(pickle.dumps(finding)).score == finding.score
    if finding.overlay is not None:
        values = finding.overlay.values
        assert values.ndim == 2 and 0 <= np.nanmin(values) <= np.nanmax(values) <= 1


def test_threads_get_the_same_scores_and_the_scene_is_left_as_it_was(detector, scene):
    rgb, depth = scene.capture.rgb.copy(), scene.capture.depth.values.copy()
    scores = [detector.examine(scene, face).score for face in scene.faces]
    with ThreadPoolExecutor(4) as pool:
        threaded = list(pool.map(lambda face: detector.examine(scene, face).score, scene.faces * 2))
    assert len(set(scores)) == 2 and threaded == pytest.approx(scores * 2)
    assert np.array_equal(rgb, scene.capture.rgb)
    assert np.array_equal(depth, scene.capture.depth.values, equal_nan=True)


def test_poor_input_gets_a_score_or_a_cause_not_an_exception(detector, scene):
    tiny = next(scenes_of(cv2.resize(read_image(CLEAN.picture), (48, 48))))
    depths = (None, Depth(np.full((720, 1280), np.nan)), Depth(np.ones((3, 3))))
    for poor in [tiny, *(replace(scene, capture=replace(scene.capture, depth=d)) for d in depths)]:
        finding = detector.examine(poor, poor.faces[0])
        assert (finding.score is None) == (finding.status != "ok")
        json.dumps(finding.to_dict(), allow_nan=False)
