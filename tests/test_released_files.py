"""What users stored with an earlier release opens whole. See released/README.md."""

import csv
import json
import shutil
from pathlib import Path

import pytest

import faceproof
from faceproof.detectors.registry import load_detector
from faceproof.examples import TSHIRT

STORED = Path(__file__).parent / "released" / "339fd55"
MODEL = STORED / "tiny-morph"


def tiny_morph_rows(path):
    with path.open(encoding="utf-8-sig") as file:
        rows = [row for row in csv.DictReader(file) if row["detector"] == "tiny-morph"]
    return [row for row in rows if row["label"] == "bonafide"]


def fields(value, place=""):
    """Each leaf of a JSON value, by its place."""
    if not isinstance(value, dict | list):
        return {place: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {k: v for key, item in items for k, v in fields(item, f"{place}/{key}").items()}


def test_a_morph_model_keeps_its_scores(tmp_path):
    output = faceproof.score(STORED / "manifest.csv", tmp_path / "s.csv", detectors=[MODEL])
    rows = zip(tiny_morph_rows(STORED / "scores.csv"), tiny_morph_rows(output), strict=True)
    for then, now in rows:
        # The eight scores span 0.056. Faces may be framed a little differently than they were.
        assert float(now.pop("score")) == pytest.approx(float(then.pop("score")), abs=0.005)
        assert then.pop("model") == load_detector(MODEL).released_model
        assert then.items() <= now.items()


def test_a_presentation_model_keeps_its_scores_and_check_keeps_its_fields():
    then = json.loads((STORED / "check.json").read_text())
    now = faceproof.check(TSHIRT.picture, depth=TSHIRT.depth, detectors=[STORED / "tiny-fusion"])
    stored, current = fields(then), fields(now.to_dict())
    assert stored.keys() <= current.keys()
    for place in (
        "/schema",
        "/kind",
        "/checks/presentation/threshold",
    ):
        assert current[place] == stored[place]
    released = load_detector(STORED / "tiny-fusion").released_model
    assert released == stored["/faces/0/findings/0/model"]
    for place in ("/faces/0/findings/0/score", "/faces/1/findings/0/score"):
        assert current[place] == pytest.approx(stored[place], abs=0.05)


def test_a_profile_still_sets_its_models_threshold(face_files):
    result = faceproof.check(face_files[0], detectors=[MODEL], profile=STORED / "profile.toml")
    assert result.to_dict()["checks"]["morph"]["threshold"] == 0.6384533643722535


def test_a_score_file_gives_the_same_rates_and_thresholds(tmp_path, monkeypatch):
    shutil.copy(STORED / "scores.csv", tmp_path)
    monkeypatch.chdir(tmp_path)
    stored = fields(json.loads((STORED / "eval.json").read_text()))
    current = fields(faceproof.eval("scores.csv").to_dict())
    # Intervals depend on a method that may improve; counts, rates and thresholds do not.
    rates = {place: value for place, value in stored.items() if "_ci" not in place}
    rates |= {place: "morph" for place in rates if place.endswith("/terms")}  # see the changelog
    assert {place: current.get(place, "gone") for place in rates} == pytest.approx(rates)
    profile = faceproof.calibrate("scores.csv", bpcer="25%")
    assert [t.threshold for t in profile.thresholds] == [0.19801157712936404, 0.6384533643722535]
