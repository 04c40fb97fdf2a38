"""Through the real RealSense SDK: its software device records what a camera would see."""

import csv
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

import faceproof
from faceproof.datasets.manifest import read_manifest
from faceproof.errors import InputError
from faceproof.media import isolation
from faceproof.media.images import read_image
from faceproof.media.readers import open_media
from faceproof.recording.archive import Archive
from faceproof.types import Capture, Depth, Intrinsics

rs = pytest.importorskip("pyrealsense2", exc_type=ImportError)

# Each version of the SDK records one format.
SUFFIX = ".db3" if hasattr(rs.context, "convert_bag_to_db3") else ".bag"
FOCAL = 900
BASELINE_METRES = 0.0503
UNIT_METRES = 0.0005
FRAMES = 20
SCENARIOS = ["normal", "covered", "left", "right", "up", "down", "stretched", "mask"]


class SoftwareCamera:
    """Colour, and depth from a lens 5 cm to its side that counts in half millimetres."""

    def __init__(self, width, height, colour_format=rs.format.rgb8, with_depth=True):
        self.device = rs.software_device()
        lens = rs.intrinsics()
        lens.width, lens.height, lens.model = width, height, rs.distortion.none
        lens.fx, lens.fy, lens.ppx, lens.ppy = FOCAL, FOCAL + 1, width / 2, height / 2
        kinds = [(rs.stream.color, colour_format, 3), (rs.stream.depth, rs.format.z16, 2)]
        self.streams = []
        for uid, (kind, layout, size) in enumerate(kinds[: 1 + with_depth]):
            sensor, stream = self.device.add_sensor(kind.name), rs.video_stream()
            stream.type, stream.fmt, stream.bpp, stream.uid = kind, layout, size, uid
            stream.width, stream.height, stream.fps, stream.intrinsics = width, height, 10, lens
            profile = sensor.add_video_stream(stream, True).as_video_stream_profile()
            self.streams.append((sensor, profile, size))
        if with_depth:
            sensor.add_read_only_option(rs.option.depth_units, UNIT_METRES)
            shift = rs.extrinsics()
            shift.rotation, shift.translation = list(np.eye(3).flat), [BASELINE_METRES, 0, 0]
            profile.register_extrinsics_to(self.streams[0][1], shift)

    def show(self, number, colour, millimetres):
        steps = np.uint16(millimetres / (1000 * UNIT_METRES))
        for (sensor, profile, size), pixels in zip(self.streams, (colour, steps), strict=False):
            frame = rs.software_video_frame()
            frame.pixels, frame.bpp, frame.stride = pixels, size, size * pixels.shape[1]
            frame.timestamp, frame.domain = number * 100, rs.timestamp_domain.hardware_clock
            frame.frame_number, frame.profile, frame.depth_units = number + 1, profile, UNIT_METRES
            sensor.on_video_frame(frame)

    def record(self, path, pairs):
        recorder = rs.recorder(str(path), self.device)
        for sensor, profile, _ in self.streams:
            sensor.open(profile)
            sensor.start(lambda frame: None)
        for number, pair in enumerate(pairs):
            self.show(number, *pair)
            time.sleep(0.03)
        for sensor, _, _ in self.streams:
            sensor.stop()
            sensor.close()
        del recorder
        return path


def read_frames(path, limit=16):
    return (frame.capture for frame in open_media(path).frames(sampled=limit))


@pytest.fixture(scope="module")
def portrait(face_files):
    return np.array(Image.open(face_files[0]).resize((320, 320)))


@pytest.fixture(scope="module")
def recording(tmp_path_factory, portrait):
    """A flat print that starts 1 m away and recedes 1 cm a frame, with one hole in its depth."""
    depths = [np.full((320, 320), 1000.0 + 10 * number) for number in range(FRAMES)]
    for depth in depths:
        depth[:20, 100:120] = 0
    path = tmp_path_factory.mktemp("realsense") / f"print{SUFFIX}"
    return SoftwareCamera(320, 320).record(path, [(portrait, depth) for depth in depths])


def rows_of(manifest):
    with manifest.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def distance(folder, row):
    return np.asarray(Image.open(folder / row["depth"]))[160, 160]


def run(*arguments):
    command = [sys.executable, "-m", "faceproof", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)


def test_frames_are_spread_metric_and_aligned_to_colour(recording, portrait):
    frames = list(read_frames(recording, limit=3))
    assert [frame.depth.values[160, 160] for frame in frames] == pytest.approx([1000, 1100, 1190])
    assert np.array_equal(frames[0].rgb, portrait)
    assert frames[0].intrinsics == Intrinsics(FOCAL, FOCAL + 1, 160, 160)
    hole = np.flatnonzero(np.isnan(frames[0].depth.values[10, 60:])) + 60
    assert hole.mean() == pytest.approx(109.5 + FOCAL * BASELINE_METRES, abs=1)


def test_check_flags_a_recorded_print(recording):
    result = faceproof.check(recording)
    assert (result.kind, result.verdict) == ("live", "attack")
    assert result.faces[0].findings[0].mode == "depth"


def test_colour_recorded_as_bgr_and_without_depth(tmp_path, portrait):
    camera = SoftwareCamera(320, 320, rs.format.bgr8, with_depth=False)
    path = camera.record(tmp_path / f"a{SUFFIX}", [(portrait[..., ::-1].copy(), 0)] * 3)
    frame = next(read_frames(path))
    assert np.array_equal(frame.rgb, portrait) and frame.depth is None
    with pytest.raises(InputError, match="no depth stream"):
        faceproof.capture(tmp_path, subject="s", target="t", scenarios=["up"], recording=path)


def test_a_cut_recording_is_an_input_error(recording, tmp_path):
    cut = tmp_path / f"cut{SUFFIX}"
    cut.write_bytes(recording.read_bytes()[: recording.stat().st_size // 2])
    with pytest.raises(InputError, match="damaged"):
        list(read_frames(cut))


def test_a_reader_that_hangs_or_crashes_is_an_input_error(monkeypatch):
    assert list(isolation.isolated(map, abs, [-1, 0])) == [1, 0]
    with pytest.raises(InputError, match="crashed"):
        list(isolation.isolated(map, os._exit, [1]))
    monkeypatch.setattr(isolation, "STALL_SECONDS", 1)
    with pytest.raises(InputError, match="stalled"):
        list(isolation.isolated(map, time.sleep, [600]))


def test_a_real_d435_bag(test_data, tmp_path):
    bag = test_data / "realsense" / "single_depth_color_640x480.bag"
    *_, frame = read_frames(bag)
    assert frame.size == (640, 480) and frame.intrinsics.fx == pytest.approx(613.2, abs=0.1)
    assert np.nanmedian(frame.depth.values) == pytest.approx(1536, abs=5)
    done = run("capture", "-o", tmp_path, "--subject", "room", "--bonafide", "--scenario", "normal",
               "--recording", bag)  # fmt: skip
    assert done.stdout.strip() == str(tmp_path / "manifest.csv") and "NO FACE" in done.stderr
    (row,) = rows_of(tmp_path / "manifest.csv")
    saved = np.asarray(Image.open(tmp_path / row["depth"]))
    assert np.array_equal(saved, np.nan_to_num(frame.depth.values).round())


def test_eight_scenarios_then_bona_fide_make_one_set_that_scores(recording, portrait, tmp_path):
    times = [1.4, 0, 0.2, 0.4, 0.6, 0.8, 1.0, 1.2]
    faceproof.capture(tmp_path, subject="007", target="p1", recording=recording, at=times)
    manifest = faceproof.capture(
        tmp_path, subject="007", target=None, recording=recording, at=times[:7]
    )
    rows = rows_of(manifest)
    assert ",".join(rows[0]) == "path,label,species,depth,subject,target,scenario,fx,fy,cx,cy"
    assert [(r["label"], r["species"], r["target"], r["scenario"]) for r in rows] == [
        *(("attack", "tshirt", "p1", name) for name in SCENARIOS),
        *(("bonafide", "", "", name) for name in SCENARIOS if name != "covered"),
    ]
    assert [distance(tmp_path, row) for row in rows[:8]] == [1000 + 100 * t for t in times]
    assert np.array_equal(read_image(tmp_path / rows[0]["path"]), portrait)
    assert [float(rows[0][name]) for name in ("fx", "fy", "cx", "cy")] == [900, 901, 160, 160]
    assert not list(tmp_path.glob("manifest-before*"))
    scores = faceproof.score(manifest, tmp_path / "scores.csv", detectors=["presentation"])
    assert {(row["mode"], row["status"]) for row in rows_of(scores)} == {("depth", "ok")}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "which pose"),
        ({"scenarios": ["up", "down"], "at": [0, 9]}, "outside the recording's 1.9 s"),
        ({"scenarios": ["sideways"]}, "unknown scenario"),
        ({"scenarios": ["up"], "target": " "}, "target must not be empty"),
        ({"scenarios": ["up"], "recording": "missing.bag"}, "not a file"),
        ({"at": [1], "recording": None}, "needs --recording"),
    ],
)
def test_bad_options_add_nothing(recording, tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        faceproof.capture(
            tmp_path, **{"subject": "s", "target": "t", "recording": recording} | options
        )
    assert not list(tmp_path.iterdir())


def test_the_label_is_never_assumed(tmp_path):
    done = run("capture", "-o", tmp_path, "--subject", "s")
    assert done.returncode == 2 and "--bonafide" in done.stderr


def test_a_camera_that_is_not_there(tmp_path):
    with pytest.raises(InputError, match="cannot start a RealSense camera"):
        faceproof.capture(tmp_path, subject="s", target="t", serial="none")


def test_guided_camera_retakes_and_keeps_shots_when_interrupted(
    tmp_path, portrait, monkeypatch, caplog
):
    colour = np.pad(portrait, ((0, 400), (0, 960), (0, 0)))
    pairs = [(colour, np.full((720, 1280), 1000.0 + 100 * number)) for number in range(10)]
    looped = rs.config()
    path = SoftwareCamera(1280, 720).record(tmp_path / f"camera{SUFFIX}", pairs)
    looped.enable_device_from_file(str(path), repeat_playback=True)
    monkeypatch.setattr(rs, "config", lambda: looped)
    answers = [False, True]

    def confirm(_):
        if not answers:
            raise KeyboardInterrupt
        return answers.pop(0)

    caplog.set_level("INFO", "faceproof")
    with pytest.raises(KeyboardInterrupt):
        faceproof.capture(tmp_path, subject="s", target="t", countdown=0, confirm=confirm)
    (row,) = rows_of(tmp_path / "manifest.csv")
    rejected, kept, _ = re.findall(r"a face at (\S+) m", caplog.text)
    assert row["scenario"] == "normal"
    assert f"{distance(tmp_path, row) / 1000:.2f}" == kept != rejected
    assert "2/8 covered: Cover your whole face" in caplog.text


SHOT = Capture(
    np.zeros((4, 4, 3), np.uint8), Depth(np.full((4, 4), 900.0)), Intrinsics(1.5, 2, 3, 4)
)


def test_appending_to_a_manifest_that_a_spreadsheet_saved(tmp_path):
    edited = "# pilot\nPath;Label;note;subject\nold.png;Bona fide;größe, 3;007\n".encode("utf-16")
    (tmp_path / "manifest.csv").write_bytes(edited)
    Archive(tmp_path).add(SHOT, {"label": "attack", "subject": "=cmd|../x"})
    old, new = read_manifest(tmp_path / "manifest.csv")
    assert (old.get("note"), old.get("subject"), old.is_attack) == ("größe, 3", "007", False)
    assert (new.get("subject"), new.is_attack, new.path.exists()) == ("=cmd|../x", True, True)
    assert rows_of(tmp_path / "manifest.csv")[1]["subject"].startswith("'")
    assert [copy.read_bytes() for copy in tmp_path.glob("manifest-before-*")] == [edited]


def test_a_file_that_is_no_manifest_is_left_alone(tmp_path):
    (tmp_path / "manifest.csv").write_text("a,b\n1,2\n")
    with pytest.raises(InputError, match="no column 'path'"):
        Archive(tmp_path)


def test_two_stations_share_a_folder(tmp_path):
    def add(number):
        Archive(tmp_path).add(SHOT, {"label": "bonafide", "subject": str(number)})

    with ThreadPoolExecutor(4) as stations:
        list(stations.map(add, range(12)))
    assert sorted(int(row["subject"]) for row in rows_of(tmp_path / "manifest.csv")) == [*range(12)]
