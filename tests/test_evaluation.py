import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

import faceproof
from faceproof.datasets.manifest import write_manifest
from faceproof.decision.profile import Profile
from faceproof.decision.verdicts import judge
from faceproof.errors import InputError
from faceproof.report import Percent, Report, ReportSection, Table
from faceproof.types import Family, Finding, Kind, Mode, Verdict

HOSTILE = "<script>alert(1)</script> $x^$ 50% a_b|c"


def rows_of(label, scores, **columns):
    identity = {"detector": "d", "model": "m1", "mode": "colour"}
    return [{"label": label, "score": score, **identity, **columns} for score in scores]


@pytest.fixture
def scores_file(tmp_path):
    def write(rows, name="scores.csv"):
        write_manifest(tmp_path / name, list({key: 0 for row in rows for key in row}), rows)
        return tmp_path / name

    return write


@pytest.fixture
def ladder():
    """Bona fide 0 to 99; `easy` is all above them, and `hard` overlaps their top fifth."""
    return [
        *rows_of("bonafide", range(50), camera="old"),
        *rows_of("bonafide", range(50, 100), camera="new"),
        *rows_of("attack", range(200, 300), species="easy", camera="old"),
        *rows_of("attack", range(80, 180), species="hard", camera="New"),
    ]


def only(*arguments, **options):
    [result] = faceproof.eval(*arguments, **options).results
    return result


def test_species_are_pooled_for_eer_and_the_worst_sets_a_target(scores_file, ladder):
    result = only(scores_file(ladder), at="apcer=5%")
    assert (result.species["easy"].eer, result.species["hard"].eer) == (0, 0.1)
    assert result.eer == pytest.approx(0.0675)
    assert (result.bpcer20, result.bpcer10) == (0.15, 0.1)
    assert result.unsupported_targets == [0.001, 0.01]
    point = result.decision
    assert (point.threshold, point.worst_species, point.supported) == (85, "hard", True)
    assert (point.apcer, point.apcer_pooled, point.bpcer) == (0.05, 0.025, 0.15)
    assert (point.acer, point.hter) == pytest.approx((0.1, 0.0875))
    for point in result.operating_points:
        assert point.target is None or getattr(point, point.rule) <= point.target
        assert point.bpcer_ci[0] <= point.bpcer <= point.bpcer_ci[1]
        assert point.apcer_ci[0] <= point.apcer <= point.apcer_ci[1]


def test_groups_share_one_threshold(scores_file, ladder):
    groups = only(scores_file(ladder), threshold=90, by="Camera").by["Camera"]
    found = {name.lower(): (group.bpcer, group.apcer_pooled) for name, group in groups.items()}
    assert found == {"old": (0, 0), "new": (0.2, 0.1)}
    assert groups["old"].bpcer_ci[1] == pytest.approx(0.071, abs=0.006)
    assert only(scores_file(ladder), where={"camera": "old"}).eer == 0


def test_intervals_resample_the_subject_column(scores_file):
    rows = [
        row
        for subject in range(5)
        for label, score in (("bonafide", 0), ("attack", 1))
        for row in rows_of(label, [score] * 100, subject=subject)
    ]
    result = only(scores_file(rows))
    assert (result.eer, result.subjects) == (0, 5)
    assert result.eer_ci[1] > 0.45


def test_a_development_file_sets_the_threshold(scores_file, ladder):
    shifted = scores_file([row | {"score": row["score"] + 10} for row in ladder], "eval.csv")
    point = only(shifted, dev=scores_file(ladder), at="bpcer=0.05").decision
    assert (point.bpcer, point.apcer) == (0.15, 0.05)
    assert point.dev_file.endswith("scores.csv")
    one_file = {"dev": shifted, "dev_where": {"camera": "new"}, "where": {"camera": "old"}}
    assert only(shifted, at="apcer=0%", **one_file).decision.threshold == 90
    with pytest.raises(InputError, match="with model m1"):
        only(shifted, dev=scores_file([row | {"model": "m2"} for row in ladder]))


def test_non_responses_are_reported_and_can_count_as_errors(scores_file):
    rows = rows_of("bonafide", range(8)) + rows_of("attack", range(10, 18))
    for label in ("bonafide", "attack"):
        rows += rows_of(label, [None, None], status="no face found")
    left_out = only(scores_file(rows))
    assert (left_out.eer, left_out.bonafide) == (0, 8)
    assert (left_out.non_responses.apnrr, left_out.non_responses.bpnrr) == (0.2, 0.2)
    assert left_out.non_responses.causes == {"no face found": 4}
    counted = only(scores_file(rows), non_responses_as_errors=True, at="bpcer=10%")
    assert (counted.eer, counted.bpcer10, counted.bpcer_at_apcer[0.2]) == (0.2, 1, 0.2)
    assert (counted.decision.threshold, counted.decision.supported) == (None, False)
    json.dumps(counted.to_dict(), allow_nan=False)


def test_polarity_is_never_guessed(scores_file, ladder, caplog):
    flipped = scores_file([row | {"score": -row["score"]} for row in ladder])
    assert only(flipped).auc < 0.02
    assert "--high-is bonafide" in caplog.text
    result = only(flipped, high_is="bonafide", at="apcer=5%")
    assert (result.decision.threshold, result.bpcer20, result.notes) == (-85, 0.15, [])


def test_a_matchers_file_gives_fmr_and_iapar(scores_file):
    rows = rows_of("genuine", [9, 8, 7, 1]) + rows_of("impostor", [0, 1, 2, 6])
    rows += rows_of("attack", [9, 3], species="mask")
    point = only(scores_file(rows), threshold=5).to_dict()["decision"]
    assert (point["fmr"], point["fnmr"]) == (0.25, 0.25)
    assert (point["vulnerability"]["iapar"], point["vulnerability"]["riapar"]) == (0.5, 0.75)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"where": {"species": "hard"}}, "'label' has no bonafide row"),
        ({"by": "gender"}, "no column 'gender'"),
        ({"at": "apcer=5"}, "like 0.05 or 5%"),
        ({"high_is": "up"}, "attack, bonafide"),
        ({"threshold": 1, "at": "eer"}, "goes without"),
    ],
)
def test_bad_options_name_the_cause(scores_file, ladder, options, message):
    with pytest.raises(InputError, match=message):
        only(scores_file(ladder), **options)


def test_an_output_never_replaces_its_input(scores_file, ladder):
    path = scores_file(ladder)
    for job in (lambda: only(path, report=path), lambda: faceproof.calibrate(path, path)):
        with pytest.raises(InputError, match="another name"):
            job()


def test_the_command_prints_json_and_loads_no_model_runtime(scores_file, ladder):
    path = scores_file(ladder + [row | {"detector": "morph"} for row in ladder])
    command = [sys.executable, "-X", "importtime", "-m", "faceproof", "eval", path, "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    results = json.loads(done.stdout)["results"]
    assert [(r["detector"], r["terms"]) for r in results] == [
        ("d", "morph"),
        ("morph", "morph"),
    ]
    assert results[0]["species"]["hard"]["eer"] == 0.1
    loaded = {line.split("|")[-1].strip().split(".")[0] for line in done.stderr.splitlines()}
    assert "numpy" in loaded
    assert not loaded & {"cv2", "onnxruntime", "ai_edge_litert", "openvino", "torch", "matplotlib"}


def test_the_report_stands_alone_and_keeps_text_as_text(scores_file, ladder, tmp_path, face_files):
    shutil.copy(face_files[0], tmp_path / "face.jpg")
    rows = [row | {"path": "face.jpg", "detector": HOSTILE} for row in ladder]
    path = scores_file([row | {"species": "=1+1"} if row["score"] >= 200 else row for row in rows])
    only(path, report=tmp_path / "plain.html", export=tmp_path / "out")
    page = (tmp_path / "plain.html").read_text("utf-8")
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert page.count("src=") == page.count('src="data:image/svg+xml') == 4
    assert "bona fide flagged" in page
    out = tmp_path / "out"
    assert {file.suffix for file in out.iterdir()} == {
        ".csv",
        ".md",
        ".tex",
        ".pdf",
        ".svg",
        ".png",
    }
    assert "\n'=1+1," in next(out.glob("species*.csv")).read_text("utf-8")
    assert r"\$x\^{}\$ 50\% a\_b" in (out / "attack-detection.tex").read_text("utf-8")
    assert r"a\_b\|c" in (out / "attack-detection.md").read_text("utf-8")
    assert "$x^$ 50%" in (out / "det-attack-detection.svg").read_text("utf-8")
    only(path, report=tmp_path / "faces.html", thumbnails=tmp_path)
    assert "data:image/jpeg" in (tmp_path / "faces.html").read_text("utf-8")


def test_tables_keep_numbers_in_csv_and_no_control_codes_in_a_terminal(tmp_path, capsys):
    table = Table(
        "T", ["Name", "Rate"], [["[red]a\x1b[2J", Percent(0.125, (0.1, 0.2), marked=True)]]
    )
    table.write(tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text().splitlines()[1].endswith(",0.125,0.1,0.2,*")
    Report("P", [ReportSection("S", [table])]).print()
    printed = capsys.readouterr().out
    assert "[red]a [2J" in printed
    assert "12.50%* (10.00 to 20.00)" in printed


def test_bona_fide_scores_alone_calibrate_a_bpcer(scores_file, tmp_path):
    scores = np.random.default_rng(0).random(200).round(2).tolist()
    rows = rows_of("bonafide", scores) + rows_of("bonafide", range(100), mode="depth")
    faceproof.calibrate(scores_file(rows), tmp_path / "profile.toml", bpcer="5%")
    thresholds = Profile.read(tmp_path / "profile.toml").for_model("d", "m1")
    assert thresholds[Mode.DEPTH] == pytest.approx(94)
    findings = [Finding("d", Family.MORPH, "m1", Mode.COLOUR, score) for score in scores]
    verdicts = [judge(finding, thresholds, Kind.DOCUMENT).verdict for finding in findings]
    assert 5 <= verdicts.count(Verdict.ATTACK) <= 10
    with pytest.raises(InputError, match="no attack row"):
        faceproof.calibrate(scores_file(rows), apcer=0.05)


def test_a_profile_is_tied_to_its_model(scores_file, ladder, caplog):
    profile = faceproof.calibrate(scores_file(ladder), apcer=0.01)
    assert "cannot support" in caplog.text
    assert profile.for_model("d", "m1") == {Mode.COLOUR: 81}
    assert profile.for_model("other", "m9") == {}
    profile.require_use({"d": "m1", "other": "m9"})
    with pytest.raises(InputError, match="set on model m1"):
        profile.for_model("d", "m2")
    with pytest.raises(InputError, match="the profile is for d"):
        profile.require_use({"other": "m9"})
    with pytest.raises(InputError, match="'model'"):
        faceproof.calibrate(scores_file([row | {"model": ""} for row in ladder]))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no thresholds"),
        ("threshold = 0.5", "threshold: Extra"),
        ("label,score", "not a profile"),
        ('[[thresholds]]\ndetector="d"\nmodel="m"\nmode="colour"\nthreshold=nan', "finite"),
        ('[[thresholds]]\ndetector="d"\nmodel="m"\nmode="colour"\nthreshold=1\n' * 2, "than one"),
    ],
)
def test_a_bad_profile_is_refused(tmp_path, text, message):
    (tmp_path / "profile.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        Profile.read(tmp_path / "profile.toml")


@pytest.mark.parametrize(
    ("name", "at"),
    [
        ("eer", "eer"),
        ("min-hter", "min-hter"),
        ("bpcer20", "apcer=5%"),
        ("far", "pooled-apcer=10%"),
    ],
)
def test_bob_pad_reference_values(test_data, name, at):
    folder = test_data / "scores" / "bob-pad"
    reference = json.loads((folder / "reference_values.json").read_text())["0"]
    point = only(folder / "scores-dev.csv", at=at, like_bob=True).decision
    found = [*map(point.apcer_by_species.get, reference["pai_order"]), point.apcer, point.bpcer]
    assert found == pytest.approx(reference["metrics"][name], abs=1e-12)
    assert point.threshold == pytest.approx(reference["thresholds"][name][0], abs=1e-9)


def test_bob_measure_values(test_data):
    """The expected values are bob.measure 6.1.1's."""
    folder = test_data / "scores" / "bob-measure"
    result = only(folder / "test-1.txt", dev=folder / "dev-1.txt", like_bob=True)
    found = result.eer, result.bpcer20, result.decision.apcer, result.decision.bpcer
    assert found == pytest.approx((0.06092679, 0.11205074, 0.05636743, 0.06131078))
    assert result.decision.threshold == pytest.approx(-0.008025286119635155)
    matcher = only(test_data / "scores" / "bob-vulnerability" / "scores-dev.csv", at="fnmr=0.1%")
    assert (matcher.eer, matcher.decision.vulnerability.iapar) == (0.0214, 0.0012)
