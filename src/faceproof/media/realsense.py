"""Intel RealSense cameras and their recordings, through the maker's SDK."""

from collections.abc import Callable, Iterator, Set
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from faceproof.errors import InputError, MissingExtraError, require_extra
from faceproof.media.frames import Frame, ReadOptions, sample_places
from faceproof.media.isolation import isolated
from faceproof.media.sources import InputFile
from faceproof.types import Capture, Depth, Floats, Intrinsics

# Older versions of the SDK record .bag, newer ones .db3.
SUFFIXES = ".bag .db3"
CAMERA_SIZE = (1280, 720)
ANY_RATE = 0
# Frames for automatic exposure to settle, and frames that the SDK may have held during a wait.
EXPOSURE_FRAMES, STALE_FRAMES = 30, 2
POLL_MILLISECONDS = 50
# The last frame of a whole recording is at most this long before its end.
END_SECONDS = 2
DAMAGED = "the RealSense recording is damaged or cut short"
# Channels and conversion, by the SDK's name for a colour format.
COLOUR_FORMATS = {
    "rgb8": (3, None),
    "bgr8": (3, cv2.COLOR_BGR2RGB),
    "rgba8": (4, cv2.COLOR_RGBA2RGB),
    "bgra8": (4, cv2.COLOR_BGRA2RGB),
    "yuyv": (2, cv2.COLOR_YUV2RGB_YUYV),
    "uyvy": (2, cv2.COLOR_YUV2RGB_UYVY),
}
Frameset = Any


def read_frames(file: InputFile, options: ReadOptions) -> Iterator[Frame]:
    """Frames with intrinsics and, if the recording has depth, millimetres aligned to the colour."""
    if file.path is None:
        raise InputError("a RealSense recording is read from its path, not from bytes")
    path = Path(file.path)
    with closing(isolated(_timestamps, path)) as stamps:
        count = sum(1 for _ in islice(stamps, options.limits.max_clip_frames + 1))
    places = sample_places(count, options)
    for capture, place in zip(frames_at(path, places), sorted(places), strict=True):
        yield Frame(capture, f"frame {place + 1}")


def frames_at(path: Path, places: Set[int]) -> Iterator[Capture]:
    missing = len(places)
    for capture in filter(None, isolated(_captures, path, places)):
        missing -= 1
        yield capture
    if missing:
        raise InputError(DAMAGED)


def frame_times(path: Path) -> Floats:
    """Each frame's seconds since the first."""
    stamps = np.fromiter(isolated(_timestamps, path), float)
    if not stamps.size:
        raise InputError("the recording has no frames")
    return (stamps - stamps[0]) / 1000


@contextmanager
def camera(serial: str | None) -> Iterator[Callable[[], Capture]]:
    """Run a camera at the T-shirt paper's resolution, and yield a function that takes a shot."""
    rs = sdk()
    with sdk_errors("cannot start a RealSense camera at 1280x720; it needs a USB 3 port"):
        pipeline, config = rs.pipeline(), rs.config()
        if serial is not None:
            config.enable_device(serial)
        config.enable_stream(rs.stream.color, *CAMERA_SIZE, rs.format.rgb8, ANY_RATE)
        config.enable_stream(rs.stream.depth, *CAMERA_SIZE, rs.format.z16, ANY_RATE)
        # Unlike `start`, this does not wait for a camera to be plugged in.
        config.resolve(pipeline)
        pipeline.start(config)

    def take(skipped: int = STALE_FRAMES) -> Capture:
        with sdk_errors("the RealSense camera stopped"):
            for _ in range(skipped):
                pipeline.wait_for_frames()
            return to_capture(pipeline.wait_for_frames())

    try:
        take(EXPOSURE_FRAMES)
        yield take
    finally:
        pipeline.stop()


def to_capture(frameset: Frameset) -> Capture:
    """A copy of the colour picture, with depth in millimetres on the same pixels."""
    rs = sdk()
    colour = frameset.get_color_frame()
    if colour.profile.format().name not in COLOUR_FORMATS:
        raise InputError(f"cannot read RealSense colour in {colour.profile.format().name} format")
    channels, conversion = COLOUR_FORMATS[colour.profile.format().name]
    pixels = np.array(colour.get_data()).view(np.uint8).reshape(colour.height, -1, channels)
    rgb = pixels if conversion is None else cv2.cvtColor(pixels, conversion)
    depth = None
    with sdk_errors("the RealSense calibration cannot be used"):
        lens = colour.profile.as_video_stream_profile().intrinsics
        if raw := frameset.get_depth_frame():
            aligned = rs.align(rs.stream.color).process(frameset).get_depth_frame()
            steps = np.asarray(aligned.get_data())
            millimetres = steps * np.float32(raw.get_units() * 1000)
            depth = Depth(np.where(steps > 0, millimetres, np.nan))
    return Capture(rgb, depth, Intrinsics(lens.fx, lens.fy, lens.ppx, lens.ppy))


def sdk() -> Any:
    require_extra("realsense", "pyrealsense2")
    try:
        import pyrealsense2
    except ImportError as error:
        raise MissingExtraError(
            f"the RealSense SDK does not load ({error}); on Debian it needs libusb-1.0-0"
        ) from error
    return pyrealsense2


@contextmanager
def sdk_errors(meaning: str) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise InputError(f"{meaning} ({error})") from error


def _timestamps(path: Path) -> Iterator[float]:
    return (frameset.get_color_frame().timestamp for frameset in _played(path))


def _captures(path: Path, places: Set[int]) -> Iterator[Capture | None]:
    """None stands for a frame that was passed over, and shows that reading goes on."""
    for place, frameset in enumerate(_played(path)):
        yield to_capture(frameset) if place in places else None


def _played(path: Path) -> Iterator[Frameset]:
    """Every frameset of a recording, as fast as it is asked for."""
    rs = sdk()
    if path.suffix.lower() not in SUFFIXES.split():
        raise InputError(f"{path} is not a RealSense recording (.bag or .db3)")
    if not path.is_file():
        raise InputError(f"cannot read the recording: {path} is not a file")
    with sdk_errors(DAMAGED):
        pipeline, config = rs.pipeline(), rs.config()
        config.enable_device_from_file(str(path.resolve()), repeat_playback=False)
        profile = config.resolve(pipeline)
        if rs.stream.color not in [stream.stream_type() for stream in profile.get_streams()]:
            raise InputError("the RealSense recording has no colour stream")
        playback = profile.get_device().as_playback()
        # Frames would be dropped by chance in real time, or while only one stream has started.
        playback.set_real_time(False)
        playback.pause()
        pipeline.start(config)
        playback.resume()
        first, reached, ended = None, 0.0, False
        while True:
            arrived, frameset = pipeline.try_wait_for_frames(POLL_MILLISECONDS)
            if arrived:
                # The position may be back at zero by the time that the last frames arrive.
                first = frameset.timestamp if first is None else first
                played = (frameset.timestamp - first) / 1000
                reached = max(reached, played, playback.get_position() / 1e9)
                yield frameset
            elif ended:
                break
            else:
                # One more wait collects a frame that came just before the end.
                ended = playback.current_status() == rs.playback_status.stopped
        pipeline.stop()
        # The SDK takes a frame that it cannot read for the end of the file.
        if reached < playback.get_duration().total_seconds() - END_SECONDS:
            raise InputError(DAMAGED)
