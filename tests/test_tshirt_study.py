import csv
import json
import math
import shutil
from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("lightning")
pytest.importorskip("timm")

import timm
import torch
from sklearn.svm import OneClassSVM

import faceproof
from faceproof import metrics
from faceproof.datasets.manifest import read_manifest, write_manifest
from faceproof.detectors.papers.depth_variance import depth_variance
from faceproof.detectors.papers.tfpa_inputs import FaceCrop
from faceproof.detectors.registry import load_detector
from faceproof.errors import InputError, ModelError
from faceproof.pipeline.examining import scene_of_sample
from faceproof.studies.tfpa_page import fused_as_in_the_paper
from faceproof.training.methods.cmfl import cross_modal_focal_loss
from faceproof.training.methods.tfpa_samples import labelled_face
from faceproof.training.methods.vit_backbone import write_backbone
from faceproof.types import Depth, Mode

FROZEN = 'options = {weights = "tiny.onnx"}'
RECIPES = {
    "vit": FROZEN + "\noptimisation = {epochs = 5, learning_rate = 1e-2}",
    "anomaly": FROZEN,
    "dv-ad-fusion": FROZEN,
    "cmfl": 'options = {trunk = "densenet121", pretrained = false, size = 32}\n'
    "optimisation = {epochs = 2, batch_size = 10}",
}


@pytest.fixture(scope="module")
def home(face_files, tmp_path_factory):
    home = tmp_path_factory.mktemp("study")
    for role, files in (("prints", face_files[:3]), ("wearers", face_files[2:])):
        (home / role).mkdir()
        for file in files:
            shutil.copy(file, home / role / f"{role}-{file.name}")
    faceproof.synth.tshirts(
        home / "set", count=3, prints=home / "prints", wearers=home / "wearers", workers=1
    )
    torch.manual_seed(0)
    tiny = timm.models.VisionTransformer(32, 8, num_classes=0, embed_dim=24, depth=1, num_heads=2)
    write_backbone(tiny, home / "tiny.onnx")
    for method, text in RECIPES.items():
        (home / f"{method}.toml").write_text(f'name = "{method}"\nmethod = "{method}"\n{text}')
    return home


def run(home, manifest="set/manifest.csv", output="out", **settings):
    recipes = [home / f"{method}.toml" for method in RECIPES]
    settings = {"recipes": recipes, "paper_normalisation": True, "workers": 1} | settings
    return faceproof.studies.tshirts(home / manifest, home / output, **settings)


@pytest.fixture(scope="module")
def out(home):
    run(home)
    return home / "out"


@pytest.fixture(scope="module")
def trained_on(out):
    rows = [sample for sample in read_manifest(out / "train.csv") if sample.get("split") == "train"]
    return [(sample.is_attack, *labelled_face(sample)) for sample in rows]


@pytest.fixture(scope="module")
def attack(home):
    return read_manifest(home / "set" / "manifest.csv")[0]


def table(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_training_sees_no_tshirt_and_no_tested_person(out):
    training, tested = table(out / "train.csv"), table(out / "scores" / "test.csv")
    assert {row["species"] for row in training} == {"", "photo_flat", "photo_bent", "screen"}
    for column in ("subject", "target"):
        assert {r[column] for r in training} & {r[column] for r in tested} <= {""}


def test_the_table_has_every_method_and_follows_from_the_scores(out):
    rates = {row["Method"]: row for row in table(out / "results" / "table-viii.csv")}
    assert list(rates)[:7] == [
        "CMFL (RGBD)", "CMFL (RGB)", "ViT", "DV", "AD", "DV + AD", "presentation",
    ]  # fmt: skip
    assert len(rates) == 8 and (out / "results" / "figure-10.pdf").stat().st_size
    rows = [r for r in table(out / "scores" / "paper.csv") if r["detector"] == "depth-variance"]
    scores = metrics.count_as_errors(
        *([float(r["score"] or "nan") for r in rows if r["species"] == s] for s in ("", "tshirt"))
    )
    assert float(rates["DV"]["D-EER"]) == pytest.approx(metrics.eer(*scores))
    assert float(rates["DV"]["BPCER20"]) == pytest.approx(metrics.bpcer_at_apcer(*scores, 0.05))
    assert {row["mode"] for row in table(out / "scores" / "cmfl-rgb.csv")} == {"colour"}


def test_a_second_run_scores_only_the_default_again(home, out):
    files = [*out.glob("models/*/model.onnx"), *out.glob("scores/[pc]*.csv")]
    before = {file: file.stat().st_mtime_ns for file in files}
    run(home)
    assert [f.name for f in files if f.stat().st_mtime_ns != before[f]] == ["presentation.csv"]
    with pytest.raises(InputError, match="other data or settings"):
        run(home, recipes=[])


def test_a_set_without_other_attacks_is_refused(home):
    samples = read_manifest(home / "set" / "manifest.csv")
    rows = [s.columns for s in samples if s.get("species") in ("", "tshirt")]
    write_manifest(home / "set" / "shirts.csv", list(rows[0]), rows)
    with pytest.raises(InputError, match="attacks that are not T-shirts"):
        run(home, "set/shirts.csv", "refused")


def test_an_attack_trains_on_the_face_in_its_print_box(attack):
    for column in ("print_box", "real_box"):
        moved = replace(attack, columns={**attack.columns, "print_box": attack.get(column)})
        _, top, _, bottom = map(float, attack.get(column).split())
        assert top < labelled_face(moved)[1].centre[1] < bottom


def test_anomaly_is_a_linear_one_class_svm_of_the_bona_fide_rows(out, trained_on, attack):
    detector = load_detector(out / "models" / "anomaly")
    features = [detector.backbone.features(c, f) for is_attack, c, f in trained_on if not is_attack]
    svm = OneClassSVM(kernel="linear").fit(features)
    scene = scene_of_sample(attack)
    decision = svm.decision_function([detector.backbone.features(scene.capture, scene.faces[0])])
    expected = -decision[0] / np.linalg.norm(svm.coef_)
    assert detector.examine(scene, scene.faces[0]).score == pytest.approx(expected, abs=1e-4)


def test_fusion_scales_by_the_training_ranges(out, trained_on, attack):
    folder = out / "models" / "dv-ad-fusion"
    ranges = json.loads((folder / "card.json").read_text())["preprocessing"]["ranges"]
    flatness = [-depth_variance(capture, face) for _, capture, face in trained_on]
    assert ranges["depth-variance"] == pytest.approx([min(flatness), max(flatness)], rel=1e-5)
    scene = scene_of_sample(attack)
    parts = [
        np.interp(load_detector(name).examine(scene, scene.faces[0]).score, ranges[key], (0, 1))
        for key, name in (("anomaly", out / "models" / "anomaly"), ("depth-variance",) * 2)
    ]
    fused = load_detector(folder).examine(scene, scene.faces[0])
    assert fused.score == pytest.approx(np.mean(parts), abs=1e-3)
    grey = replace(scene.capture, depth=replace(scene.capture.depth, metric=False))
    refused = load_detector(folder).examine(replace(scene, capture=grey), scene.faces[0])
    assert refused.score is None and "millimetres" in refused.status


def test_the_papers_fusion_scales_by_the_scores_themselves():
    fused = fused_as_in_the_paper(np.array([-30, -10, -20, np.nan]), np.array([0, 4, 1, 2.0]))
    np.testing.assert_allclose(fused, [0, 1, 0.375, np.nan])


def test_cmfl_has_a_colour_score_that_ignores_depth(out, attack):
    detector, scene = load_detector(out / "models" / "cmfl"), scene_of_sample(attack)

    def finding(depth):
        capture = replace(scene.capture, depth=depth)
        return detector.examine(replace(scene, capture=capture), scene.faces[0])

    joint, colour = finding(scene.capture.depth), finding(None)
    assert (joint.mode, colour.mode) == (Mode.DEPTH, Mode.COLOUR)
    assert joint.score != colour.score == pytest.approx(joint.measures["colour_score"], abs=1e-5)
    assert finding(Depth(np.full((720, 1280), np.nan, np.float32))).score is None


def test_the_depth_crop_is_the_same_at_any_resolution_and_unit(attack):
    capture, face = labelled_face(attack)
    other = replace(capture, depth=Depth(capture.depth.values[::2, ::2] / 8, metric=False))
    first, second = (FaceCrop(64).depth(c, face).astype(int) for c in (capture, other))
    assert first.std() > 20 and np.abs(first - second).mean() < 3


def test_the_cross_modal_loss_follows_its_formula():
    p, q = 0.6, 0.9
    expected = -((1 - q * 2 * p * q / (p + q)) ** 3) * math.log(p)
    own, other = (torch.logit(torch.tensor([chance, 1 - chance])) for chance in (p, q))
    loss = cross_modal_focal_loss(own, other, torch.tensor([1.0, 0.0]))
    assert float(loss) == pytest.approx(expected, rel=1e-4)


def test_a_changed_backbone_is_refused(out, tmp_path):
    folder = shutil.copytree(out / "models" / "vit", tmp_path / "vit")
    with (folder / "backbone.onnx").open("ab") as file:
        file.write(b"\0")
    with pytest.raises(ModelError, match="differs from the hash"):
        load_detector(folder)
