import itertools
import json

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import faceproof
from faceproof.audit.systems import bonafide, face_detection
from faceproof.audit.systems.morph_rates import attack_potential
from faceproof.audit.systems.roles import is_on_torso
from faceproof.cli import build_app
from faceproof.datasets.manifest import read_manifest, write_manifest
from faceproof.errors import InputError
from faceproof.faces.baselines.finders import Detection
from faceproof.faces.matching.dlib_resnet import DlibResnet
from faceproof.faces.scene import find_faces
from faceproof.media.images import read_image, write_image
from faceproof.synth.morph_sets.morphing import morph
from faceproof.tables.write import write_csv

UPPER, LOWER = "130 60 270 210", "90 340 310 600"


def manifest(path, rows):
    write_manifest(path, list(dict.fromkeys(name for row in rows for name in row)), rows)
    return path


def honest(path, subject):
    return {"path": path, "label": "bonafide", "subject": subject}


def run(*arguments):
    result = CliRunner().invoke(
        build_app(), ["audit", *map(str, arguments)], catch_exceptions=False
    )
    return result.stdout


@pytest.fixture(scope="module")
def folder(face_files, tmp_path_factory):
    """Two photos of each of four people, and person 1's face shown under person 0's."""
    folder = tmp_path_factory.mktemp("audit")
    faces = [read_image(path) for path in face_files[:4]]
    for number, rgb in enumerate(faces):
        write_image(folder / f"{number}a.jpg", rgb)
        write_image(folder / f"{number}b.jpg", (0.8 * rgb[:, ::-1]).astype(np.uint8))
    canvas = np.full((640, 400, 3), 200, np.uint8)
    canvas[:240, 80:320] = cv2.resize(faces[0], (240, 240))
    canvas[240:] = cv2.resize(faces[1], (400, 400))
    write_image(folder / "attack.jpg", canvas)
    write_image(
        folder / "printed.png", cv2.resize(faces[1], (300, 300), interpolation=cv2.INTER_AREA)
    )
    write_image(folder / "empty.jpg", np.full_like(canvas, 200))
    points = [find_faces(rgb)[0].mesh[::3, :2] for rgb in faces[:2]]
    write_image(folder / "morph.jpg", morph(*faces[:2], *points))
    return folder


PEOPLE = [honest(f"{number}{shot}.jpg", number) for number in range(4) for shot in "ab"]
ATTACK = {"path": "attack.jpg", "label": "attack", "target": 1, "target_image": "printed.png"}


def test_detection_tells_faces_apart_by_place_unless_boxes_are_given(folder, tmp_path):
    rows = [
        ATTACK | {"scenario": "placed"},
        ATTACK | {"scenario": "<b>swapped", "Real Box": LOWER, "print_box": UPPER},
        ATTACK | {"scenario": "blank", "path": "empty.jpg"},
        ATTACK | {"scenario": "blank", "path": "missing.jpg"},
    ]
    path, report = manifest(folder / "detection.csv", rows), tmp_path / "r.html"
    (result,) = json.loads(run("detection", path, "--json", "--report", report))["results"]
    placed, swapped, blank, pooled = result["scenarios"]
    assert placed["real"]["found"] == placed["print"]["found"] == 1
    assert {placed["real"]["confidence"], placed["print"]["confidence"]} == {0, 1}
    assert placed["picks"]["largest"]["print"] == swapped["picks"]["largest"]["real"] == 1
    assert blank["pictures"] == blank["picks"]["largest"]["none"] == 1
    assert pooled["print"]["found"] == pytest.approx(2 / 3)
    assert sum(result["failures"].values()) == 1
    assert "&lt;b&gt;swapped" in report.read_text()


def test_a_size_outlier_is_dropped_before_confidence_is_normalised(folder, monkeypatch):
    found = [((150, 50, 250, 150), 0.8), ((140, 300, 260, 420), 0.9)]
    views = iter([found] * 5 + [[*found, ((190, 400, 200, 410), 0.1)]])
    finder = lambda rgb: [Detection(*detection) for detection in next(views)]  # noqa: E731
    monkeypatch.setattr(face_detection, "load_finder", lambda name: finder)
    (result,) = faceproof.audit.detection(manifest(folder / "o.csv", [ATTACK] * 6)).figures.results
    pooled = result.scenarios[-1]
    assert (result.size_outliers, pooled.real.confidence, pooled.print.confidence) == (1, 0, 1)


def test_a_lone_face_is_placed_by_the_body_around_it(test_data):
    right = []
    for sample in read_manifest(test_data / "tshirts/manifest.csv")[:24]:
        rgb = read_image(sample.path)
        if len(faces := find_faces(rgb)) == 1:
            right.append(is_on_torso(rgb, faces[0].box) == sample.is_attack)
    assert len(right) > 10
    assert np.mean(right) >= 0.9


def test_a_bad_box_is_refused(folder):
    path = manifest(folder / "box.csv", [ATTACK | {"print_box": "90 340 20 20"}])
    with pytest.raises(InputError, match="left top right bottom"):
        faceproof.audit.detection(path)


@pytest.mark.usefixtures("dlib_weights")
def test_matching_embeds_each_picture_once_and_keeps_nothing_unasked(folder, tmp_path, monkeypatch):
    calls, embed = [], DlibResnet.embed
    monkeypatch.setattr(DlibResnet, "embed", lambda *a: calls.append(1) or embed(*a))
    path = manifest(folder / "matching.csv", [*PEOPLE, ATTACK, ATTACK | {"path": "empty.jpg"}])
    before = set(folder.iterdir())
    figures = faceproof.audit.matching(path, fmr=["1%", 0.2], report=tmp_path / "r.html").figures
    assert (len(calls), set(folder.iterdir())) == (len(PEOPLE) + 2, before)
    (result,) = figures.results
    assert (result.mated, result.non_mated, result.failures_to_acquire["attack"]) == (4, 24, 1)
    too_strict, point = result.points
    assert too_strict.threshold is None
    assert "24 non-mated pairs are too few" in too_strict.note
    assert (point.fmr, point.fnmr, point.false_rejection) == (4 / 24, 0, 0)
    # The target has two photos, but the print was made from one of them.
    for rates, kind in zip(point.attacks, ("known", "unknown"), strict=True):
        assert (rates.reference, rates.attempted, rates.completed) == (kind, 2, 1)
        assert (rates.iapmr, rates.acceptance) == (1, 0.5)


@pytest.mark.usefixtures("dlib_weights")
def test_saved_embeddings_give_the_same_figures(folder, tmp_path):
    path = manifest(folder / "saved.csv", [*PEOPLE, ATTACK])
    options = ["matching", path, "--fmr", "20%", "--no-check", "--json"]
    first = run(*options, "--save-embeddings", tmp_path)
    again = run(*options, "--matcher", f"embeddings:{tmp_path / 'dlib.npz'}")
    assert json.loads(again)["results"] == json.loads(first)["results"]


@pytest.mark.usefixtures("dlib_weights")
def test_what_the_check_does_not_clear_is_rejected(folder, tmp_path):
    # Depth that cannot be read is never clear, though the matcher still sees the picture.
    unreadable = {"depth": "missing.png"}
    path = manifest(folder / "c.csv", [PEOPLE[0] | unreadable, *PEOPLE[1:], ATTACK | unreadable])
    (point,) = faceproof.audit.matching(path, fmr=0.2).figures.results[0].points
    assert (point.false_rejection, point.false_rejection_with_check) == (0, 1 / 8)
    assert (point.attacks[0].acceptance, point.attacks[0].acceptance_with_check) == (1, 0)


def test_a_plugin_is_given_the_printed_face_alone(folder, tmp_path):
    plugin = tmp_path / "sizes.py"
    plugin.write_text("def embed(rgb): return rgb.shape[:2]")
    path = manifest(folder / "p.csv", [ATTACK | {"print_box": "100 300 200 500"}])
    options = {"check": False, "thresholds": 0.5, "save_embeddings": tmp_path}
    faceproof.audit.matching(path, matchers=f"python:{plugin}", **options)
    assert np.load(tmp_path / "sizes.npz")["embeddings"].tolist() == [[300, 300], [340, 170]]


def test_blocks_give_the_rates_of_a_plain_loop(tmp_path, monkeypatch):
    monkeypatch.setattr(bonafide, "MAX_BLOCK_ROWS", 7)
    rng = np.random.default_rng(0)
    people = rng.integers(12, size=40)
    pairs = list(itertools.combinations(range(40), 2))
    mated = np.array([people[a] == people[b] for a, b in pairs])
    scores = (rng.normal(size=len(pairs)) + 2 * mated).round(1)  # with ties
    rows = [(f"{a}.jpg", f"{b}.jpg", score) for (a, b), score in zip(pairs, scores, strict=True)]
    write_csv(tmp_path / "cots.csv", ["probe", "reference", "score"], rows)
    path = manifest(tmp_path / "m.csv", [honest(f"{n}.jpg", p) for n, p in enumerate(people)])
    audit = faceproof.audit.matching(path, matchers=f"scores:{tmp_path / 'cots.csv'}", fmr=0.05)
    (point,) = audit.figures.results[0].points
    assert point.threshold == min(t for t in scores if (scores[~mated] > t).mean() <= 0.05)
    assert point.fmr == (scores[~mated] > point.threshold).mean()
    assert point.fnmr == pytest.approx((scores[mated] <= point.threshold).mean())
    assert point.false_rejection == pytest.approx(point.fnmr)


@pytest.mark.usefixtures("dlib_weights")
def test_a_morph_matches_its_own_contributors_only(folder, tmp_path):
    own = {"path": "morph.jpg", "label": "attack", "species": "own", "subject": 0, "subject2": 1}
    plain = own | {"path": "2a.jpg", "species": "plain"}
    path = manifest(folder / "morphs.csv", [*PEOPLE, own, plain, own | {"subject2": "absent"}])
    options = ["--attempts", "*b.jpg", "--threshold", "dlib=0.4", "--report", tmp_path / "r.html"]
    figures = json.loads(run("morphs", path, "--json", *options))
    assert figures["map"] == [[0.5]]
    assert figures["map_by_species"] == {"own": [[1]], "plain": [[0]]}
    assert "1 morphs are left out" in figures["notes"][0]
    with pytest.raises(InputError, match="24 non-mated pairs are too few"):
        faceproof.audit.morphs(path)


@pytest.fixture
def score_folder(tmp_path):
    (tmp_path / "FRS_Info.json").write_text('\ufeff{"A": [0.5, true], "B": [2, false]}')
    (tmp_path / "A.txt").write_text("m1 x 0.6 0.7\nm1 y 0.5 0.9\nm2 x 0.9 0.9\nm2 z 0.1 nan\n")
    (tmp_path / "B.txt").write_text(
        "m2\tz\t1\t1\r\nm2\tx\t1\t1\r\nm1\tx\t1\t3\r\nm1\ty\t2\t1\r\n\r\n"
    )
    return tmp_path


def test_morph_rates_worked_by_hand(score_folder):
    figures = faceproof.audit.morphs(scores=score_folder, fnmr={"A": "10%"}).figures
    assert figures.map == [[1, 0.5], [0.5, 0]]
    first, second = (system.rates[0] for system in figures.systems)
    assert (first.mmpmr, first.prodavg_mmpmr, first.rmmr) == (0.5, 0.25, 0.6)
    assert (second.mmpmr, second.prodavg_mmpmr, second.rmmr) == (1, 0.625, None)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("m1 x 1\nm1 y 1\nm2 x 1\n", "no line for m2 z"),
        ("m1 x 1\nm1 x 1\n", "line 2: m1 x is listed twice"),
        ("m1 x high\n", "line 1"),
        ("m3 x 1\n", "one contributor"),
    ],
)
def test_a_faulty_score_file_is_refused(score_folder, text, cause):
    (score_folder / "B.txt").write_text(text)
    with pytest.raises(InputError, match=cause):
        faceproof.audit.morphs(scores=score_folder)


def test_the_authors_matrix_cell_for_cell(test_data):
    rows = (test_data / "scores/map/expected.tsv").read_text().strip("\n").splitlines()[1:]
    found = json.loads(run("morphs", "--scores", test_data / "scores/map", "--json"))["map"]
    assert [[f"{cell:.1%}" for cell in row] for row in found] == [r.split()[1:] for r in rows]


@given(st.lists(st.tuples(*[st.integers(0, 4)] * 3), min_size=1, max_size=20))
def test_the_matrix_never_rises_with_attempts_or_systems(morphs):
    matrix = np.array(attack_potential(np.transpose(morphs), 4))
    assert matrix.shape == (4, 3)
    assert matrix[0, 0] == pytest.approx(np.mean([any(counts) for counts in morphs]))
    assert (np.diff(matrix, axis=0) <= 0).all()
    assert (np.diff(matrix, axis=1) <= 0).all()
