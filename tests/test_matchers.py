import json
import logging
import shlex
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx import TensorProto, helper, numpy_helper

from faceproof.errors import InputError, MissingExtraError
from faceproof.faces.baselines.finders import load_finder
from faceproof.faces.crop import Region
from faceproof.faces.matching.align import ARCFACE_TEMPLATE, aligned_region
from faceproof.faces.matching.base import ListedPicture, SampleError
from faceproof.faces.matching.command import split_command
from faceproof.faces.matching.registry import load_matcher
from faceproof.faces.scene import find_faces
from faceproof.media.images import read_image, write_image


def save_network(path, nodes, constants, input_shape, outputs):
    graph = helper.make_graph(
        nodes,
        "small",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, input_shape)],
        [helper.make_tensor_value_info(n, TensorProto.FLOAT, s) for n, s in outputs.items()],
        [numpy_helper.from_array(np.float32(v), name) for name, v in constants.items()],
    )
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path
    )
    return path


def chip_echo(path, *, scales_itself=False):
    """A network with ArcFace's signature whose embedding is its input."""
    nodes = [helper.make_node("Flatten", ["scaled" if scales_itself else "x"], ["y"])]
    if scales_itself:
        nodes[:0] = [
            helper.make_node("Sub", ["x", "mean"], ["centred"]),
            helper.make_node("Mul", ["centred", "gain"], ["scaled"]),
        ]
    constants = {"mean": 127.5, "gain": 1 / 127.5}
    return save_network(path, nodes, constants, ["N", 3, 112, 112], {"y": ["N", 3 * 112 * 112]})


def main_face(path):
    rgb = read_image(path)
    return rgb, find_faces(rgb)[0]


@pytest.mark.usefixtures("dlib_weights")
def test_the_network_gives_dlibs_own_numbers():
    y, x, channel = np.indices((150, 150, 3))
    chip = ((3 * x + y * (channel + 1)) % 256).astype(np.uint8)
    # From dlib 20.0.1's compute_face_descriptor.
    expected = [-0.066827, 0.111254, 0.038985, 0.004034, -0.068439, -0.057131, -0.042119, -0.032759]
    assert load_matcher("dlib").describe(chip[None])[0, :8] == pytest.approx(expected, abs=1e-5)


@pytest.mark.usefixtures("dlib_weights")
def test_chips_from_the_mesh_agree_with_dlibs_own(face_files):
    # From dlib 20.0.1, with its HOG detector and five-point alignment.
    theirs = json.loads(Path(__file__).with_name("dlib_descriptors.json").read_text())
    matcher = load_matcher("dlib")
    ours = [matcher.embed(*main_face(face_files[0].with_name(name))) for name in theirs]
    distances = 1 - matcher.similarity(np.array(ours), np.array(list(theirs.values())))
    assert distances.diagonal().max() < 0.2
    assert distances[~np.eye(len(ours), dtype=bool)].min() > 0.5


@given(st.floats(-500, 500), st.floats(-500, 500), st.floats(5, 2000), st.floats(-3, 3))
def test_alignment_recovers_any_placement(x, y, side, angle):
    template = ARCFACE_TEMPLATE / 112
    found = aligned_region(Region(x, y, side, angle).to_picture(template), template)
    assert (found.x, found.y, found.side, found.angle) == pytest.approx(
        (x, y, side, angle), abs=1e-6
    )


@pytest.mark.parametrize("scales_itself", [False, True])
def test_arcface_is_fed_an_aligned_rgb_chip_from_minus_one_to_one(
    face_files, tmp_path, scales_itself
):
    matcher = load_matcher(f"arcface:{chip_echo(tmp_path / 'a.onnx', scales_itself=scales_itself)}")
    planes = matcher.embed(*main_face(face_files[0])).reshape(3, 112, 112)
    assert -1.001 < planes.min() < -0.5 < 0.5 < planes.max() < 1.001
    assert (
        planes[0, 60:80, 30:80].mean() > planes[2, 60:80, 30:80].mean()
    )  # skin is redder than blue
    chip = np.ascontiguousarray(((planes + 1) * 127.5).clip(0, 255).transpose(1, 2, 0), np.uint8)
    assert find_faces(chip)[0].eyes == pytest.approx(ARCFACE_TEMPLATE[:2] + 0.5, abs=3)


def test_a_hub_models_licence_is_shown_before_it_is_fetched(tmp_path, monkeypatch, caplog):
    hub = pytest.importorskip("huggingface_hub")

    def download(repository, filename):
        assert (repository, filename) == ("lab/faces", "onnx/r18.onnx")
        assert "cc-by-nc-4.0" in caplog.text
        return chip_echo(tmp_path / "r18.onnx")

    card = SimpleNamespace(card_data=SimpleNamespace(license="cc-by-nc-4.0"))
    monkeypatch.setattr(hub, "model_info", lambda repository: card)
    monkeypatch.setattr(hub, "hf_hub_download", download)
    with caplog.at_level(logging.WARNING):
        assert load_matcher("arcface:hf://lab/faces/onnx/r18.onnx").name == "r18"


def test_retinaface_decodes_priors_and_is_fed_bgr_less_the_mean(tmp_path):
    priors = 2 * (80**2 + 40**2 + 20**2)
    # The prior of 128 pixels in row 10 and column 20 of the middle grid, and its weaker neighbour.
    chosen = 2 * 80**2 + 2 * (10 * 40 + 20) + 1
    offsets, chance = np.zeros((1, priors, 4)), np.zeros((1, priors, 2))
    offsets[0, chosen] = 1, 0, 0, 1
    chance[0, [chosen, chosen + 2], 1] = 1, 0.9
    # The confidence is a hundredth of the mean of the first input plane.
    nodes = [
        helper.make_node("Mul", ["x", "first"], ["plane"]),
        helper.make_node("ReduceMean", ["plane"], ["level"], keepdims=0),
        helper.make_node("Mul", ["chance", "level"], ["classes"]),
        helper.make_node("Identity", ["offsets"], ["boxes"]),
        helper.make_node("Identity", ["zeros"], ["points"]),
    ]
    constants = {"offsets": offsets, "chance": chance, "zeros": np.zeros((1, priors, 10))}
    constants["first"] = np.reshape([0.03, 0, 0], (3, 1, 1))
    outputs = {"boxes": [1, priors, 4], "classes": [1, priors, 2], "points": [1, priors, 10]}
    path = save_network(tmp_path / "r.onnx", nodes, constants, [1, 3, "H", "W"], outputs)
    find = load_finder(f"retinaface:{path}")
    (found,) = find(np.full((1280, 1280, 3), (0, 0, 184), np.uint8))
    x, y, half_height = 20.5 * 16 + 12.8, 10.5 * 16, 64 * np.exp(0.2)
    assert found.box == pytest.approx(
        2 * np.array([x - 64, y - half_height, x + 64, y + half_height])
    )
    assert found.confidence == pytest.approx(0.8, abs=0.01)
    assert find(np.zeros((50, 90, 3), np.uint8)) == []
    with pytest.raises(InputError, match="not an ArcFace network"):
        load_matcher(f"arcface:{path}")


@pytest.mark.parametrize(
    ("name", "needs"), [("default", "cv2"), ("dlib", "dlib"), ("mtcnn", "torch")]
)
def test_each_detector_finds_the_face(face_files, name, needs):
    pytest.importorskip(needs)
    rgb, face = main_face(face_files[0])
    box = max(load_finder(name)(rgb), key=lambda detection: detection.confidence).box
    assert np.reshape(box, (2, 2)).mean(0) == pytest.approx(face.centre, abs=0.2 * face.width)


def test_a_missing_detector_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "dlib", None)
    with pytest.raises(MissingExtraError, match=r"\[dlib\]"):
        load_finder.__wrapped__("dlib")


@pytest.fixture
def grey(tmp_path):
    def make(level):
        path = tmp_path / f"$(touch x) {{probe}} {level}.png"
        write_image(path, np.full((8, 8, 3), level, np.uint8))
        return ListedPicture(path)

    return make


PLUGIN = """
import os, time
def embed(rgb):
    level = int(rgb[0, 0, 0])
    print("chatter")
    if level == 1: os._exit(1)
    if level == 2: time.sleep(600)
    if level == 3: raise TimeoutError("licence server")
    return {4: None, 5: [float("nan"), 1], 6: [1, 2, 3]}.get(level, [level, 1])
"""


def test_a_plugins_failure_costs_one_picture(tmp_path, grey, capfd):
    (tmp_path / "mine.py").write_text(PLUGIN)
    matcher = load_matcher(f"python:{tmp_path / 'mine.py'}", timeout=3)
    causes = ["crashed", "no answer in 3 s", "licence server", "no face", "finite", "3 numbers"]
    for level, cause in enumerate(causes, start=1):
        assert matcher.template(grey(100)).tolist() == [100, 1]
        with pytest.raises(SampleError, match=cause):
            matcher.template(grey(level))
    matcher.close()
    assert "chatter" not in capfd.readouterr().out


def test_a_plugin_may_have_its_own_templates_and_comparison(tmp_path, grey):
    (tmp_path / "own.py").write_text(
        "class Template:\n    def __init__(self, level): self.level = level\n"
        "def embed(rgb): return Template(int(rgb[0, 0, 0]))\n"
        "def compare(reference, probe): return reference.level / probe.level\n"
    )
    matcher = load_matcher(f"python:{tmp_path / 'own.py'}")
    templates = [matcher.template(grey(level)) for level in (10, 20, 0)]
    result = matcher.compare(templates[:1], templates[1:], np.ones((1, 2), bool))
    matcher.close()
    assert result.similarity[0] == pytest.approx([0.5, np.nan], nan_ok=True)
    assert list(result.failures) == ["ZeroDivisionError: division by zero"]


def test_a_command_gets_paths_as_they_are_and_may_fail(grey):
    script = 'test -f "$1" && case "$2" in *1.png) echo bad >&2; exit 3;; *2.png) sleep 600;; '
    script += "*3.png) echo maybe;; *) echo 0.75;; esac"
    matcher = load_matcher(f"command:sh -c {shlex.quote(script)} - {{reference}} {{probe}}", 1)
    templates = [matcher.template(grey(level)) for level in range(5)]
    result = matcher.compare(templates[:1], templates[1:], np.ones((1, 4), bool))
    matcher.close()
    assert result.similarity[0] == pytest.approx([np.nan] * 3 + [0.75], nan_ok=True)
    assert list(result.failures) == [
        "the command exited with 3: bad",
        "the command gave no answer in 1 s",
        "the score 'maybe' is not one finite number",
    ]


def test_a_command_may_print_an_embedding_and_leaves_no_cut_behind(grey):
    assert load_matcher("command:sh -c 'echo [3, 4.5]' {image}").template(grey(0)).tolist() == [
        3,
        4.5,
    ]
    matcher = load_matcher("command:true {reference} {probe}")
    cut = matcher.template(ListedPicture(grey(0).path, box=(3, 3, 5, 5)))
    assert read_image(cut).shape == (3, 3, 3)
    matcher.close()
    assert not cut.exists()


def test_a_score_file_may_hold_distances_as_a_spreadsheet_saves_them(tmp_path):
    text = "\ufeffReference;Probe;Distance\r\na.jpg;sub\\b.jpg;0,25\r\na.jpg;c.jpg;\r\n"
    (tmp_path / "s.csv").write_text(text, newline="")
    matcher = load_matcher(f"scores:{tmp_path / 's.csv'}")
    a, b, c = (
        matcher.template(ListedPicture(tmp_path / n)) for n in ("a.jpg", "sub/b.jpg", "c.jpg")
    )
    result = matcher.compare([b, c], [a], np.ones((2, 1), bool))
    assert result.similarity[:, 0] == pytest.approx([-0.25, np.nan], nan_ok=True)
    assert result.failures.total() == 1


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("facenet", "no matcher"),
        ("arcface:{}/none.onnx", "not a file"),
        ("arcface:{}/twice.csv", "not an ONNX file"),
        ("python:{}/none.py", "cannot load the plug-in"),
        ("command:sh", "needs {image}"),
        ("command:{}/none {{image}}", "not a program"),
        ("scores:{}/twice.csv", "two scores"),
        ("embeddings:{}/twice.csv", "must be an .npz"),
    ],
)
def test_a_bad_matcher_names_its_fault(tmp_path, spec, cause):
    (tmp_path / "twice.csv").write_text("reference,probe,score\na,b,1\na,b,2\n")
    with pytest.raises(InputError, match=cause):
        load_matcher(spec.format(tmp_path))


def test_a_windows_command_keeps_its_backslashes_and_apostrophes():
    line = r""""C:\Program Files\frs.exe" --key C:\Users\O'Neil\#1 \\host\m {image}"""
    words = [r"C:\Program Files\frs.exe", "--key", r"C:\Users\O'Neil\#1", r"\\host\m", "{image}"]
    assert split_command(line, windows=True) == words
    assert split_command(r"./a\ b 'c d' #e", windows=False) == ["./a b", "c d", "#e"]
