import csv

import numpy as np
import onnx
import pytest
from onnx import helper

import faceproof
from faceproof.detectors.registry import load_detector
from faceproof.examples import CLEAN, MORPH
from faceproof.media.images import read_image

REDNESS = """
THRESHOLD, CROP, SIZE = {threshold}, 1.2, 32

def score(rgb):
    return rgb[..., 0].mean() / 255
"""


def redness(rgb):
    return rgb[..., 0].mean() / 255


def channel_means(path, shape):
    """A network whose three outputs are the means of its input's channels."""
    axes = [2, 3] if shape[1] == 3 else [1, 2]
    graph = helper.make_graph(
        [helper.make_node("ReduceMean", ["x"], ["y"], axes=axes, keepdims=0)],
        "means",
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, [1, 3])],
    )
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), path
    )
    return path


def morph_check(detector, **options):
    return faceproof.check(CLEAN.picture, detectors=[detector], **options).checks["morph"]


def test_a_function_is_scored_in_workers_calibrated_and_then_decides(tmp_path):
    manifest = tmp_path / "set.csv"
    manifest.write_text(f"path,label\n{CLEAN.picture},bonafide\n{MORPH.picture},attack\n")
    scores = faceproof.score(manifest, tmp_path / "s.csv", detectors=[redness], workers=2)
    with scores.open(newline="") as file:
        first = next(csv.DictReader(file))
    assert (first["detector"], float(first["score"])) == (
        "redness",
        redness(read_image(CLEAN.picture)),
    )
    assert morph_check(redness).code == "no_threshold"
    assert morph_check(redness, profile=faceproof.calibrate(scores)).verdict == "clear"


def test_a_python_file_states_its_settings_and_an_edit_is_seen(tmp_path):
    file = tmp_path / "mine.py"
    checks = []
    for threshold in (0.1, 0.999):
        file.write_text(REDNESS.format(threshold=threshold))
        checks.append(morph_check(f"python:{file}"))
    assert [(c.detector, c.verdict) for c in checks] == [("mine", "attack"), ("mine", "clear")]
    same = faceproof.CustomDetector(redness, crop=1.2, size=32)
    assert checks[0].score == morph_check(same).score != morph_check(redness).score


@pytest.mark.parametrize("shape", [[1, 3, 32, 32], [1, 32, 32, 3]])
def test_an_onnx_file_gets_the_stated_crop_scaling_and_order(tmp_path, shape):
    def expected(rgb):
        logits = (rgb.mean(axis=(0, 1))[::-1] - [100, 110, 120]) / 50
        return np.exp(logits[2]) / np.exp(logits).sum()

    file = channel_means(tmp_path / "net.onnx", shape)
    spec = f"onnx:{file},crop=1.2,mean=100/110/120,std=50,order=bgr,attack_class=2"
    by_hand = faceproof.CustomDetector(expected, crop=1.2, size=32)
    assert morph_check(spec).score == pytest.approx(morph_check(by_hand).score, abs=1e-4)
    assert load_detector(spec).model != load_detector(spec.replace("std=50", "std=5")).model


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        ("", "crop: Field required"),
        (",crop=1,mean=0/1,std=1", "mean"),
        (",crop=1,mean=0,std=1,sise=3", "sise"),
    ],
)
def test_an_onnx_file_without_its_settings_is_refused(tmp_path, options, fault):
    with pytest.raises(faceproof.InputError, match=fault):
        load_detector(f"onnx:{channel_means(tmp_path / 'net.onnx', [1, 3, 8, 8])}{options}")


@pytest.mark.parametrize("function", [lambda _: np.nan, lambda _: None, lambda _: [0, 1], max])
def test_a_function_that_fails_never_clears(function):
    check = morph_check(faceproof.CustomDetector(function, threshold=0.5))
    assert (check.verdict, check.code) == ("inconclusive", "detector_failed")


def test_the_morph_study_tests_a_function_and_a_file(tmp_path):
    (tmp_path / "mine.py").write_text(REDNESS.format(threshold=0.5))
    manifest = tmp_path / "set.csv"
    manifest.write_text(f"path,label\n{CLEAN.picture},bonafide\n{MORPH.picture},attack\n")
    detectors = [redness, f"python:{tmp_path / 'mine.py'}"]
    faceproof.studies.morphs(tmp_path / "out", test_sets=[manifest], detectors=detectors, workers=1)
    assert {file.stem for file in tmp_path.glob("out/scores/*/*.csv")} == {"redness", "mine"}
