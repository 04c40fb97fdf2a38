import json
import os
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import faceproof
from faceproof.datasets.manifest import read_manifest
from faceproof.detectors.registry import load_detector
from faceproof.detectors.selfie import SelfieViews
from faceproof.errors import InputError, ModelError
from faceproof.faces.scene import find_faces
from faceproof.media.images import read_image, write_image
from faceproof.metrics.rates import eer
from faceproof.models import store
from faceproof.synth.morph_sets.varied.bank import describe
from faceproof.synth.morph_sets.varied.effects import add_noise
from faceproof.synth.selfie_sets.build import selfie_stream
from faceproof.synth.selfie_sets.people import load_sitter
from faceproof.synth.selfie_sets.shots import SPECIES, draw_selfie
from faceproof.training.methods.selfie_crops import DrawSelfies, PrepareSelfie
from faceproof.training.recipe import read_recipe
from faceproof.types import Code, Mode, Verdict

FACES = Path(__file__).parent / "faces"


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("selfies")
    return faceproof.synth.selfies(folder, count=40, sources=FACES, workers=1)


@pytest.fixture(scope="module")
def cast(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cast")
    return selfie_stream(folder, samples=1, seed=0, workers=1, faces=0, sources=[FACES])[0]


def test_a_set_is_balanced_and_its_splits_share_nobody(manifest):
    samples = read_manifest(manifest)
    assert sum(sample.is_attack for sample in samples) == 20
    assert {s.get("species") for s in samples if s.is_attack} <= set(SPECIES)
    train, val = (
        {s.get("subject") for s in samples if s.get("split") == split} for split in ("train", "val")
    )
    assert train and val and not train & val


def test_a_seed_gives_the_same_pictures(manifest, tmp_path):
    again = faceproof.synth.selfies(tmp_path, count=4, sources=FACES, workers=1)
    for first, second in zip(read_manifest(manifest), read_manifest(again), strict=False):
        assert first.path.read_bytes() == second.path.read_bytes()


def test_the_stated_box_is_where_the_face_is_found(manifest):
    found = 0
    for sample in read_manifest(manifest):
        box = np.array(sample.get("face_box").split(), float)
        gaps = [abs(box - face.box).max() for face in find_faces(read_image(sample.path))]
        found += min(gaps, default=np.inf) < 0.2 * (box[3] - box[1])
    assert found >= 32


def test_both_classes_get_the_same_frame_and_face(cast):
    for seed in range(8):
        live, attack = (
            draw_selfie(np.random.default_rng(seed), cast, 320, attack=a) for a in (False, True)
        )
        assert live.rgb.shape == attack.rgb.shape
        assert live.box[1::2] == attack.box[1::2]
        x, y = np.add(attack.box[:2], attack.box[2:]).astype(int) // 2
        assert attack.instrument[y, x] > 127
        assert not live.instrument.any()


def test_too_few_faces_is_a_clear_error(face_files, tmp_path):
    (tmp_path / "one").mkdir()
    (tmp_path / "one" / "face.jpg").write_bytes(face_files[0].read_bytes())
    with pytest.raises(InputError, match="too few faces"):
        faceproof.synth.selfies(tmp_path / "set", count=2, sources=tmp_path / "one", workers=1)


def test_a_large_photo_with_a_small_face_can_be_printed(face_files, tmp_path):
    photo = cv2.copyMakeBorder(read_image(face_files[0]), 1500, 300, 900, 900, cv2.BORDER_REPLICATE)
    write_image(tmp_path / "photo.jpg", photo)
    assert describe(tmp_path / "photo.jpg", tmp_path / "note.npz")
    sitter = load_sitter(tmp_path / "photo.jpg", tmp_path / "note.npz")
    [face] = find_faces(sitter.rgb)
    assert face.centre == pytest.approx((sitter.spot.x, sitter.spot.y), abs=10)
    assert add_noise(np.random.default_rng(0), sitter.rgb, 3).shape == sitter.rgb.shape


def test_a_bad_box_in_a_manifest_is_named(manifest):
    sample = read_manifest(manifest)[0]
    with pytest.raises(InputError, match="face_box"):
        PrepareSelfie(SelfieViews())(
            replace(sample, columns={**sample.columns, "face_box": "90 10 20 80"})
        )


@given(
    size=st.tuples(st.integers(40, 700), st.integers(40, 700)),
    place=st.tuples(st.floats(0, 1), st.floats(0, 1)),
    face_px=st.floats(12, 900),
)
def test_views_hold_only_the_pictures_own_pixels_and_mark_the_face(size, place, face_px):
    rgb = np.full((*size, 3), 200, np.uint8)
    x, y = np.multiply(place, (size[1] - 1, size[0] - 1))
    cv2.circle(rgb, (round(x), round(y)), round(face_px / 3), (100, 100, 100), -1)
    half = face_px / 2
    views = SelfieViews().cut(rgb, (x - half, y - half, x + half, y + half))
    context, marker = views["context"][..., :3], views["context"][..., 3]
    assert min(view.min() for view in (views["near"], views["far"], context)) == 100
    assert marker[context[..., 0] == 100].min() == 255


def test_a_portrait_is_clear_and_the_same_one_on_a_phone_is_an_attack(face_files):
    portrait = read_image(face_files[0])
    assert faceproof.check(portrait, kind="selfie").verdict is Verdict.CLEAR
    room = np.full((480, 640, 3), (190, 180, 165), np.uint8)
    room[30:450, 210:430] = 12
    room[130:330, 220:420] = cv2.resize(portrait, (200, 200), interpolation=cv2.INTER_AREA)
    result = faceproof.check(room, kind="selfie")
    assert (result.verdict, result.code) == (Verdict.ATTACK, Code.PRINT_OR_SCREEN)


def test_the_shipped_thresholds_leave_a_gap():
    detector = load_detector("selfie")
    assert 0 < detector.clear_below[Mode.COLOUR] < detector.thresholds[Mode.COLOUR] < 1


def test_it_beats_silent_face_on_real_selfies():
    if not (folder := os.environ.get("FACEPROOF_PUBLIC_DATA")):
        pytest.skip("FACEPROOF_PUBLIC_DATA is not set")
    samples = read_manifest(Path(folder) / "selfies/manifest.csv")
    samples = [sample for sample in samples if sample.get("source") == "webcams"]
    checks = [faceproof.check(s.path, kind="selfie").checks["presentation"] for s in samples]
    ours = np.array([check.score for check in checks])
    peer = np.array([float(sample.get("peer_score")) for sample in samples])
    attack = np.array([sample.is_attack for sample in samples])
    assert eer(ours[~attack], ours[attack]) < eer(peer[~attack], peer[attack])


def test_a_draw_is_one_live_face_and_one_attack(cast):
    live, attack = DrawSelfies(cast, SelfieViews(), 0)(3)
    assert (live["label"], attack["label"]) == (0, 1)
    assert attack["outline"].mean() > live["outline"].mean()


def test_training_writes_a_model_that_check_runs(face_files, tmp_path):
    pytest.importorskip("lightning")
    try:
        store.pull(["minifasnet-v2", "minifasnet-v1se"])
    except ModelError as error:
        pytest.skip(str(error))
    recipe = read_recipe("selfie").with_optimisation(epochs=1, batch_size=4, fresh=4, memory=8)
    options = recipe.options | {"pretrained": False, "stages": 2}
    recipe = recipe.model_copy(update={"options": options})
    folder = faceproof.train(recipe, tmp_path / "model", sources=[FACES], samples=8, workers=1)
    credits = json.loads((folder / "card.json").read_text())["training_data"]
    assert "MiniFASNet" in credits[-1]["name"]
    [finding, *_] = (
        faceproof.check(face_files[0], kind="selfie", detectors=[folder]).faces[0].findings
    )
    assert finding.model == load_detector(folder).model != load_detector("selfie").model
    # The texture branches start from MiniFASNet, which takes this portrait for a live face.
    assert finding.measures["texture"] < 0
