"""Every kind of report in a browser: nothing is cut off on a phone, a screen or A4."""

import shutil

import numpy as np
import pytest

import faceproof
from faceproof.datasets.manifest import write_manifest
from faceproof.examples import MORPH, TSHIRT
from tests.service.conftest import BROWSERS

LONG = "ExperimentalDetector_2026_final_WWWW_" * 2
A4_PIXELS = 703  # 186 mm between the margins
MEDIA = [("screen", 390), ("screen", 810), ("screen", 1280), ("print", A4_PIXELS)]
CUT_OFF = """() => [...document.querySelectorAll("article *")].filter(element => {
    const box = element.getBoundingClientRect();
    const hidden = element.matches("td, img") && !box.width;
    const broken = element.matches("img") && !element.naturalWidth;
    const spills = element.matches("td") && element.scrollWidth > element.clientWidth + 1;
    return hidden || broken || spills || box.left < 0 || box.right > innerWidth + 0.5;
}).map(element => element.outerHTML.slice(0, 100))"""
UNLABELLED = """() => [...document.querySelectorAll("td")].filter(cell =>
    !cell.closest("table").tHead.offsetHeight
    && getComputedStyle(cell, "::before").content == "none"
).length"""


@pytest.fixture(scope="module", params=BROWSERS)
def shown(request, tmp_path_factory):
    """Opens a report, holds it to every medium, and returns the page."""
    from tests.service.browsing import launched

    with launched(request.param, tmp_path_factory.mktemp("browser")) as browser:
        page = browser.new_page()

        def show(report):
            page.goto(report.as_uri())
            for medium, width in MEDIA:
                page.emulate_media(media=medium)
                page.set_viewport_size({"width": width, "height": 900})
                assert page.evaluate(CUT_OFF) == [], (medium, width)
                assert page.evaluate(UNLABELLED) == 0
            assert page.locator("h1 + .findings").is_visible()
            assert "by faceproof" in page.locator(".tested").inner_text()
            return page

        yield show


@pytest.fixture
def report(tmp_path):
    return tmp_path / "report.html"


def saved(path, rows):
    write_manifest(path, list(dict.fromkeys(name for row in rows for name in row)), rows)
    return path


@pytest.fixture
def people(face_files):
    return [{"path": file, "label": "bonafide", "subject": file.stem} for file in face_files]


def test_an_evaluation_of_many_detectors_with_long_names(shown, report, tmp_path, face_files):
    shutil.copy(face_files[0], tmp_path / f"{LONG}.jpg")
    random = np.random.default_rng(0)
    rows = [
        {"detector": f"{LONG}{number}", "label": label, "species": species, "score": score}
        | {"subject": f"{LONG}{index}", "path": f"{LONG}.jpg"}
        for number in range(8)
        for label, species, mean in [("bonafide", "", 0), ("attack", LONG, 1), ("attack", "b", 3)]
        for index, score in enumerate(random.normal(mean, 1, 4))
    ]
    # Plots are slow, so only one detector has them.
    scores = saved(tmp_path / "scores.csv", rows)
    faceproof.eval(scores, title=LONG).page.write_html(report)
    comparison = shown(report).locator("figure", has_text="D-EER by species")
    assert set(comparison.locator("th").all_inner_texts()) == {
        "Species",
        *(r["detector"] for r in rows),
    }
    assert comparison.locator("table").count() > 1
    faceproof.eval(
        scores, where={"detector": f"{LONG}0"}, by="subject", report=report, thumbnails=tmp_path
    )
    assert shown(report).locator("td img").count()


def test_several_face_detectors(shown, report, tmp_path):
    pytest.importorskip("torch")
    rows = [{"path": TSHIRT.picture, "label": "attack", "scenario": LONG}]
    manifest = saved(tmp_path / "m.csv", rows)
    faceproof.audit.detection(manifest, detectors=["default", "mtcnn"], report=report, workers=1)
    findings = shown(report).locator(".findings").inner_text()
    for name in ("default", "mtcnn"):
        assert f"{name} found the printed face in 100% of 1 attack" in findings


@pytest.mark.usefixtures("dlib_weights")
def test_the_real_matcher(shown, report, tmp_path, people, face_files):
    attack = {"label": "attack", "species": LONG, "subject": "02", "subject2": "03"}
    attack |= {"path": face_files[0], "target": "02", "print_box": "130 130 390 450"}
    manifest = saved(tmp_path / "m.csv", [*people, attack])
    options = {"thresholds": "distance:0.6", "report": report, "workers": 1}
    faceproof.audit.matching(manifest, by="subject", **options)
    assert "matched their target on dlib in 100%" in shown(report).inner_text(".findings")
    faceproof.audit.morphs(
        saved(manifest, [*people, attack | {"path": MORPH.picture}, attack]), **options
    )
    assert "of 2 morphs as all of their contributors" in shown(report).inner_text(".findings")


def test_a_data_set_audit(shown, report, tmp_path, people):
    rows = [
        row | {"split": split, "subject": LONG} for row in people for split in ("train", "test")
    ]
    faceproof.audit.dataset(saved(tmp_path / "m.csv", rows), report=report, workers=1)
    assert "Its splits overlap: 1 of 1 subjects" in shown(report).inner_text(".findings")
