"""Audits of a vendor's scores: its own units, groups, and audits that measure nothing."""

import itertools
import json
import subprocess
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

import faceproof
from faceproof.audit.systems import bonafide
from faceproof.cli import build_app
from faceproof.errors import InputError
from faceproof.tables.write import write_csv

PEOPLE = {"ann": "f", "bea": "F", "col": "m", "dan": "m"}
PHOTOS = [f"{person}{shot}.jpg" for person in PEOPLE for shot in (1, 2)]
# Distances: only dan's photos are far apart, and only ann and bea look alike.
ATTACKS = {"ann": 0.3, "col": 0.6}


def distance(first, second):
    people = {first[:3], second[:3]}
    if len(people) == 1:
        return 0.7 if people == {"dan"} else 0.2
    return 0.45 if people == {"ann", "bea"} else 0.9


@pytest.fixture
def lab(tmp_path):
    """A manifest whose attacks are prints of one person, and morphs of that one with bea."""

    def make(column="distance", value=lambda distance: distance, attacks=ATTACKS):
        rows = [[name, "bonafide", name[:3], "", "", "", PEOPLE[name[:3]]] for name in PHOTOS]
        rows += [[f"on-{who}.jpg", "attack", who, "bea", who, who, ""] for who in ATTACKS]
        header = ["path", "label", "subject", "subject2", "target", "species", "Gender"]
        write_csv(tmp_path / "manifest.csv", header, rows)
        pairs = [(a, b, distance(a, b)) for a, b in itertools.combinations(PHOTOS, 2)]
        pairs += [(photo, f"on-{who}.jpg", d) for who, d in attacks.items() for photo in PHOTOS]
        scores = [(a, b, value(d)) for a, b, d in pairs]
        write_csv(tmp_path / "vendor.csv", ["reference", "probe", column], scores)
        return {"manifest": tmp_path / "manifest.csv", "matchers": f"scores:{tmp_path}/vendor.csv"}

    return make


def matching(**options):
    return faceproof.audit.matching(check=False, workers=1, **options)


@pytest.mark.parametrize(
    ("scores", "threshold", "rule"),
    [
        (("distance",), 0.4932, "distance under 0.4932"),
        (("score", lambda distance: 100 - 100 * distance), 50.68, "similarity over 50.68"),
    ],
)
def test_a_deployed_threshold_is_in_the_vendors_units(lab, scores, threshold, rule):
    audit = matching(**lab(*scores), thresholds={"vendor": threshold})
    [point] = audit.figures.results[0].points
    assert (point.target_fmr, point.threshold) == (None, threshold)
    assert (point.fmr, point.fnmr) == (4 / 24, 1 / 4)
    assert [rates.iapmr for rates in point.attacks] == [1, 0]
    morphs = faceproof.audit.morphs(**lab(*scores), thresholds=threshold, workers=1)
    [system] = morphs.figures.systems
    assert (system.threshold, system.rates[0].mmpmr) == (threshold, 0.5)
    for page in (audit.page, morphs.page):
        assert rule in page.findings[0]
        assert f"-{threshold}" not in page.html()


def test_an_audit_can_be_exported_again(lab, tmp_path):
    page = faceproof.audit.morphs(**lab(), thresholds=0.5, workers=1).page
    assert page.export(tmp_path / "out") == page.export(tmp_path / "out") != []


def test_a_negated_distance_means_the_same(lab):
    audit = faceproof.audit.morphs(**lab(), thresholds={"vendor": -0.5}, workers=1)
    assert audit.figures.map == [[0.5], [0.5]]


def test_a_distance_between_embeddings_is_named_as_one(lab, tmp_path):
    vectors = [[1 + 2 * (n // 2) + 0.5 * (n % 2), 1] for n in range(8)] + [[1.1, 1], [9, 9]]
    names = [*PHOTOS, *(f"on-{who}.jpg" for who in ATTACKS)]
    np.savez(tmp_path / "own.npz", paths=names, embeddings=vectors, metric="euclidean")
    options = lab() | {"matchers": f"embeddings:{tmp_path / 'own.npz'}"}
    [named], [bare] = (
        (audits := matching(**options, thresholds=given)).figures.results[0].points
        for given in ("distance:0.6", 0.4)
    )
    assert (named.threshold, named.fnmr, named.attacks) == (0.6, 0, bare.attacks)
    assert any("which is a distance of 0.6" in warning for warning in audits.page.warnings)


def test_groups_share_the_threshold_and_attacks_take_their_targets_group(lab, monkeypatch):
    monkeypatch.setattr(bonafide, "MAX_BLOCK_ROWS", 3)
    [point] = matching(**lab(), thresholds=0.5, by="gender").figures.results[0].points
    found = {
        name: (group.mated, group.fnmr, group.non_mated, group.fmr, group.attacks[0].iapmr)
        for name, group in point.by["gender"].items()
    }
    assert found == {"f": (2, 0, 4, 1, 1), "m": (2, 0.5, 4, 0, 0)}
    with pytest.raises(InputError, match="'age' has 0"):
        matching(**lab(), by="age")


def test_the_command_takes_a_bare_threshold_and_a_title(lab, tmp_path):
    manifest, matcher = lab().values()
    options = ["--threshold", "0,45", "--fmr", "20%", "--by", "gender", "--no-check", "--json"]
    report = ["--report", tmp_path / "r.html", "--title", "For the client"]
    arguments = map(str, ["audit", "matching", manifest, "--matcher", matcher, *options, *report])
    found = json.loads(CliRunner().invoke(build_app(), list(arguments)).stdout)
    points = found["results"][0]["points"]
    assert [(point["target_fmr"], point["threshold"]) for point in points] == [
        (None, 0.45),
        (0.2, 0.9),
    ]
    assert "<h1>For the client</h1>" in (tmp_path / "r.html").read_text("utf-8")


@pytest.mark.parametrize("audit", [matching, faceproof.audit.morphs])
@pytest.mark.parametrize(
    ("scores", "threshold", "cause"),
    [
        ({"attacks": {}}, 0.5, "not in the file"),
        ({"column": "score"}, 0.5, "point the wrong way"),
        ({"column": "score", "value": lambda distance: -distance}, 0.5, "run from -0.7 to -0.2"),
        ({"value": lambda distance: 100 * distance}, 0.5, "run from 20 to 70"),
        ({"value": lambda distance: ""}, 0.5, "no score for the pair"),
    ],
)
def test_nothing_measured_is_an_error_and_no_rate(lab, audit, scores, threshold, cause, tmp_path):
    with pytest.raises(InputError, match=f"nothing was measured.*{cause}"):
        audit(**lab(**scores), thresholds=threshold, report=tmp_path / "r.html")
    assert not (tmp_path / "r.html").exists()


def test_a_matcher_that_always_fails_exits_with_2(lab, tmp_path):
    (tmp_path / "sdk.py").write_text("def embed(rgb): return None")
    options = [
        "--matcher",
        f"python:{tmp_path / 'sdk.py'}",
        "--threshold",
        "sdk=0.5",
        "--workers=1",
    ]
    line = [sys.executable, "-m", "faceproof", "audit", "morphs", lab()["manifest"], *options]
    done = subprocess.run(line, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "")
    assert "nothing was measured: sdk acquired no picture" in done.stderr


def test_a_species_without_scores_has_no_rate(lab):
    audit = faceproof.audit.morphs(**lab(attacks={"ann": 0.3}), thresholds=0.5, workers=1)
    assert [rates.mmpmr for rates in audit.figures.systems[0].rates] == [0.5, 1, None]
    assert any("1 of 2 morphs lack a score" in warning for warning in audit.page.warnings)


def test_a_system_that_matches_people_and_no_morph_gets_its_zero(lab):
    audit = faceproof.audit.morphs(**lab(), thresholds=0.25, workers=1)
    assert audit.figures.systems[0].rates[0].mmpmr == 0


def test_a_folder_at_whose_threshold_nobody_matches_needs_an_fnmr(tmp_path):
    (tmp_path / "FRS_Info.json").write_text('{"A": [0.6, true]}')
    (tmp_path / "A.txt").write_text("m x 0.3\nm y 0.4\n")
    with pytest.raises(InputError, match="nothing was measured"):
        faceproof.audit.morphs(scores=tmp_path)
    assert faceproof.audit.morphs(scores=tmp_path, fnmr={"A": "1%"}).figures.map == [[0]]


def test_detection_on_no_readable_picture_is_an_error(lab):
    with pytest.raises(InputError, match="nothing was measured: default ran on no picture"):
        faceproof.audit.detection(lab()["manifest"], workers=1)


def test_a_data_set_on_which_no_check_runs_is_not_called_clean(tmp_path, face_files):
    write_csv(tmp_path / "m.csv", ["path", "label"], [[file, "bonafide"] for file in face_files])
    with pytest.raises(InputError, match="nothing was measured: no check could run"):
        faceproof.audit.dataset(tmp_path / "m.csv", workers=1)


def test_saved_embeddings_do_not_replace_another_file(lab, tmp_path):
    (tmp_path / "sdk.py").write_text("def embed(rgb): return None")
    np.savez(tmp_path / "sdk.npz", weights=[1])
    options = {"matchers": f"python:{tmp_path / 'sdk.py'}", "save_embeddings": tmp_path}
    with pytest.raises(InputError, match="is not a file of saved embeddings"):
        matching(**lab() | options)
