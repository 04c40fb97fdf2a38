"""What programs, auditors and notebooks get from a check, and what no output may replace."""

import base64
import csv
import errno
import hashlib
import io
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import faceproof
from faceproof.detectors.registry import load_detector
from faceproof.examples import CLEAN, MORPH
from faceproof.pipeline.records import COLUMNS


def test_every_code_is_documented():
    page = (Path(__file__).parent.parent / "docs" / "check.md").read_text("utf-8")
    assert set(faceproof.Code) <= set(re.findall(r"`(\w+)`", page))


def test_a_row_can_be_traced_even_if_its_file_is_damaged(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "a.jpg").write_bytes(MORPH.picture.read_bytes())
    (tmp_path / "in" / "b.zip").write_bytes(b"PK\x03\x04 photos")
    (tmp_path / "in" / "c.pdf").write_bytes(b"%PDF-1.4 cut short")
    faceproof.screen(tmp_path / "in", tmp_path / "out.csv", workers=1)
    with (tmp_path / "out.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["code"] for row in rows] == ["morph", "unreadable", "unreadable"]
    for row in rows:
        assert row["sha256"] == hashlib.sha256(Path(row["path"]).read_bytes()).hexdigest()
        assert f"morph:{load_detector('morph').model}" in row["models"].split()
        assert row["version"] == faceproof.__version__


def test_a_data_uri_never_lands_in_a_result():
    encoded = base64.b64encode(MORPH.picture.read_bytes()).decode()
    for text, verdict in ((encoded, "attack"), (encoded[:501], "error")):
        uri = f"data:image/jpeg;base64,{text}"
        for result in (faceproof.check(uri), *faceproof.check_many([uri], workers=1)):
            assert (result.verdict, result.path) == (verdict, None)
            assert encoded[:80] not in str(result.to_dict())


def test_tables_go_in_and_come_out(tmp_path):
    arrow = pytest.importorskip("pyarrow")
    paths = [str(CLEAN.picture), str(MORPH.picture)]
    manifest = arrow.table({"path": paths, "label": ["bonafide", "attack"]})
    scores = faceproof.score(manifest, tmp_path / "s.csv", detectors="morph", workers=1)
    with scores.open(newline="") as file:
        written = [float(row["score"]) for row in csv.DictReader(file)]
    table = faceproof.to_table(faceproof.check_many(paths, workers=1), "pyarrow").to_pydict()
    assert tuple(table) == COLUMNS and table["verdict"] == ["clear", "attack"]
    assert table["morph_score"] == written


def test_check_many_takes_pictures_in_memory(tmp_path):
    content, pixels = MORPH.picture.read_bytes(), np.asarray(Image.open(MORPH.picture))
    pictures = [io.BytesIO(content), bytearray(content), pixels, Image.open(MORPH.picture)]
    mixed = faceproof.check_many([*pictures, CLEAN.picture, b""], workers=2, annotate=tmp_path)
    assert [result.code for result in mixed] == [*["morph"] * 4, "ok", "unreadable"]
    for picture in pictures:
        assert [result.code for result in faceproof.check_many(picture)] == ["morph"]


def test_verifications_turn_into_a_table(dlib_weights):
    pytest.importorskip("pyarrow")
    result = faceproof.verify(MORPH.picture, CLEAN.picture)
    [row] = faceproof.to_table(result, "pyarrow").to_pylist()
    assert (row["document_code"], row["capture_kind"]) == ("morph", "selfie")
    assert (row["verdict"], row["match_distance"]) == ("attack", result.match.distance)


def test_a_notebook_shows_the_verdict_and_a_name_stays_text(tmp_path):
    shown = faceproof.check(shutil.copy(MORPH.picture, tmp_path / "<b>&.jpg"))._repr_html_()
    assert ">attack<" in shown and "&lt;b&gt;&amp;.jpg" in shown


def test_a_full_disk_costs_the_picture_and_not_the_verdict(tmp_path, monkeypatch, caplog):
    def full(*arguments, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Image.Image, "save", full)
    with monkeypatch.context() as no_room_for_a_folder:
        no_room_for_a_folder.setattr(Path, "mkdir", full)
        (many,) = faceproof.check_many(MORPH.picture, annotate=tmp_path / "new", workers=1)
    assert many.verdict == faceproof.check(MORPH.picture, annotate=tmp_path).verdict == "attack"
    assert "No space left" in caplog.text and not list(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".jsonl"])
def test_a_command_replaces_only_its_own_kind_of_output(tmp_path, suffix):
    manifest, verdicts, scores = (tmp_path / f"{name}{suffix}" for name in "mvs")
    (tmp_path / "set.csv").write_text("path,label\nmissing.jpg,attack\n")
    shutil.copy(tmp_path / "set.csv", manifest)
    writers = {verdicts: lambda output: faceproof.screen("missing.jpg", output)}
    if suffix != ".jsonl":
        writers[scores] = lambda output: faceproof.score(tmp_path / "set.csv", output)
    for own, write in [*writers.items()] * 2:
        write(own)
    for own, write in writers.items():
        for other in {manifest, *writers} - {own}:
            before = other.read_bytes()
            with pytest.raises(faceproof.InputError, match="choose another name"):
                write(other)
            assert other.read_bytes() == before
