import os
import socket

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faceproof.errors import InputError
from faceproof.media import video
from faceproof.media.frames import Limits, OverLimitError, ReadOptions, sample_places
from faceproof.media.readers import open_media

av = pytest.importorskip("av")

COUNT = 41
CLIPS = {
    "phone.MP4": ("libx264", {}),
    "web.mp4": ("libx264", {"movflags": "faststart"}),
    "fragments.mov": ("libx264", {"movflags": "frag_keyframe+empty_moov"}),
    "clip.mkv": ("libx264", {}),
    "clip.webm": ("libvpx-vp9", {}),
    "clip.avi": ("mpeg4", {}),
}


def write_clip(path, codec="libx264", options=None, rotation=0):
    """Frame i is 6i grey at the top, with a red top left corner and noise below."""
    rng = np.random.default_rng(0)
    with av.open(str(path), "w", options=options) as file:
        stream = file.add_stream(codec, 30, width=96, height=64)
        stream.set_display_rotation(rotation)
        for index in range(COUNT):
            rgb = np.full((64, 96, 3), 6 * index, np.uint8)
            rgb[:16, :16], rgb[48:] = (255, 0, 0), rng.integers(0, 255, (16, 96, 3))
            file.mux(stream.encode(av.VideoFrame.from_ndarray(rgb)))
        file.mux(stream.encode())
    return path


def numbers(source, **limits):
    frames = open_media(source, Limits(**limits)).frames(sampled=5)
    return [round(frame.capture.rgb[:32, 32:].mean() / 6) for frame in frames]


@pytest.mark.parametrize("name", CLIPS)
def test_a_whole_clip_is_sampled_evenly_and_a_cut_one_refused(tmp_path, name):
    path = write_clip(tmp_path / name, *CLIPS[name])
    assert open_media(path.read_bytes()).is_clip
    assert numbers(path) == numbers(path.read_bytes()) == [0, 10, 20, 30, 40]
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(InputError, match="cut short"):
        numbers(path)


def test_a_browser_recording_has_no_length_and_a_name_is_no_pattern(tmp_path):
    path = write_clip(tmp_path / "live.webm", "libvpx-vp9", {"live": "1"})
    assert numbers(path.rename(tmp_path / "größe %03d.webm")) == [0, 10, 20, 30, 40]


def test_data_that_a_phone_appends_is_no_damage(tmp_path):
    path = write_clip(tmp_path / "a.mp4")
    path.write_bytes(path.read_bytes() + b"SEFH trailer of the maker's own")
    assert numbers(path) == [0, 10, 20, 30, 40]


def test_damage_in_the_middle_is_not_taken_for_the_end(tmp_path):
    path = write_clip(tmp_path / "a.mp4")
    data = bytearray(path.read_bytes())
    data[len(data) // 3 : len(data) // 2] = bytes(len(data) // 2 - len(data) // 3)
    path.write_bytes(data)
    with pytest.raises(InputError, match="damaged"):
        numbers(path)


@pytest.mark.parametrize("turns", range(4))
def test_the_rotation_tag_is_honoured(tmp_path, turns):
    path = write_clip(tmp_path / "a.mp4", rotation=90 * turns)
    shown = next(open_media(path).frames()).capture.rgb
    stored = np.rot90(shown, -turns)
    assert stored.shape == (64, 96, 3)
    assert stored[4, 4] == pytest.approx((255, 0, 0), abs=30)


@pytest.mark.parametrize("past_first_guard", [False, True])
def test_a_playlist_opens_neither_a_file_nor_a_connection(tmp_path, monkeypatch, past_first_guard):
    if past_first_guard:
        monkeypatch.setattr(video, "_declared_size", lambda file, size: 0)
    monkeypatch.chdir(tmp_path)
    write_clip(tmp_path / "other.mp4")
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        for text in (
            "ffconcat version 1.0\nfile other.mp4\n",
            f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{url}\n#EXT-X-ENDLIST\n",
        ):
            (tmp_path / "list.mp4").write_text(text)
            with pytest.raises(InputError):
                numbers(tmp_path / "list.mp4")
        with pytest.raises(BlockingIOError):
            server.accept()
    assert video.OPTIONS_VARIABLE not in os.environ


def test_limits_and_missing_files(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        numbers(tmp_path / "a.mp4")
    path = write_clip(tmp_path / "a.mp4")
    with pytest.raises(OverLimitError, match="limit of 40 frames"):
        numbers(path, max_clip_frames=COUNT - 1)
    with pytest.raises(OverLimitError, match="limit of 6,000 pixels"):
        numbers(path, max_clip_pixels=6000)


@given(st.integers(1, 36_000), st.integers(2, 64))
def test_spread_covers_both_ends_with_even_gaps(count, limit):
    places = sorted(sample_places(count, ReadOptions(sampled=limit)))
    assert (len(places), places[0], places[-1]) == (min(count, limit), 0, count - 1)
    assert count == 1 or np.ptp(np.diff(places)) <= 2
