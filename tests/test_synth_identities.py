import numpy as np
import pytest

pytest.importorskip("openvino")

import faceproof
from faceproof.datasets.manifest import read_manifest
from faceproof.faces.matching.dlib_resnet import SAME_PERSON_DISTANCE, dlib_resnet
from faceproof.faces.scene import find_faces
from faceproof.media.images import read_image
from faceproof.synth.identity_set import VARIATIONS
from faceproof.synth.latent.boundaries import ATTRIBUTES, KINDS, boundaries, person_style
from faceproof.synth.latent.fitting import fit_boundaries
from faceproof.synth.sources.attributes import measure
from faceproof.synth.sources.generator import generator
from faceproof.synth.tshirt_sets.casting import PRINTS, cast, generated_people


def seen(path):
    rgb = read_image(path)
    return rgb, find_faces(rgb)[0]


@pytest.fixture(scope="module")
def person(tmp_path_factory):
    manifest = faceproof.synth.identities(tmp_path_factory.mktemp("people"), count=1, seed=3)
    return {sample.get("variation"): sample for sample in read_manifest(manifest)}


@pytest.fixture(scope="module")
def pictures(person):
    return {name: seen(sample.path) for name, sample in person.items()}


def test_each_variation_moves_its_attribute_in_the_picture(pictures):
    assert list(pictures) == list(VARIATIONS) and len(pictures) == 11
    neutral = measure(*pictures["neutral"])
    assert abs(neutral["yaw"]) < 7
    for name, changes in VARIATIONS.items():
        for attribute in changes.keys() - {"age"}:
            moved = measure(*pictures[name])[attribute] - neutral[attribute]
            assert 0.25 < moved / changes[attribute] < 2, name


@pytest.mark.usefixtures("dlib_weights")
def test_variations_and_the_print_of_that_name_match_and_a_stranger_does_not(
    person, pictures, face_files, tmp_path
):
    (printed,) = cast(tmp_path, PRINTS, generated_people(PRINTS, 1, 3), 1, 3, 1)
    assert printed.subject == person["neutral"].get("subject")
    matcher = dlib_resnet()
    shown = [*pictures.values(), seen(tmp_path / printed.path), seen(face_files[0])]
    vectors = np.array([matcher.embed(*picture) for picture in shown])
    *same, stranger = np.linalg.norm(vectors[1:] - vectors[0], axis=1)
    assert max(same) < SAME_PERSON_DISTANCE < stranger


def test_a_run_of_people_covers_every_kind():
    estimates = [boundaries().estimate(person_style(0, n)) for n in range(len(KINDS))]
    assert {tuple(round(e[name], 1) for name in ATTRIBUTES[:3]) for e in estimates} == set(KINDS)


def test_fitting_recovers_known_attributes_and_keeps_edits_apart():
    styles = np.array([generator().style(5, index) for index in range(700)], float)
    truth = boundaries()
    fitted, explained = fit_boundaries(styles[:600], styles[:600] @ truth.normals.T + truth.offsets)
    assert explained.min() > 0.95
    before, after = map(truth.estimate, (styles[650], fitted.shifted(styles[650], {"yaw": 10})))
    assert after["yaw"] - before["yaw"] == pytest.approx(10, abs=0.5)
    assert after["age"] == pytest.approx(before["age"], abs=0.5)
