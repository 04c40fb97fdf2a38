"""A calibration never leaves `check` worse off than it says."""

import pytest

import faceproof
from faceproof.datasets.manifest import write_manifest
from faceproof.decision.profile import Profile
from faceproof.errors import InputError
from faceproof.types import Mode

HUNDREDTHS = [step / 100 for step in range(100)]


def rows_of(label, scores, **columns):
    identity = {"detector": "morph", "model": "m1", "mode": "colour", "code": "ok"}
    return [{"label": label, "score": score, **identity, **columns} for score in scores]


@pytest.fixture
def saved(tmp_path):
    def save(rows):
        write_manifest(tmp_path / "table.csv", list(rows[0]), rows)
        return tmp_path / "table.csv"

    return save


@pytest.fixture
def output(tmp_path):
    return tmp_path / "profile.toml"


def test_framing_alone_sets_no_threshold(saved, output, tmp_path, face_files, caplog):
    manifest = saved([{"path": file, "label": "bonafide"} for file in face_files])
    scores = faceproof.score(manifest, tmp_path / "s.csv", detectors=["presentation"], workers=1)
    [entry] = faceproof.calibrate(scores, output, bpcer="50%").thresholds
    assert (entry.threshold, entry.bpcer.rate) == (0.5, 0)
    assert "only how a photo is framed" in caplog.text
    assert faceproof.check(face_files[0], profile=output).checks["presentation"].verdict == "clear"


def test_an_apcer_that_needs_the_framing_is_marked_as_not_held(saved):
    rows = rows_of("attack", [0.01] * 10 + [0.9] * 90, detector="presentation")
    [entry] = faceproof.calibrate(saved(rows), apcer="5%").thresholds
    assert (entry.threshold, entry.supported, entry.apcer.rate) == (0.5, False, 0.1)


def test_only_rows_that_check_would_judge_count(saved, caplog):
    rows = rows_of("bonafide", HUNDREDTHS) + rows_of("bonafide", [0.999] * 50, code="too_dark")
    rows += rows_of("bonafide", [0.9], detector="other", code="face_too_small")
    [entry] = faceproof.calibrate(saved(rows), bpcer="5%").thresholds
    assert (entry.threshold, entry.bpcer.samples) == (pytest.approx(0.94), 100)
    assert "50 too_dark" in caplog.text
    [result] = faceproof.eval(saved(rows[:150] + rows_of("attack", [1]))).results
    assert "include 50 scores of photos that `check` would send back" in result.notes[0]
    with pytest.raises(InputError, match="would judge no row"):
        faceproof.calibrate(saved(rows), where={"detector": "other"})


@pytest.mark.parametrize("scores", [range(100), [1.0] * 100])
def test_a_threshold_outside_the_scores_range_is_refused(saved, output, scores):
    with pytest.raises(InputError, match="scores run from 0 to 1"):
        faceproof.calibrate(saved(rows_of("bonafide", scores)), output)
    assert not output.exists()


def test_calibrating_one_mode_keeps_the_others(saved, output):
    rows = rows_of("bonafide", HUNDREDTHS) + rows_of("bonafide", HUNDREDTHS, mode="reference")
    faceproof.calibrate(saved(rows), output, bpcer="5%")
    faceproof.calibrate(saved(rows), output, bpcer="10%", where={"mode": "reference"})
    thresholds = Profile.read(output).for_model("morph", "m1")
    assert thresholds == pytest.approx({Mode.COLOUR: 0.94, Mode.REFERENCE: 0.89})


def test_each_target_moves_its_own_threshold_of_a_selfie(saved, output):
    rows = rows_of("bonafide", HUNDREDTHS, detector="selfie")
    scores = saved(rows + rows_of("attack", HUNDREDTHS, detector="selfie"))
    [alone] = faceproof.calibrate(scores, output, apcer="10%").thresholds
    assert (alone.threshold, alone.clear_below) == (None, 0.1)
    [added] = faceproof.calibrate(scores, output, bpcer="5%").thresholds
    assert (added.threshold, added.clear_below) == (pytest.approx(0.94), 0.1)
    assert (added.bpcer.rate, added.apcer.rate) == (0.05, 0.1)
    assert faceproof.calibrate(scores, bpcer="5%", apcer="10%").thresholds == [added]


def test_a_photo_is_not_replaced(saved, tmp_path, face_files):
    photo = tmp_path / "photo.jpg"
    photo.write_bytes(face_files[0].read_bytes())
    with pytest.raises(InputError, match="is not a profile"):
        faceproof.calibrate(saved(rows_of("bonafide", HUNDREDTHS)), photo)
    assert photo.read_bytes() == face_files[0].read_bytes()


def test_a_table_in_memory_calibrates_as_its_file_does(saved):
    import pyarrow

    rows = rows_of("bonafide", HUNDREDTHS)
    assert faceproof.calibrate(pyarrow.Table.from_pylist(rows)) == faceproof.calibrate(saved(rows))
