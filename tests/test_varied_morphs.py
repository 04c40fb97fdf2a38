import shutil

import numpy as np
import pytest

import faceproof
from faceproof.datasets.manifest import read_manifest
from faceproof.errors import InputError
from faceproof.faces.scene import find_faces
from faceproof.media.images import read_image
from faceproof.synth.morph_sets.varied import attacks
from faceproof.synth.morph_sets.varied.nuisance import CHIP_BYTES, as_chip, finish
from faceproof.synth.morph_sets.varied.shot import Shot
from faceproof.types import Family

RECIPE = """
name = "own"
method = "morph-views"
synth = {protocol = "varied", faces = 6000, samples = 40000}
optimisation = {epochs = 2, batch_size = 8, fresh = 4, learning_rate = 1e-3}

[options]
pretrained = false
wide = {scale = 1.6, size = 64}
close = {scale = 1.1, size = 64}
stages = 3
"""


@pytest.fixture(scope="module")
def folders(face_files, tmp_path_factory):
    home = tmp_path_factory.mktemp("varied")
    for number, path in enumerate(face_files):
        folder = home / ("own" if number < 5 else "other")
        folder.mkdir(exist_ok=True)
        shutil.copy(path, folder)
    return {"sources": [home / "own"], "held_out": [home / "other"]}


def build(output, samples, **settings):
    return faceproof.synth.morphs(output, protocol="varied", samples=samples, workers=1, **settings)


def test_validation_has_its_own_faces_and_morph_methods(folders, tmp_path):
    samples = read_manifest(build(tmp_path / "set", 24, **folders))
    assert sum(sample.is_attack for sample in samples) == 12
    for split, folder, kinds in (
        ("train", "1-own", attacks.TRAINING),
        ("val", "2-other", attacks.VALIDATION),
    ):
        part = [sample for sample in samples if sample.get("split") == split]
        people = {s.get(column) for s in part for column in ("subject", "subject2")} - {""}
        assert {person.split("/")[0] for person in people} == {folder}
        assert {s.get("species") for s in part if s.is_attack} <= kinds.keys()
    assert all(find_faces(read_image(sample.path)) for sample in samples)
    assert all(sample.get("subject") != sample.get("subject2") for sample in samples)


def test_a_set_that_is_extended_equals_one_made_at_once(folders, tmp_path):
    build(tmp_path / "steps", 3, **folders)
    pictures = [
        [sample.path.read_bytes() for sample in read_manifest(build(tmp_path / name, 6, **folders))]
        for name in ("steps", "once")
    ]
    assert pictures[0] == pictures[1]


def test_too_few_faces_leave_no_manifest(folders, tmp_path):
    with pytest.raises(InputError, match="too few faces"):
        build(tmp_path / "set", 4, sources=folders["held_out"])
    assert not (tmp_path / "set" / "manifest.csv").exists()


def test_generated_faces_are_morphed_without_any_folder_to_train_on(folders, tmp_path):
    pytest.importorskip("openvino")
    samples = read_manifest(build(tmp_path / "set", 6, faces=4, held_out=folders["held_out"]))
    assert {s.get("origin") for s in samples if s.get("split") == "train"} == {"generated"}


@pytest.mark.parametrize("species", [*attacks.TRAINING, *attacks.VALIDATION])
def test_only_whole_frame_morphs_change_the_background(face_files, species):
    first, second = (
        Shot(rgb, find_faces(rgb)[0].mesh[:, :2])
        for rgb in map(read_image, (face_files[1], face_files[3]))
    )
    attack = (attacks.TRAINING | attacks.VALIDATION)[species][1]
    change = np.abs(attack(np.random.default_rng(0), first, second).rgb.astype(int) - first.rgb)
    assert change[220:380, 180:330].mean() > 2
    assert (change[:16, :16].mean() < 8) == species.startswith("spliced")


def test_a_chip_picture_fits_its_budget(face_files):
    content = as_chip(read_image(face_files[0]))
    assert 0.9 * CHIP_BYTES < len(content) < 1.02 * CHIP_BYTES
    assert find_faces(read_image(content))


@pytest.mark.parametrize("seed", range(12))
def test_the_mesh_follows_the_face_through_the_nuisance(face_files, seed):
    rgb = read_image(face_files[seed % 8])
    shot = finish(np.random.default_rng(seed), Shot(rgb, find_faces(rgb)[0].mesh[:, :2]), 400)
    found = find_faces(read_image(shot.content))[0]
    assert np.linalg.norm(found.eyes - shot.opened().face.eyes, axis=1).max() < 0.03 * found.height


def test_the_recipe_trains_on_a_users_own_faces(folders, face_files, tmp_path):
    pytest.importorskip("lightning")
    (tmp_path / "own.toml").write_text(RECIPE)
    model = faceproof.train(
        tmp_path / "own.toml", tmp_path / "model", faces=0, samples=8, workers=1, **folders
    )
    card = (model / "card.json").read_text()
    assert '"name": "own"' in card and "MobileStyleGAN" not in card
    [face] = faceproof.check(face_files[0], detectors=[model]).faces
    [finding] = [finding for finding in face.findings if finding.family is Family.MORPH]
    assert finding.detector == "own" and 0 < finding.score < 1
