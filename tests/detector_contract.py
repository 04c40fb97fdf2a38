"""What every detector promises."""

import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np
import pytest

from faceproof.examples import CLEAN, TSHIRT
from faceproof.media.images import read_image
from faceproof.types import Depth, Family, Mode
from tests.scenes import first_scene

# These have no weights until they are trained: test_training.py and test_tshirt_study.py do that.
MORPH_PAPER = ("inception", "mixfacenet", "pw-mad")
TSHIRT_PAPER = ("anomaly", "cmfl", "dv-ad-fusion", "vit")


class DetectorContract:
    """Subclass it with a `detector` fixture, beside the tests that train that detector."""

    @pytest.fixture
    def scene(self):
        return first_scene(TSHIRT.picture, depth=TSHIRT.depth)

    def test_a_finding_names_its_detector_and_survives_json_and_pickle(self, detector, scene):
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

    def test_threads_get_the_same_scores_and_the_scene_is_left_as_it_was(self, detector, scene):
        rgb, depth = scene.capture.rgb.copy(), scene.capture.depth.values.copy()
        scores = [detector.examine(scene, face).score for face in scene.faces]
        with ThreadPoolExecutor(4) as pool:
            threaded = list(
                pool.map(lambda face: detector.examine(scene, face).score, scene.faces * 2)
            )
        assert len(set(scores)) == 2 and threaded == pytest.approx(scores * 2)
        assert np.array_equal(rgb, scene.capture.rgb)
        assert np.array_equal(depth, scene.capture.depth.values, equal_nan=True)

    def test_a_tiny_face_is_scored_unless_depth_is_needed(self, detector):
        tiny = first_scene(cv2.resize(read_image(CLEAN.picture), (48, 48)))
        finding = detector.examine(tiny, tiny.faces[0])
        if finding.mode is Mode.DEPTH:
            assert finding.score is None and "depth" in finding.status
        else:
            assert finding.score is not None, finding.status
        json.dumps(finding.to_dict(), allow_nan=False)

    def test_depth_full_of_holes_gives_no_score_that_could_clear(self, detector, scene):
        holes = Depth(np.full_like(scene.capture.depth.values, np.nan))
        poor = replace(scene, capture=replace(scene.capture, depth=holes))
        finding = detector.examine(poor, poor.faces[0])
        json.dumps(finding.to_dict(), allow_nan=False)
        if detector.mode_for(scene) is Mode.COLOUR:
            assert finding.score == pytest.approx(detector.examine(scene, scene.faces[0]).score)
        else:
            assert finding.score is None or finding.limitation or finding.mode is Mode.COLOUR

    def test_depth_of_another_size_gives_a_finding(self, detector, scene):
        poor = replace(scene, capture=replace(scene.capture, depth=Depth(np.ones((3, 3)))))
        finding = detector.examine(poor, poor.faces[0])
        assert finding.detector == detector.name
        json.dumps(finding.to_dict(), allow_nan=False)
