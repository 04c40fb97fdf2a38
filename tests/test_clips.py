"""Selfies, clips and `verify`. The clips are made from stills, so thresholds are set aside."""

import json
import sys

import cv2
import numpy as np
import pytest

import faceproof
from faceproof.cli import main
from faceproof.decision.profile import Profile
from faceproof.detectors.registry import load_detector
from faceproof.examples import MORPH, TSHIRT
from faceproof.faces.scene import find_faces
from faceproof.media.images import read_image
from faceproof.media.readers import open_media
from faceproof.pipeline.clips import ONE_SITTING_DISTANCE, largest_run_distance

pytestmark = pytest.mark.usefixtures("dlib_weights")
NOSE, FRAMES = 1, 6


def selfie_profile(threshold=1.0, clear_below=1.0):
    entry = {"detector": "selfie", "model": load_detector("selfie").model, "mode": "colour"}
    return Profile(thresholds=[entry | {"threshold": threshold, "clear_below": clear_below}])


@pytest.fixture(scope="module")
def people(face_files):
    return [read_image(face_files[number]) for number in (0, 1)]


def turning(rgb):
    """The middle of the face moves against its edge, as when a head turns."""
    face = find_faces(rgb)[0]
    y, x = np.indices(rgb.shape[:2], np.float32)
    nose_x, nose_y, _ = face.mesh[NOSE].tolist()
    relief = np.exp(-((x - nose_x) ** 2 + (y - nose_y) ** 2) / (0.3 * face.width) ** 2)
    shifts = np.linspace(-0.08, 0.08, FRAMES) * face.width
    return [cv2.remap(rgb, x + float(s) * relief, y, cv2.INTER_LINEAR) for s in shifts]


def moved_about(rgb):
    """One photo, tilted and lit anew for each frame of a noisy camera."""
    random, side = np.random.default_rng(0), len(rgb)
    corners = np.float32([[0, 0], [side, 0], [side, side], [0, side]])
    for _ in range(FRAMES):
        tilt = cv2.getPerspectiveTransform(corners, np.float32(random.normal(corners, 12)))
        frame = cv2.warpPerspective(rgb, tilt, (side, side), borderMode=cv2.BORDER_REFLECT)
        light = np.linspace(*random.uniform(0.7, 1.1, 2), side)[:, None]
        yield random.normal(frame * light, 3).clip(0, 255).astype(np.uint8)


@pytest.fixture
def clip(tmp_path):
    def write(frames, name="clip"):
        path = tmp_path / f"{name}.avi"
        writer = cv2.VideoWriter(path, cv2.VideoWriter.fourcc(*"MJPG"), 5, (512, 512))
        for frame in frames:
            writer.write(cv2.resize(frame, (512, 512))[..., ::-1])
        writer.release()
        return path

    return write


def test_a_selfie_has_two_thresholds_and_score_reproduces_it(people, face_files, tmp_path):
    def check(*thresholds):
        return faceproof.check(face_files[0], kind="selfie", profile=selfie_profile(*thresholds))

    score = check().checks["presentation"].score
    codes = [check(*pair).code for pair in ((score, 0), (1, score), (1, 1))]
    assert codes == ["print_or_screen", "uncertain", "ok"]
    assert faceproof.check(people[0], kind="live", profile=selfie_profile()).code == "needs_depth"
    assert faceproof.check(people[0], kind="live", profile=selfie_profile(0)).verdict == "attack"
    assert faceproof.check(people[0], profile=selfie_profile(0)).verdict == "clear"
    (tmp_path / "m.csv").write_text(f"path,label\n{face_files[0]},bonafide\n")
    scores = faceproof.score(tmp_path / "m.csv", tmp_path / "s.csv", kind="selfie")
    assert f",selfie,{load_detector('selfie').model},colour,{score},ok,ok," in scores.read_text()


@pytest.mark.parametrize(("kind", "threshold"), [("selfie", 0), ("selfie", 1), ("live", 0)])
def test_colour_neither_clears_nor_accuses_an_infrared_picture(people, kind, threshold):
    result = faceproof.check(people[0][..., 0], kind=kind, profile=selfie_profile(threshold))
    assert result.verdict == "inconclusive"


def test_a_face_on_a_chest_flags_a_selfie_whatever_the_selfie_model_says():
    result = faceproof.check(TSHIRT.picture, kind="selfie", profile=selfie_profile())
    assert (result.verdict, result.checks["presentation"].detector) == ("attack", "presentation")


def test_only_a_selfie_that_is_plainly_clear_is_spared_the_second_detector(face_files):
    def detectors(image, clear_below, **options):
        profile = selfie_profile(1, clear_below)
        result = faceproof.check(image, kind="selfie", profile=profile, **options)
        return [finding.detector for finding in result.faces[0].findings]

    plain = read_image(face_files[4])
    flat = np.full(plain.shape[:2], 600, np.uint16)
    assert detectors(plain, 1) == ["selfie"]
    assert detectors(plain, 0) == ["selfie", "presentation"]
    assert detectors(plain, 1, depth=flat) == ["selfie", "presentation"]


def test_a_clip_is_a_selfie_that_must_move_and_show_one_person(people, clip):
    def code(frames):
        result = faceproof.check(clip(frames), profile=selfie_profile())
        assert result.kind == "selfie"
        return result.code

    first, second = map(turning, people)
    assert code(first) == "ok"
    assert code([*first, first[0] // 30, np.zeros_like(first[0])]) == "ok"
    assert code(moved_about(people[0])) == code(first[:1]) == "still_clip"
    assert code([*first, second[0]]) == "person_changed"


@pytest.mark.parametrize("run", [slice(0, 2), slice(3, 6), slice(4, 16)])
def test_a_look_alike_stands_out_from_the_frames_noise_wherever_they_appear(run):
    descriptors = np.random.default_rng(0).normal(0, 0.02, (16, 128))
    assert largest_run_distance(descriptors) < ONE_SITTING_DISTANCE
    descriptors[run, 0] += 0.45
    assert largest_run_distance(descriptors) > ONE_SITTING_DISTANCE


def test_frames_are_pooled_in_check_and_score_alike(people, clip, tmp_path):
    path = clip(turning(people[0]))
    frames = [frame.capture.rgb for frame in open_media(path).frames()]
    pooled = faceproof.check(path, profile=selfie_profile()).checks["presentation"].score
    each = [faceproof.check(rgb, kind="selfie").faces[0].findings[0].score for rgb in frames]
    assert min(each) < pooled < max(each)
    (tmp_path / "m.csv").write_text(f"path,label\n{path},bonafide\n")
    assert f",{pooled}," in faceproof.score(tmp_path / "m.csv", tmp_path / "s.csv").read_text()
    # The median is the fourth of six, so just over it two frames are flagged.
    split = selfie_profile(np.nextafter(pooled, 1))
    assert faceproof.check(path, profile=split).code == "frames_disagree"
    assert faceproof.check(path, profile=selfie_profile(pooled)).verdict == "attack"


def test_a_clip_can_be_a_reference(people, clip):
    first, second = map(turning, people)
    assert faceproof.check(people[0], reference=clip(first).read_bytes()).match.same_person
    assert faceproof.check(people[0], reference=clip(second)).code == "different_person"
    mixed = faceproof.check(people[0], reference=clip(first + second))
    assert mixed.verdict == "error" and "person changes" in mixed.reason


def test_verify_is_clear_only_if_all_three_answers_are(people, clip):
    def verify(document, capture, threshold=1.0, **options):
        return faceproof.verify(document, capture, profile=selfie_profile(threshold), **options)

    holder = people[0]
    result = verify(holder, clip(turning(holder)))
    assert (result.verdict, result.capture.kind, result.match.same_person) == (
        "clear",
        "selfie",
        True,
    )
    assert result.document.faces[0].findings[0].mode == "reference"
    assert verify(MORPH.picture, holder).code == "morph"
    assert verify(holder, holder, threshold=0).code == "print_or_screen"
    assert verify(holder, people[1]).code == "different_person"
    assert verify(holder, holder[:40]).code == "no_face"
    assert verify(holder, b"no picture").code == verify(b"no picture", holder).code == "unreadable"
    assert verify(holder, holder, kind="live").code == "needs_depth"
    with pytest.raises(faceproof.InputError, match="selfie or live"):
        verify(holder, holder, kind="document")


def test_a_copy_of_the_documents_photo_is_no_selfie(people):
    photo = people[0]
    dimmed = cv2.resize(photo, None, None, 0.7, 0.7, cv2.INTER_AREA) // 4 * 3
    for copy in (photo, photo[15:, ::-1], dimmed):
        result = faceproof.verify(photo, copy, profile=selfie_profile())
        assert (result.verdict, result.code) == ("inconclusive", "same_photo")
    assert faceproof.verify(photo, turning(photo)[0], profile=selfie_profile()).verdict == "clear"


def test_verify_compares_the_two_faces_for_a_users_own_morph_detector(people):
    own = faceproof.CustomDetector(lambda _: 0.0, threshold=0.5)
    codes = [
        faceproof.verify(people[0], selfie, detectors=own, profile=selfie_profile()).code
        for selfie in (turning(people[0])[0], people[1])
    ]
    assert codes == ["ok", "different_person"]


def test_the_command_prints_the_three_parts_and_exits_as_check_does(
    face_files, monkeypatch, capsys
):
    command = ["faceproof", "verify", face_files[0], TSHIRT.picture, "--depth", TSHIRT.depth]
    for form in ([], ["--json"]):
        monkeypatch.setattr(sys, "argv", list(map(str, command + form)))
        with pytest.raises(SystemExit) as ended:
            main()
        assert ended.value.code == 1
    *table, line = capsys.readouterr().out.splitlines()
    assert [row.split()[1] for row in table[1:4]] == ["document", "live", "match"]
    assert json.loads(line).keys() >= {"verdict", "code", "reason", "document", "capture", "match"}
