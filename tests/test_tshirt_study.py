import csv
import json
import math
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest

pytest.importorskip("lightning")
pytest.importorskip("timm")

import timm
import torch
from sklearn.svm import OneClassSVM

import faceproof
from faceproof import metrics
from faceproof.datasets.layouts import make_manifest
from faceproof.datasets.manifest import read_manifest, write_manifest
from faceproof.detectors.papers.depth_variance import depth_variance
from faceproof.detectors.papers.tfpa_inputs import FaceCrop
from faceproof.detectors.registry import load_detector
from faceproof.errors import InputError, ModelError
from faceproof.media.images import write_image
from faceproof.pipeline.examining import scene_of_sample
from faceproof.studies.tfpa_page import fused_as_in_the_paper
from faceproof.training.methods.cmfl import cross_modal_focal_loss
from faceproof.training.methods.tfpa_samples import labelled_face
from faceproof.training.methods.vit_backbone import write_backbone
from faceproof.types import Depth, Mode
from tests.detector_contract import TSHIRT_PAPER, DetectorContract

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
    mine = faceproof.CustomDetector(lambda rgb: rgb.std(), name="mine", family="presentation")
    report = run(home, detectors=[mine])
    assert "mine (yours)" in [row[0] for row in report.sections[0].blocks[0].rows]
    assert [f.name for f in files if f.stat().st_mtime_ns != before[f]] == ["presentation.csv"]
    with pytest.raises(InputError, match="other data or settings"):
        run(home, recipes=[])


class TestPapersDetectors(DetectorContract):
    @pytest.fixture(params=TSHIRT_PAPER)
    def detector(self, request, out):
        return load_detector(out / "models" / request.param)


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


@pytest.mark.parametrize("framing", ["eyes", "box"])
def test_the_depth_crop_is_the_same_at_any_resolution_and_unit(attack, framing):
    capture, face = labelled_face(attack)
    other = replace(capture, depth=Depth(capture.depth.values[::2, ::2] / 8, metric=False))
    first, second = (
        FaceCrop(64, framing=framing).depth(c, face).astype(int) for c in (capture, other)
    )
    assert first.std() > 20 and np.abs(first - second).mean() < 6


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


def as_hq_wmca_has_it(capture, face):
    """Eyes 112 px apart in 224, and depth over three median absolute deviations, near dark."""
    left, top, right, bottom = map(round, face.box)
    on_face = capture.depth.values[top:bottom, left:right]
    middle = np.nanmedian(on_face)
    spread = np.nanmedian(abs(on_face - middle))
    levels = np.nan_to_num((capture.depth.values - middle + 3 * spread) / (6 * spread)).clip(0, 1)
    move = cv2.estimateAffinePartial2D(face.eyes - 0.5, np.array([[55.5, 55.5], [167.5, 55.5]]))[0]
    return cv2.warpAffine(np.dstack([capture.rgb, np.uint8(255 * levels)]), move, (224, 224))


@pytest.fixture(scope="module")
def hq_wmca(home, out):
    """A stand-in for the release, and the captures that its frames were cut from."""
    h5py = pytest.importorskip("h5py")
    (home / "release").mkdir()
    lines, originals = [], []
    for number, sample in enumerate(read_manifest(out / "train.csv")[::3]):
        name, split = f"1_01_{number:04}_0000", sample.get("split").replace("val", "dev")
        originals.append(labelled_face(sample))
        with h5py.File(home / "release" / f"{name}.hdf5", "w") as file:
            file["Frame_0/array"] = as_hq_wmca_has_it(*originals[-1]).transpose(2, 0, 1)
        lines.append(f"{name},{int(sample.is_attack)},{sample.get('species')},{split}\n")
    (home / "release" / "PROTOCOL-grand_test.csv").write_text("".join(lines))
    return make_manifest("hq-wmca", home / "release", home / "hq-wmca.csv"), originals


def test_a_released_frame_and_its_capture_give_the_networks_one_input(hq_wmca):
    crop = FaceCrop(framing="eyes")
    for sample, original in zip(read_manifest(hq_wmca[0]), hq_wmca[1], strict=True):
        capture, face = labelled_face(sample)
        # Training reads the row's mark; scoring sees that the face fills the picture.
        for found in (face, *scene_of_sample(sample).faces):
            assert np.array_equal(crop.colour(capture, found), capture.rgb)
        assert abs(crop.colour(*original).astype(int) - capture.rgb).mean() < 2
        assert np.median(abs(crop.depth(*original).astype(int) - crop.depth(capture, face))) < 6


def test_the_papers_protocol_scores_every_millimetre_row(home, hq_wmca):
    run(home, output="protocol", train_set=hq_wmca[0])
    rates = table(home / "protocol" / "results" / "table-viii.csv")
    assert len(rates) == 8 and {row["Unscored"] for row in rates} == {"0"}


def test_depth_that_cannot_be_scored_is_refused_before_training(home, hq_wmca):
    rows = []
    for sample in read_manifest(home / "set" / "manifest.csv")[:18]:
        levels = np.nan_to_num(scene_of_sample(sample).capture.depth.values / 12).astype(np.uint8)
        rows.append({**sample.columns, "depth": f"grey/{len(rows)}.png", "depth_near": "dark"})
        write_image(home / "set" / rows[-1]["depth"], levels)
    write_manifest(home / "set" / "grey.csv", list(rows[0]), rows)
    with pytest.raises(InputError, match="test rows have grey levels"):
        run(home, "set/grey.csv", "grey", train_set=hq_wmca[0], paper_normalisation=False)
    assert not (home / "grey").exists()
    run(home, "set/grey.csv", "grey", train_set=hq_wmca[0])
    methods = [row["Method"] for row in table(home / "grey" / "results" / "table-viii.csv")]
    assert "DV + AD" not in methods and "DV + AD, scaled on the test rows" in methods
