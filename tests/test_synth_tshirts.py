import shutil
from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import faceproof
from faceproof import metrics
from faceproof.datasets.manifest import read_manifest, write_manifest
from faceproof.detectors.papers.depth_variance import depth_variance
from faceproof.errors import InputError
from faceproof.faces.pose import head_pose
from faceproof.faces.scene import find_faces, find_scene
from faceproof.media.images import read_image, write_image
from faceproof.pipeline.examining import scene_of_sample
from faceproof.synth.sources.portraits import Portrait
from faceproof.synth.tshirt_sets.build import plan_sittings
from faceproof.synth.tshirt_sets.casting import CastMember, people_in
from faceproof.synth.tshirt_sets.scene3d import studio
from faceproof.synth.tshirt_sets.scene3d.canvas import Canvas, Light
from faceproof.synth.tshirt_sets.scene3d.geometry import Extent, HeightField, Isometry
from faceproof.synth.tshirt_sets.scene3d.head import build_head
from faceproof.synth.tshirt_sets.scene3d.sensor import sense_depth
from faceproof.types import Capture, Depth, Face, Intrinsics


@pytest.fixture(scope="module")
def folders(face_files, tmp_path_factory):
    home = tmp_path_factory.mktemp("tshirts")
    for role, files in (("prints", face_files[:1]), ("wearers", face_files[1:3])):
        (home / role).mkdir()
        for file in files:
            shutil.copy(file, home / role)
    write_image(home / "wearers" / "wall.png", np.full((200, 200, 3), 200, np.uint8))
    rows = [{"path": face_files[0].name, "label": "bonafide", "subject": "anna"}]
    write_manifest(home / "prints" / "manifest.csv", list(rows[0]), rows)
    return home


def make(folders, name, **settings):
    roles = {role: folders / role for role in ("prints", "wearers")}
    return faceproof.synth.tshirts(folders / name, **{"count": 1, "workers": 1} | roles | settings)


@pytest.fixture(scope="module")
def samples(folders):
    return read_manifest(make(folders, "set"))


@pytest.fixture(scope="module")
def sitting(samples):
    """The first wearer's captures and their scenes, by species and scenario."""
    return {(s.get("species"), s.get("scenario")): (s, scene_of_sample(s)) for s in samples[:18]}


def box(sample, column):
    return np.array(sample.get(column).split(), float)


def face_in(scene, edges):
    face = min(scene.faces, key=lambda face: np.abs(face.box - edges).max())
    assert np.abs(face.box - edges).max() < 0.2 * (edges[3] - edges[1])
    return face


def depth_at(scene, face, points):
    x, y = face.mesh[points, :2].astype(int).T
    return np.nanmedian(scene.capture.depth.values[y, x])


def test_each_wearer_has_every_scenario_and_species(samples):
    assert Counter(s.get("species") for s in samples) == {
        "tshirt": 16, "": 14, "photo_flat": 2, "photo_bent": 2, "screen": 2,
    }  # fmt: skip
    worn = {(s.get("subject"), s.get("scenario")) for s in samples if s.get("species") == "tshirt"}
    assert len(worn) == 16
    assert "wearers/wall.png" not in {subject for subject, _ in worn}
    for sample in samples:
        assert sample.get("target") == ("anna" if sample.is_attack else "")
        assert bool(sample.get("print_box")) == sample.is_attack
    assert len(find_faces(read_image(samples[0].file("target_image")))) == 1


def test_the_boxes_hold_the_faces_that_are_found(sitting):
    for (_, scenario), (sample, scene) in sitting.items():
        assert scene.capture.size == scene.capture.depth.values.shape[::-1] == (1280, 720)
        if sample.is_attack:
            face_in(scene, box(sample, "print_box"))
        if scenario == "held_over_face":
            assert len(scene.faces) == 1
        elif scenario == "covered":
            # As in the paper, a detector sometimes makes out the head behind the hands.
            assert [face.confidence > 0.7 for face in scene.faces] in ([True], [True, False])
        elif scenario != "mask":
            face_in(scene, box(sample, "real_box"))


def test_the_head_turns_as_the_scenario_says(sitting):
    angles = {
        scenario: head_pose(sitting["", scenario][1].faces[0])
        for scenario in ("left", "right", "up", "down")
    }
    assert angles["left"][0] > 12 and angles["right"][0] < -12
    assert angles["up"][1] - angles["down"][1] > 20


def test_a_real_face_has_a_nose_and_a_life_size_and_a_print_has_neither(sitting):
    sample, scene = sitting["tshirt", "normal"]
    noses, eye_distances = [], []
    for column in ("real_box", "print_box"):
        face = face_in(scene, box(sample, column))
        eyes = depth_at(scene, face, [33, 133, 159, 263, 362, 386])
        noses.append(eyes - depth_at(scene, face, [1, 4, 5]))
        eye_distances.append(face.eye_distance * eyes / scene.capture.intrinsics.fx)
    assert noses[0] > 20 > noses[1]
    assert 55 < eye_distances[0] < 70 < eye_distances[1]


def test_a_killed_run_resumes_to_the_same_files(folders, samples):
    journal = folders / "set" / ".sittings.jsonl"
    journal.write_text(journal.read_text().splitlines(keepends=True)[0])
    last = [samples[-1].path, samples[-1].file("depth"), folders / "set" / "manifest.csv"]
    before = [file.read_bytes() for file in last]
    for file in last:
        file.unlink()
    make(folders, "set")
    assert [file.read_bytes() for file in last] == before


def test_bad_folders_are_named(folders, tmp_path):
    with pytest.raises(InputError, match="not a folder"):
        make(folders, "a", wearers=tmp_path / "missing")
    with pytest.raises(InputError, match="no pictures"):
        make(folders, "a", wearers=tmp_path)
    with pytest.raises(InputError, match="everyone in the wearers' folder is printed"):
        make(folders, "b", wearers=folders / "prints")
    shutil.copy(folders / "wearers" / "wall.png", tmp_path)
    with pytest.raises(InputError, match=r"wall\.png: no face found"):
        make(folders, "c", wearers=tmp_path)


def test_a_manifest_gives_each_subject_their_first_bona_fide_picture(tmp_path):
    rows = [("m", "attack", "a"), ("1", "bonafide", "a"), ("2", "bonafide", "a")]
    columns = ["path", "label", "subject"]
    write_manifest(
        tmp_path / "manifest.csv", columns, [dict(zip(columns, r, strict=True)) for r in rows]
    )
    assert [(p.subject, p.source.name) for p in people_in(tmp_path, 0)] == [("a", "1")]


@given(st.integers(1, 40), st.integers(1, 40))
def test_splits_share_no_wearer_and_no_print(prints, wearers):
    people = [CastMember(str(number), "") for number in range(prints + wearers)]
    sittings = plan_sittings(people[:prints], people[prints:])
    splits, worn_by = defaultdict(set), defaultdict(set)
    for sitting in sittings:
        worn_by[sitting.target].add(sitting.wearer)
        for person in (sitting.target, sitting.wearer):
            splits[person].add(sitting.split)
    assert all(len(names) == 1 for names in splits.values())
    assert [len(group) for group in worn_by.values()] == [min(2, wearers)] * prints
    if prints >= 3 and wearers >= 6:
        assert {sitting.split for sitting in sittings} == {"train", "val", "test"}


@given(st.floats(-35, 35), st.floats(-25, 25), st.floats(-20, 20), st.floats(700, 1500))
def test_drawn_depth_lies_on_the_relief(yaw, pitch, roll, distance):
    camera = Intrinsics(300, 300, 80, 60)
    canvas = Canvas(
        camera,
        Light(np.array([[0, 0, -1.0]]), 0.5),
        np.zeros((120, 160, 3), np.uint8),
        np.full((120, 160), 3000, np.float32),
    )
    extent = Extent(-100, -100, 100, 100)
    x, y = extent.grid(2)
    dome = (x**2 + y**2) / 400
    relief = HeightField(extent, dome, np.full((4, 4, 3), 200, np.float32), np.ones_like(dome))
    pose = Isometry.at((0, 0, distance), yaw, pitch, roll)
    canvas.draw_relief(relief, pose)
    points = pose(relief.lift(np.array([[0, 0], [50, -30], [-40, 50.0]])))
    columns, rows = canvas.project(points).astype(int).T
    assert canvas.depth[rows, columns] == pytest.approx(points[:, 2], abs=5)


def test_sensor_error_grows_with_distance_and_near_things_cast_holes():
    grey = np.full((studio.HEIGHT, studio.WIDTH, 3), 128, np.uint8)
    depth = np.full(grey.shape[:2], 2000, np.float32)
    depth[:, 600:] = 1000
    sensed = sense_depth(depth, grey, np.random.default_rng(0))
    far, near = (part[part > 0] for part in (sensed[:, :500], sensed[:, 700:]))
    assert (far.mean(), near.mean()) == pytest.approx((2000, 1000), abs=2)
    assert far.std() / near.std() == pytest.approx(4, rel=0.15)
    assert not sensed[:, 582:598].any()


def test_a_head_takes_its_depth_from_an_anatomy_and_not_from_the_mesh(face_files):
    portrait = Portrait.cut(read_image(face_files[0]))
    # The points that give the head's pose and scale keep their depth; the nose loses its own.
    mesh = portrait.face.mesh.copy()
    nose = np.linalg.norm(mesh[:, :2] - mesh[4, :2], axis=1) < portrait.face.eye_distance / 3
    mesh[nose, 2] = mesh[nose, 2].max()
    flattened = replace(portrait, face=Face(mesh))
    one, same, other = (
        build_head(source, 63, np.random.default_rng(seed)).relief.z
        for source, seed in ((portrait, 0), (flattened, 0), (portrait, 1))
    )
    assert one == pytest.approx(same, abs=0.01)
    assert abs(one - other).max() > 3


def test_depth_variance_errs_about_as_often_as_in_the_paper(face_files):
    portraits = [Portrait.cut(read_image(file)) for file in face_files[:4]]
    rng = np.random.default_rng(0)
    real, printed = [], []
    for number, scenario in enumerate([s for s in studio.SCENARIOS if s != studio.COVERED] * 5):
        target = portraits[number % 3 + 1].as_print(background=True)
        person = studio.Person.of(portraits[0], rng)
        shot = studio.shoot(
            person, studio.random_outfit("white", rng, target), scenario, rng, target
        )
        depth = Depth(np.where(shot.depth, shot.depth, np.nan))
        scene = find_scene(Capture(shot.rgb, depth))
        for scores, edges in ((real, shot.real_box), (printed, shot.print_box)):
            face = min(scene.faces, key=lambda face: np.abs(np.subtract(face.box, edges)).max())
            scores.append(-depth_variance(scene.capture, face))
    assert 0.08 < metrics.eer(real, printed) < 0.3
