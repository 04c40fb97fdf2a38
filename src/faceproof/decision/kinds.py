"""What each kind of input is checked for: one rule a kind and family."""

from dataclasses import dataclass
from enum import Enum, auto

from faceproof.errors import InputError
from faceproof.types import Family, Kind


@dataclass(frozen=True)
class Rule:
    """`detector` decides the check, and only it can clear a face.

    `also_flags` runs beside it, unless sound depth or a plain selfie has settled the face. The
    reason for `clear` is `found_nothing` and `caveat`.
    """

    detector: str
    found_nothing: str
    caveat: str = ""
    also_flags: str | None = None
    needs_depth: bool = False

    @property
    def detectors(self) -> tuple[str, ...]:
        return (self.detector, self.also_flags) if self.also_flags else (self.detector,)


RULES = {
    (Kind.DOCUMENT, Family.MORPH): Rule("morph", "no sign of a morph"),
    (Kind.DOCUMENT, Family.PRESENTATION): Rule(
        "presentation",
        "no face on a garment",
        caveat="this makes no claim that anyone was in front of a camera",
    ),
    (Kind.SELFIE, Family.PRESENTATION): Rule(
        "selfie",
        "colour shows no sign of paper, a screen or cloth",
        caveat="a mask with a face's shape is not ruled out",
        also_flags="presentation",
    ),
    (Kind.LIVE, Family.PRESENTATION): Rule(
        "presentation",
        "depth shows the relief of a face, not a print or a screen",
        caveat="a mask with a face's shape is not ruled out",
        also_flags="selfie",
        needs_depth=True,
    ),
}


class Gate(Enum):
    """What a face of poor quality cannot be."""

    NONE = auto()
    CLEARED = auto()
    CLEARED_OR_ACCUSED = auto()


def gate_for(kind: Kind, place: str) -> Gate:
    """The quality gate for whatever runs in the place of the default detector of this name."""
    if place != "presentation":
        return Gate.CLEARED_OR_ACCUSED
    # A face on a garment is told by its place and its depth, however small or soft the print is.
    return Gate.CLEARED if kind is Kind.LIVE else Gate.NONE


def rules_for(kind: Kind) -> dict[Family, Rule]:
    return {family: rule for (of_kind, family), rule in RULES.items() if of_kind is kind}


def default_detectors(kind: Kind | None = None, family: Family | None = None) -> list[str]:
    """The names of the detectors that run for this kind and family, or for any."""
    rules = (
        rule for (k, f), rule in RULES.items() if kind in (None, k) and family in (None, f)
    )  # fmt: skip
    return list(dict.fromkeys(name for rule in rules for name in rule.detectors))


def resolve_kind(
    kind: Kind | str | None, *, has_depth: bool, has_reference: bool, is_clip: bool = False
) -> Kind:
    """`kind`, or else the default for an input with these parts."""
    if kind is not None and kind not in list(Kind):
        raise InputError(f"kind must be one of {', '.join(Kind)}, got {kind!r}")
    without_depth = Kind.SELFIE if is_clip else Kind.DOCUMENT
    kind = Kind(kind or (Kind.LIVE if has_depth else without_depth))
    if has_reference and kind is not Kind.DOCUMENT:
        raise InputError(f"a reference goes with a document photo, not with a {kind} capture")
    return kind
