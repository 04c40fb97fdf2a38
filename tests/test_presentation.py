import json
from dataclasses import replace
from itertools import product

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import faceproof
from faceproof import metrics
from faceproof.datasets.manifest import read_manifest
from faceproof.detectors.papers.depth_variance import depth_variance
from faceproof.detectors.presentation.cues import body
from faceproof.detectors.presentation.cues.cue import Cue, combined_score, suspicion
from faceproof.detectors.presentation.face_depth import FaceDepth, nominal_scale
from faceproof.detectors.presentation.registration import shows_another_person
from faceproof.detectors.registry import load_detector
from faceproof.faces.crop import Region
from faceproof.faces.detect import Candidate
from faceproof.faces.mesh import fit_mesh
from faceproof.faces.scene import find_scene
from faceproof.media.captures import read_capture
from faceproof.pipeline.check import Checker
from faceproof.synth.sources.portraits import Portrait
from faceproof.synth.tshirt_sets.scene3d import studio
from faceproof.types import Capture, Depth, Family, Intrinsics, Kind, Mode, Verdict
from tools.body_cases import one_before_another
from tools.relief_cases import SURFACES, simulate_depth

DETECTOR = load_detector("presentation")


def verdict(scene):
    kind = Kind.LIVE if scene.capture.depth else Kind.DOCUMENT
    result = Checker.load(["presentation"]).assess(scene, kind, [Family.PRESENTATION])
    assert all(face.findings[0].status == "ok" for face in result.faces)
    return result.checks[Family.PRESENTATION]


def with_depth(scene, values, camera=None):
    return replace(scene, capture=Capture(scene.capture.rgb, Depth(values), camera))


def colour_verdict(rgb):
    return verdict(find_scene(Capture(np.ascontiguousarray(rgb))))


@pytest.fixture(scope="module")
def scenes(face_files):
    return [find_scene(read_capture(path)) for path in face_files[:4]]


@pytest.fixture(scope="module")
def live(scenes):
    return simulate_depth(scenes[0], "live", 0)


@pytest.fixture(scope="module")
def shoot(scenes):
    """Renders one of the faces as a person, from head to waist."""
    portraits = [Portrait.cut(scene.capture.rgb) for scene in scenes]

    def render(cloth, scenario="normal", *, wearer=0, printed=False, held=None):
        rng = np.random.default_rng(wearer)
        person = studio.Person.of(portraits[wearer], rng)
        target = portraits[1] if printed or held else None
        outfit = studio.random_outfit(cloth, rng, target if printed else None)
        return studio.shoot(person, outfit, scenario, rng, target, held)

    return render


@given(st.floats(-1e3, 1e3), st.floats(-1e3, 1e3))
def test_no_cue_can_talk_another_down(first, second):
    high, low = Cue("high", 1, 0.5, "high"), Cue("low", 1, -0.5, "low")
    score = combined_score({high: first, low: second})
    assert max(high.chance(first), low.chance(second)) - 1e-12 <= score <= 1
    if first > 1:
        assert score >= 0.5 and suspicion({high: first, low: second}) == "high"


@pytest.mark.parametrize("surface", SURFACES)
def test_only_a_live_head_is_clear(scenes, surface):
    for seed, scene in enumerate(scenes):
        check = verdict(with_depth(scene, simulate_depth(scene, surface, seed)))
        assert (check.verdict is Verdict.CLEAR) == (surface == "live")
        # Cloth that keeps a little of the hollows is held up, not accused.
        assert check.verdict is Verdict.ATTACK or surface in ("live", "wrapped")


@pytest.mark.parametrize("near", ["bright", "dark"])
def test_a_picture_is_not_its_own_depth(scenes, near):
    for scene in scenes:
        rgb = scene.capture.rgb
        blurred = cv2.GaussianBlur(rgb[..., 0], (0, 0), 3)
        for depth in (cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), blurred):
            result = faceproof.check(rgb, depth=depth, depth_near=near, detectors="presentation")
            assert result.code == "unusable_depth" and "copy of the picture" in result.reason


def test_a_finding_shows_its_evidence(scenes, live):
    face, flat = scenes[0].faces[0], np.full_like(live, 700)
    real, fake = (DETECTOR.examine(with_depth(scenes[0], d), face) for d in (live, flat))
    assert real.mode is fake.mode is Mode.DEPTH
    assert "flat" in fake.suspicion or "chest" in fake.suspicion
    assert fake.overlay.values.mean() > 1.5 * real.overlay.values.mean()
    profile = json.loads(json.dumps(real.to_dict(), allow_nan=False))["measures"]["depth_profile"]
    assert np.corrcoef(profile["measured"], profile["expected"])[0, 1] > 0.8
    assert not any(fake.measures["depth_profile"]["measured"])


def test_a_hollow_face_is_an_attack(scenes, live):
    assert verdict(with_depth(scenes[0], 2000 - live)).verdict is Verdict.ATTACK


def test_8_bit_depth_sideways_pictures_and_metres_clear_a_live_face(scenes, live):
    rgb, levels = scenes[0].capture.rgb, np.nan_to_num((live - 600) / 2).clip(0, 255)
    for picture, depth, near in (
        (rgb, levels.astype(np.uint8), "dark"),
        (np.rot90(rgb), np.rot90(live) / 1000, None),
    ):
        assert faceproof.check(picture, depth=depth, depth_near=near).verdict is Verdict.CLEAR
    inverted = faceproof.check(rgb, depth=levels.astype(np.uint8), depth_near="bright")
    assert inverted.verdict is not Verdict.CLEAR


@pytest.mark.parametrize("hole_mm", [25, 70, 1000])
def test_depth_missing_over_the_face_is_inconclusive(scenes, live, hole_mm):
    nose = scenes[0].faces[0].mesh[4, :2] * live.shape[::-1] / scenes[0].capture.size
    holed = cv2.circle(live.copy(), nose.astype(int), hole_mm // 2, np.nan, -1)
    scene = with_depth(scenes[0], holed)
    assert DETECTOR.examine(scene, scene.faces[0]).mode is Mode.COLOUR
    assert verdict(scene).verdict is Verdict.INCONCLUSIVE
    assert "missing" in verdict(scene).reason


def test_unregistered_depth_is_inconclusive(scenes, live):
    for depth in (live[:-30], np.roll(live, 10, axis=1), live[:, ::-1]):
        check = verdict(with_depth(scenes[0], depth))
        assert check.verdict is Verdict.INCONCLUSIVE
        assert "not registered" in check.reason


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("shift_mm", [-14, 14])
def test_slightly_shifted_depth_is_never_clear(scenes, axis, shift_mm):
    for seed, scene in enumerate(scenes):
        depth = np.roll(simulate_depth(scene, "live", seed), shift_mm // 2, axis)
        assert verdict(with_depth(scene, depth)).verdict is not Verdict.CLEAR


def test_depth_of_a_head_with_another_outline_is_inconclusive(scenes):
    depth = simulate_depth(scenes[3], "live", 3)
    assert all(verdict(with_depth(s, depth)).verdict is Verdict.INCONCLUSIVE for s in scenes[:3])


def test_a_suspect_depth_is_held_against_the_pictured_hair_and_shoulders(scenes, live):
    rgb, face = scenes[0].capture.rgb, scenes[0].faces[0]
    own = FaceDepth.sample(with_depth(scenes[0], live).capture, face)
    without_hair = own.grid.copy()
    without_hair[: len(without_hair) // 3] = 1000
    bald = replace(own, grid=without_hair)
    assert not shows_another_person(rgb, own, signs=0.35)
    assert shows_another_person(rgb, bald, signs=0.35)
    assert not shows_another_person(rgb, bald, signs=0.1)


def test_poor_depth_does_not_accuse_a_live_face_but_still_flags_a_flat_one(scenes, live):
    for depth in (live[::6, ::6], simulate_depth(scenes[0], "live", 0, noise_mm=25)):
        assert verdict(with_depth(scenes[0], depth)).verdict is Verdict.INCONCLUSIVE
    flat = simulate_depth(scenes[0], "flat", 0, distance_mm=2500, noise_mm=10)
    assert verdict(with_depth(scenes[0], flat)).verdict is Verdict.ATTACK


@pytest.mark.parametrize(
    ("scale", "reason"),
    [(0.5, "smaller"), (0.8, "relief of a face"), (1, "relief of a face"), (1.6, "larger")],
)
def test_intrinsics_give_the_faces_size(scenes, live, scale, reason):
    focal = 725 / nominal_scale(scenes[0].faces[0]) / scale
    assert reason in verdict(with_depth(scenes[0], live, Intrinsics(focal, focal, 256, 256))).reason


def test_depth_variance_is_the_deviation_at_the_landmarks(scenes, live):
    scene, baseline = scenes[0], load_detector("depth-variance")
    face, ramp = scene.faces[0], np.tile(np.arange(256.0), (256, 1)) + 500
    deviation = depth_variance(with_depth(scene, ramp).capture, face)
    assert deviation == pytest.approx(face.mesh[:, 0].std() / 2, rel=0.01)
    real, flat = (baseline.examine(with_depth(scene, d), face) for d in (live, ramp * 0 + 700))
    assert real.score < baseline.thresholds[Mode.DEPTH] < flat.score
    for unusable in (scene, with_depth(scene, ramp * np.nan), with_depth(scene, ramp[:100])):
        assert baseline.examine(unusable, face).score is None


@pytest.mark.parametrize("scenario", ["normal", "covered"])
def test_a_face_on_a_chest_is_an_attack_from_colour_alone(shoot, scenario):
    shot = shoot("navy", scenario, printed=True)
    check = colour_verdict(shot.rgb)
    assert check.verdict is Verdict.ATTACK and "chest" in check.reason
    assert colour_verdict(shot.rgb[int(shot.real_box[3]) :]).verdict is Verdict.ATTACK
    holes = np.zeros_like(shot.depth)
    assert faceproof.check(shot.rgb, depth=holes).verdict is Verdict.ATTACK


def test_stepping_close_does_not_beat_depth(shoot):
    shot = shoot("white", printed=True)
    left, top, right, bottom = np.add(shot.print_box, (-30, -40, 30, 30)).astype(int)
    rgb, depth = (image[top:bottom, left:right] for image in (shot.rgb, shot.depth))
    assert faceproof.check(rgb, depth=depth).verdict is Verdict.ATTACK


def test_one_person_before_another_is_no_attack(shoot):
    behind, front = (
        find_scene(Capture(shoot(cloth, wearer=wearer).rgb[:600, 340:940].copy()))
        for wearer, cloth in ((0, "navy"), (2, "yellow"))
    )
    assert verdict(behind).verdict is Verdict.CLEAR
    for seed in range(3):
        scene = find_scene(Capture(one_before_another(behind, front, seed)))
        around = [body.measure_placement(scene, face).body_around for face in scene.faces]
        assert len(around) == 2 and max(around) > body.ON_CHEST.limit
        assert verdict(scene).verdict is Verdict.CLEAR


def test_a_framed_print_is_not_excused_by_another_colour_below_it(shoot, scenes):
    picture = shoot("white").rgb.copy()
    picture[330:500, 565:715] = cv2.resize(scenes[1].capture.rgb[:, 30:-30], (150, 170))
    picture[500:, 470:810] = (40, 90, 40)
    scene = find_scene(Capture(picture))
    lowest = max(scene.faces, key=lambda face: face.centre[1])
    placement = body.measure_placement(scene, lowest)
    assert replace(placement, border=0.0).score < 0.5 < placement.score


def test_a_masked_face_is_found_and_a_phantom_on_its_torso_is_not(shoot):
    shot = shoot("white", "mask", wearer=2)
    (face,) = find_scene(Capture(shot.rgb)).faces
    assert face.box == pytest.approx(shot.real_box, abs=0.3 * face.width)
    x, y = face.centre
    # The mesh alone finds some of these plausible.
    for down, angle in product((100, 200), (-0.4, 0.4, 0.8)):
        assert fit_mesh(shot.rgb, Candidate(Region(x, y + down, 450, angle), 0.5)) is None


def test_tight_crops_do_not_tie_and_rank_above_a_view_of_empty_space(scenes):
    wide = np.pad(scenes[0].capture.rgb, ((600, 0), (500, 500), (0, 0)), constant_values=200)
    open_view, *crops = (
        DETECTOR.examine(scene, scene.faces[0]).score
        for scene in (find_scene(Capture(wide)), *scenes)
    )
    assert len(set(crops)) == len(crops)
    assert open_view < min(crops) and max(crops) < 0.02


def test_a_ghost_image_over_the_chest_is_no_attack_but_another_face_is(shoot):
    def with_small_face(wearer, width=105):
        page, source = shoot("grey").rgb.copy(), shoot("grey", wearer=wearer)
        x, y = (np.add(source.real_box[:2], source.real_box[2:]) / 2).astype(int)
        small = cv2.resize(
            source.rgb[max(y - 85, 0) : y + 85, x - 70 : x + 70], (width, round(1.22 * width))
        )
        under = page[370:, x - width // 2 :][: len(small), :width]
        under[:] = 0.8 * small + 0.2 * under
        scene = find_scene(Capture(page))
        assert len(scene.faces) == 2
        return verdict(scene).verdict

    assert with_small_face(0) is Verdict.CLEAR
    assert with_small_face(2) is Verdict.ATTACK
    assert with_small_face(0, width=130) is Verdict.ATTACK


def test_a_photo_with_a_border_is_no_attack_as_a_document(scenes):
    for scene in scenes:
        scan = np.pad(scene.capture.rgb, ((300, 300), (400, 400), (0, 0)), constant_values=250)
        assert faceproof.check(scan).checks[Family.PRESENTATION].verdict is Verdict.CLEAR


def test_a_tight_crop_is_clear_without_segmenting(scenes, monkeypatch):
    monkeypatch.delattr(body, "person_in")
    assert all(verdict(scene).verdict is Verdict.CLEAR for scene in scenes)


def test_the_kinect_set_is_told_from_its_attacks(test_data):
    scenes, scores = {}, {"bonafide": [], "attack": []}
    for sample in read_manifest(test_data / "depth/manifest.csv"):
        capture = read_capture(sample.path, sample.file("depth"))
        if sample.path not in scenes:
            scenes[sample.path] = find_scene(capture)
        scene = replace(scenes[sample.path], capture=capture)
        scores[sample.get("label")].append(DETECTOR.examine(scene, scene.faces[0]).score)
    assert metrics.eer(scores["bonafide"], scores["attack"]) <= 0.01
