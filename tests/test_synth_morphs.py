import csv
import errno
import shutil
import subprocess
import sys
import time
from collections import Counter
from itertools import combinations

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from faceproof.datasets.manifest import read_manifest
from faceproof.errors import FaceproofError, InputError
from faceproof.media.images import read_image, write_image
from faceproof.synth import morphs
from faceproof.synth.morph_sets.smdd.plan import FEWEST_FACES, make_plan, spare_pairs
from faceproof.synth.sources.origins import Generated
from faceproof.synth.sources.portraits import Portrait

SIZE = 128


@pytest.fixture(scope="module")
def source(face_files, tmp_path_factory):
    """The fewest faces that make a set, and three files that must not count."""
    folder = tmp_path_factory.mktemp("source")
    for index in range(FEWEST_FACES):
        picture = read_image(face_files[index % 8])
        write_image(folder / f"{index}.jpg", cv2.resize(picture, (160 + index,) * 2))
    shutil.copy(folder / "0.jpg", folder / "copy.jpg")
    (folder / "damaged.jpg").write_bytes(b"not a picture")
    Image.new("RGB", (200, 200), "grey").save(folder / "wall.png")
    return folder


@pytest.fixture(scope="module")
def whole(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sets") / "whole"
    morphs(folder, sources=[source], seed=3, size=SIZE, workers=1)
    return folder


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != ".lock")
    return {path.relative_to(folder): path.read_bytes() for path in files}


def table(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_the_papers_size_gives_the_papers_counts():
    plan = make_plan(np.random.default_rng(0).random(500_000), seed=0)
    roles = Counter((pick.split == "test", pick.role) for pick in plan.picks)
    for is_test in (False, True):
        counts = [roles[is_test, role] for role in ("bonafide", "key", "partner")]
        assert counts == [25_000, 5_000, 20_000]
    assert len({(pair.key, pair.partner) for pair in plan.pairs}) == 50_000
    assert set(Counter(pair.key for pair in plan.pairs).values()) == {5}
    warps = [pair.warp for pair in plan.pairs]
    assert np.percentile(warps, [0, 25, 75, 100]) == pytest.approx([0, 0.25, 0.75, 1], abs=0.01)


@given(st.integers(FEWEST_FACES, 3000), st.integers(0, 1000))
def test_no_face_is_in_two_splits_or_two_roles(faces, seed):
    quality = np.random.default_rng(seed).random(faces)
    plan = make_plan(quality, seed)
    picks = {pick.face: (pick.split, pick.role) for pick in plan.picks}
    assert len(picks) == len(plan.picks) == pytest.approx(faces / 5, abs=2)
    assert quality[list(picks)].mean() > 0.75
    assert {pair.split for pair in plan.pairs} == {"train", "val", "test"}
    for pair in plan.pairs:
        assert picks[pair.key] == (pair.split, "key")
        assert picks[pair.partner] == (pair.split, "partner")


def test_a_set_has_its_pictures_lists_and_card(whole):
    samples = read_manifest(whole / "manifest.csv")
    faces = {row["subject"]: row for row in table(whole / "faces.csv")}
    kept = [row for row in table(whole / "pairs.csv") if row["status"] == "kept"]
    assert len(faces) == FEWEST_FACES // 5
    assert [row["path"] for row in kept] == [s.get("path") for s in samples if s.is_attack] != []
    for sample in samples:
        assert read_image(sample.path).shape == (SIZE, SIZE, 3)
        for person in filter(None, (sample.get("subject"), sample.get("subject2"))):
            assert faces[person]["split"] == sample.get("split")
            assert (faces[person]["role"] != "bonafide") == sample.is_attack
            assert (whole / faces[person]["path"]).is_file()
    card = (whole / "data_card.md").read_text()
    assert "Licence: not stated" in card and "consent" in card
    assert (whole / "contact_sheet.jpg").is_file()


def test_every_split_of_the_smallest_set_has_morphs(whole):
    morphed = {s.get("split") for s in read_manifest(whole / "manifest.csv") if s.is_attack}
    assert morphed == {"train", "val", "test"}


def test_spare_pairs_are_new_and_stay_among_their_splits_sources():
    plan = make_plan(np.random.default_rng(0).random(400), seed=0)
    sources = {pick.face for pick in plan.picks if pick.split == "val" and pick.role != "bonafide"}
    pairs = [pair for pair in plan.pairs if pair.split == "val"] + spare_pairs(plan, "val", 0)
    assert sorted(tuple(sorted((pair.key, pair.partner))) for pair in pairs) == list(
        combinations(sorted(sources), 2)
    )


def test_a_killed_run_resumes_on_more_workers_to_the_same_set(source, whole, tmp_path):
    command = [sys.executable, "-m", "faceproof", "synth", "morphs", "--source", source]
    command += ["--seed=3", f"--size={SIZE}", "--workers=1", "-o", tmp_path]
    journal = tmp_path / ".ratings.jsonl"
    with subprocess.Popen(command) as process:
        while process.poll() is None and not (journal.exists() and journal.stat().st_size > 2000):
            time.sleep(0.005)
        process.kill()
    assert not (tmp_path / "manifest.csv").exists()
    with journal.open("ab") as file:
        file.write(b'[{"quality": 0.')
    morphs(tmp_path, sources=[source], seed=3, size=SIZE, workers=2)
    assert contents(tmp_path) == contents(whole)


def test_a_full_disk_leaves_no_manifest_and_resumes(source, whole, tmp_path, monkeypatch):
    save = Image.Image.save

    def save_until_full(image, path, **options):
        if path.parent.name == "morphs":
            path.write_bytes(b"half")
            raise OSError(errno.ENOSPC, "No space left on device")
        save(image, path, **options)

    for name in ("set.json", ".ratings.jsonl"):
        shutil.copy(whole / name, tmp_path)
    with monkeypatch.context() as patch, pytest.raises(FaceproofError, match="disk is full"):
        patch.setattr(Image.Image, "save", save_until_full)
        morphs(tmp_path, sources=[source], seed=3, size=SIZE, workers=1)
    assert not (tmp_path / "manifest.csv").exists()
    morphs(tmp_path, sources=[source], seed=3, size=SIZE, workers=1)
    assert contents(tmp_path) == contents(whole)


def test_copies_and_pictures_without_a_face_do_not_count(source, tmp_path):
    with pytest.raises(InputError, match="too few usable faces among the 81: 7"):
        morphs(tmp_path, sources=[source], faces=81, seed=0, size=SIZE, workers=1)
    assert not (tmp_path / "manifest.csv").exists()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"faces": 20}, "too few faces: 20.*at least 80"),
        ({"sources": ["nowhere"]}, "not a folder with pictures"),
        ({"samples": 10}, "smdd protocol does not take samples"),
        ({"protocol": "gan"}, "there are: smdd, varied"),
        ({"cr_fiqa": "missing.pth"}, "not a file of CR-FIQA weights"),
    ],
)
def test_bad_settings_write_nothing(tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        morphs(tmp_path / "set", **settings)
    assert not (tmp_path / "set").exists()


def test_another_seed_does_not_overwrite_a_set(source, whole):
    with pytest.raises(InputError, match="other settings"):
        morphs(whole, sources=[source], seed=4, size=SIZE)


def test_a_generated_face_is_kept_whole_and_a_distant_one_is_framed_like_it():
    pytest.importorskip("openvino")
    portrait = Portrait.find(Generated(seed=0, number=2).read())
    framed = portrait.framed(512)
    assert np.array_equal(
        framed.rgb, cv2.resize(portrait.rgb, (512, 512), None, 0, 0, cv2.INTER_AREA)
    )
    distant = cv2.copyMakeBorder(framed.rgb, 100, 500, 300, 50, cv2.BORDER_CONSTANT)
    reframed = Portrait(distant, type(framed.face)(framed.face.mesh + np.array([300, 100, 0])))
    assert abs(reframed.framed(512).face.eyes - framed.face.eyes).max() < 15
