"""`faceproof.capture`: one person's way through the T-shirt paper's scenarios."""

import logging
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from faceproof.datasets.manifest import ATTACK, BONAFIDE
from faceproof.errors import InputError
from faceproof.faces.scene import find_scene
from faceproof.media import realsense
from faceproof.recording.archive import Archive
from faceproof.types import Capture

log = logging.getLogger(__name__)

# A time read off a viewer is rounded, and may fall just after the last frame.
LATE_SECONDS = 0.1
COVERED = "covered"
INSTRUCTIONS = {
    "normal": "Look at the camera, arms at your sides.",
    COVERED: "Cover your whole face with your hands.",
    "left": "Turn your head to your left.",
    "right": "Turn your head to your right.",
    "up": "Look up.",
    "down": "Look down.",
    "stretched": "Pull the shirt flat by its hem and look at the camera.",
    "mask": "Put on a face mask and look at the camera.",
}


def capture(
    output: Path | str,
    *,
    subject: str,
    target: str | None,
    species: str = "tshirt",
    scenarios: Sequence[str] = (),
    recording: Path | str | None = None,
    at: Sequence[float] = (),
    serial: str | None = None,
    countdown: int = 5,
    confirm: Callable[[str], bool] | None = None,
) -> Path:
    """Add one capture a scenario to the set in `output`, and return its manifest's path.

    Args:
        output: The set's folder, new or from an earlier call.
        subject: An ID for the person in front of the camera.
        target: An ID for the person on the print, or None for bona fide captures.
        species: What carries the print.
        scenarios: The poses to take, such as `normal` and `covered`; by default all.
        recording: A RealSense .bag or .db3 file to read in place of a camera.
        at: Seconds into `recording`, one for each scenario.
        serial: Which camera, if there are several.
        countdown: Seconds to take up each pose.
        confirm: Asked about each camera shot; it returns false to retake it.

    Example:
        >>> faceproof.capture("my-set", subject="wearer1", target="print1")
    """
    scenarios = _choose(scenarios, is_attack=target is not None)
    labels = {"label": BONAFIDE, "subject": subject}
    if target is not None:
        labels |= {"label": ATTACK, "species": species, "target": target}
    for name, value in labels.items():
        if not value.strip():
            raise InputError(f"{name} must not be empty")
    archive = Archive(Path(output))
    if recording is not None:
        shots = _from_recording(Path(recording), scenarios, at)
    elif at:
        raise InputError("--at names times in a recording, so it needs --recording")
    else:
        shots = _from_camera(scenarios, serial, countdown, confirm)
    with closing(shots):
        for scenario, shot in zip(scenarios, shots, strict=True):
            archive.add(shot, labels | {"scenario": scenario})
    return archive.manifest


def _choose(scenarios: Sequence[str], is_attack: bool) -> Sequence[str]:
    for scenario in scenarios:
        if scenario not in INSTRUCTIONS:
            raise InputError(f"unknown scenario {scenario!r}; known: {', '.join(INSTRUCTIONS)}")
    # With the face covered and nothing printed, there would be no face to judge.
    return scenarios or [name for name in INSTRUCTIONS if is_attack or name != COVERED]


def _from_camera(
    scenarios: Sequence[str],
    serial: str | None,
    countdown: int,
    confirm: Callable[[str], bool] | None,
) -> Generator[Capture, None, None]:
    with realsense.camera(serial) as take:
        log.info("Stand so that the camera sees you from head to waist.")
        for number, scenario in enumerate(scenarios, start=1):
            while True:
                log.info("%d/%d %s: %s", number, len(scenarios), scenario, INSTRUCTIONS[scenario])
                for left in range(countdown, 0, -1):
                    log.info("  %d", left)
                    time.sleep(1)
                shot = take()
                log.info("  taken: %s", _describe(shot))
                if confirm is None or confirm("Keep it?"):
                    break
            yield shot


def _from_recording(
    path: Path, scenarios: Sequence[str], at: Sequence[float]
) -> Generator[Capture, None, None]:
    """Every shot is read before the first is saved, so a wrong time adds nothing to the set."""
    if len(at) != len(scenarios) and (at or len(scenarios) > 1):
        raise InputError(
            "a recording does not say which pose it shows: give one --scenario, or one --at "
            f"for each of: {', '.join(scenarios)}"
        )
    times = realsense.frame_times(path)
    for seconds in at:
        if not 0 <= seconds <= times[-1] + LATE_SECONDS:
            raise InputError(f"--at {seconds:g} is outside the recording's {times[-1]:.1f} s")
    places = [int(np.abs(times - seconds).argmin()) for seconds in at] or [len(times) // 2]
    shots = dict(zip(sorted(set(places)), realsense.frames_at(path, set(places)), strict=True))
    if any(shot.depth is None for shot in shots.values()):
        raise InputError("the RealSense recording has no depth stream")
    for scenario, place in zip(scenarios, places, strict=True):
        log.info("%s, at %.1f s: %s", scenario, times[place], _describe(shots[place]))
        yield shots[place]


def _describe(shot: Capture) -> str:
    """For the operator only. Keeping just the shots with a face would bias detection rates."""
    scene = find_scene(shot)
    notes = []
    for left, top, right, bottom in map(scene.input_box, scene.faces):
        depth = shot.depth.values[top:bottom, left:right] if shot.depth else np.empty(0)
        known = depth[np.isfinite(depth)]
        notes.append(
            f"a face at {np.median(known) / 1000:.2f} m with {known.size / depth.size:.0%} depth"
            if known.size
            else "a face WITHOUT DEPTH (step back)"
        )
    return "; ".join(notes) or "NO FACE FOUND"
