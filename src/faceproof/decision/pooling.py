"""A capture's frames vote, so that a longer clip errs less and does not raise more alarms."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from faceproof.types import Assessment, Code, Verdict

Frame = TypeVar("Frame")

# Of the frames that show a face, this share must be good enough to judge.
MIN_JUDGED_SHARE = 0.5
# A clip is not cleared while this share of its frames is flagged.
DISSENT_SHARE = 0.25


def middle_frame(
    frames: Sequence[Frame], severity: Callable[[Frame], Any], judged: Callable[[Frame], bool]
) -> Frame:
    """The median of the judged frames; of two, the worse. If too few are judged, of the others."""
    voting = [frame for frame in frames if judged(frame)]
    if len(voting) < MIN_JUDGED_SHARE * len(frames):
        voting = [frame for frame in frames if not judged(frame)]
    return sorted(voting, key=severity)[len(voting) // 2]


def is_judged(frame: Assessment) -> bool:
    """Whether the frame's score counted, whatever it was."""
    undecided = (Code.UNCERTAIN, Code.NEEDS_DEPTH)
    return frame.verdict is not Verdict.INCONCLUSIVE or frame.code in undecided


def dissent(frames: Sequence[Assessment]) -> str | None:
    """Why a clip whose median frame is clear cannot be cleared, if too many others are flagged."""
    flagged = sum(frame.verdict is Verdict.ATTACK for frame in frames)
    if flagged < DISSENT_SHARE * len(frames):
        return None
    return f"{flagged} of {len(frames)} frames look like an attack; retake the clip in even light"
