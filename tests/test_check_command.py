import csv
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from faceproof import examples
from faceproof.cli import main
from faceproof.examples import CLEAN, MORPH, TSHIRT
from faceproof.pipeline.check import Checker

COMMAND = [sys.executable, "-m", "faceproof", "check"]


@pytest.fixture
def check(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copy(CLEAN.picture, "clear.jpg")
    shutil.copy(MORPH.picture, "attack.jpg")
    Path("error.jpg").write_bytes(CLEAN.picture.read_bytes()[:9000])
    Image.new("RGB", (64, 64)).save("inconclusive.jpg")

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["faceproof", "check", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, capsys.readouterr().out.splitlines()

    return run


def verdicts(lines):
    return {result["path"]: result["verdict"] for result in map(json.loads, lines)}


@pytest.mark.parametrize(
    ("names", "status"),
    [
        (["clear"], 0),
        (["inconclusive", "clear"], 3),
        (["error", "inconclusive"], 2),
        (["error", "attack", "inconclusive"], 1),
    ],
)
def test_each_input_gets_a_line_and_the_worst_sets_the_status(names, status, check):
    code, lines = check("--json", *(f"{name}.jpg" for name in names))
    assert (code, [json.loads(line)["verdict"] for line in lines]) == (status, names)


def test_json_has_the_promised_fields(check):
    _, (line,) = check(
        TSHIRT.picture, "--depth", TSHIRT.depth, "--intrinsics=920,920,640,360", "--json"
    )
    result = json.loads(line)
    assert (result["schema"], result["kind"], result["verdict"]) == (1, "live", "attack")
    assert result["checks"]["morph"]["verdict"] == "not_applicable"
    assert set(result["checks"]["presentation"]) >= {"verdict", "score", "threshold", "reason"}
    assert [face["findings"][0]["mode"] for face in result["faces"]] == ["depth"] * 2


def test_the_examples_pass_and_a_wrong_verdict_fails_them(check, monkeypatch):
    code, lines = check("--examples")
    assert (code, [line.split()[0] for line in lines[1:]]) == (0, ["clear", "attack", "attack"])
    monkeypatch.setattr(examples, "EXAMPLES", [examples.Example(MORPH.picture, "clear")])
    assert check("--examples")[0] == 2


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["clear.jpg", "attack.jpg", "--depth", TSHIRT.depth],
        [".", "--reference", "clear.jpg"],
        ["clear.jpg", "--intrinsics", "1,2,3"],
        ["clear.jpg", "--profile", "missing.toml"],
        ["clear.jpg", "--annotate", "attack.jpg"],
        ["clear.jpg", "-o", "clear.jpg"],
    ],
)
def test_wrong_options_exit_2_before_any_verdict(arguments, check):
    assert check(*arguments) == (2, [])


def test_a_folder_hides_no_picture_and_an_empty_one_is_an_error(check):
    for name in ("in/.hidden", "in/empty", "elsewhere"):
        Path(name).mkdir(parents=True)
    pictures = ["in/.hidden/._a.jpg", "in/B.JPEG", "in/linked/c.jpg", "in/no suffix"]
    Path("in/linked").symlink_to("../elsewhere")
    Path("in/loop").symlink_to(".")
    for name in pictures:
        shutil.copy("inconclusive.jpg", name)
    Path("in/._B.JPEG").write_bytes(b"\x00\x05\x16\x07 resource fork")
    Path("in/notes.txt").write_text("no picture")
    os.mkfifo("in/pipe.jpg")
    code, lines = check("in", "in/empty", "--json")
    assert code == 2
    assert verdicts(lines) == dict.fromkeys(pictures, "inconclusive") | {"in/empty": "error"}


def test_any_file_name_stays_text(check):
    names = ["=1+1.jpg", "[bold]a.jpg", "two\nlines\x1b[2J.jpg", os.fsdecode(b"\xff.jpg")]
    for name in names:
        shutil.copy("inconclusive.jpg", name)
    assert list(verdicts(check(*names, "--json", "--annotate", "drawn")[1])) == names
    assert len(list(Path("drawn").iterdir())) == 4
    table = check(*names)[1]
    assert len(table) == 5 and all(line.isprintable() for line in table)
    assert "[bold]a.jpg" in table[2]
    assert check(*names, "-o", "out.csv") == (3, ["out.csv"])
    with Path("out.csv").open(newline="", encoding="utf-8") as file:
        assert [row["path"] for row in csv.DictReader(file)] == [
            "'=1+1.jpg",
            *names[1:3],
            r"\xff.jpg",
        ]


def test_annotations_overwrite_neither_inputs_nor_each_other(check):
    for folder in ("in/a", "in/b"):
        Path(folder).mkdir(parents=True)
        shutil.copy("clear.jpg", f"{folder}/photo.jpg")
    for _ in range(2):
        code, lines = check("in", "--annotate", "in/a", "--json")
        assert (code, list(verdicts(lines))) == (0, ["in/a/photo.jpg", "in/b/photo.jpg"])
    assert Path("in/a/photo.jpg").read_bytes() == CLEAN.picture.read_bytes()
    drawn = list(Path("in/a").glob("photo.*.jpg"))
    assert len(drawn) == 2
    assert check("in", drawn[0], "--annotate", "in/a") == (2, [])


def test_a_crash_on_one_input_is_its_error_and_a_stopped_run_resumes(check, monkeypatch):
    real_examine, seen = Checker.examine, []

    def flaky(checker, path, options):
        seen.append(Path(path).stem)
        if seen == ["attack", "clear", "error"]:
            raise KeyboardInterrupt
        if seen[-1] == "clear":
            raise MemoryError
        return real_examine(checker, path, options)

    monkeypatch.setattr(Checker, "examine", flaky)
    names = sorted(map(str, Path().glob("*.jpg")))
    assert check(*names, "-o", "out.jsonl")[0] == 130
    assert check(*names, "-o", "out.jsonl")[0] == 1
    assert seen == ["attack", "clear", "error", "error", "inconclusive"]
    written = verdicts(Path("out.jsonl").read_text().splitlines())
    assert list(written.values()) == ["attack", "error", "error", "inconclusive"]


def test_workers_give_the_same_lines_and_log_only_progress_and_a_summary(check):
    done = subprocess.run([*COMMAND, ".", "--workers", "2"], capture_output=True, text=True)
    assert (done.returncode, done.stdout.splitlines()) == check(".")
    logged = [line for line in done.stderr.splitlines() if not line.endswith(" of 4")]
    assert logged == ["4 inputs: 1 attack, 1 clear, 1 error, 1 inconclusive"]


def test_a_closed_pipe_is_neither_clear_nor_attack():
    reader, writer = os.pipe()
    os.close(reader)
    status = subprocess.call([*COMMAND, CLEAN.picture], stdout=writer, stderr=writer)
    os.close(writer)
    assert status == 2
