"""Profiles: a user's own thresholds, each tied to the model and mode that it was set on."""

import logging
import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Literal, Protocol, Self

import tomli_w
from pydantic import BaseModel, ConfigDict, FiniteFloat, ValidationError, model_validator

from faceproof.errors import InputError, validation_message
from faceproof.files import replacing
from faceproof.jobs import fingerprint
from faceproof.outputs import OutputKind
from faceproof.tables.text import read_text
from faceproof.types import Mode

log = logging.getLogger(__name__)

Thresholds = dict[Mode, float]


class Calibrated(Protocol):
    """What a profile needs to know of a detector."""

    name: str
    model: str
    released_model: str | None
    thresholds: Mapping[Mode, float]
    clear_below: Mapping[Mode, float]
    score_range: tuple[float, float]
    floors: Mapping[Mode, float]


class Measured(BaseModel):
    """An error rate on the scores that set the threshold, with its 95% interval."""

    rate: float
    interval: tuple[float, float]
    samples: int


class ProfileThreshold(BaseModel):
    """`attack` at or over `threshold`; `clear` only under `clear_below`.

    One that is left out keeps its default. The fields after them record how they were set, and
    change no verdict.
    """

    detector: str
    model: str
    mode: Mode
    threshold: FiniteFloat | None = None
    clear_below: FiniteFloat | None = None
    target: str | None = None
    supported: bool | None = None
    bpcer: Measured | None = None
    apcer: Measured | None = None

    @model_validator(mode="after")
    def _sets_something(self) -> Self:
        if self.threshold is None and self.clear_below is None:
            raise ValueError("give a threshold")
        return self


class Profile(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format_version: Literal[1] = 1
    thresholds: list[ProfileThreshold] = []

    @model_validator(mode="after")
    def _one_threshold_each(self) -> Self:
        keys = [(entry.detector, entry.model, entry.mode) for entry in self.thresholds]
        if len(set(keys)) < len(keys):
            detector, _, mode = max(keys, key=keys.count)
            raise ValueError(f"{detector} has more than one threshold for {mode} scores")
        return self

    @classmethod
    def read(cls, path: Path | str) -> "Profile":
        try:
            profile = cls.model_validate(tomllib.loads(read_text(path)))
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{path} is not a profile: {error}") from error
        except ValidationError as error:
            raise InputError(f"{path}: {validation_message(error)}") from error
        if not profile.thresholds:
            raise InputError(f"{path} holds no thresholds: make one with `faceproof calibrate`")
        return profile

    def write(self, path: Path) -> None:
        with replacing(path) as temporary:
            text = tomli_w.dumps(self.model_dump(mode="json", exclude_none=True))
            temporary.write_text(text, "utf-8")

    def for_model(self, detector: str, model: str, field: str = "threshold") -> Thresholds:
        """This model's values of `field`. Raises `InputError` if set on another version."""
        own = [entry for entry in self.thresholds if entry.model == model]
        others = [entry.model for entry in self.thresholds if entry.detector == detector]
        if others and not own:
            raise InputError(
                f"the profile was set on model {others[0]} of {detector}, but model {model} is "
                f"in use: run `faceproof score` and `faceproof calibrate` again, or name the "
                f"earlier model's folder with --detector"
            )
        # The hash decides, so a renamed model keeps its thresholds; the same name wins a tie.
        own.sort(key=lambda entry: entry.detector == detector)
        return {e.mode: value for e in own if (value := getattr(e, field)) is not None}

    def thresholds_for(self, detector: Calibrated) -> tuple[Thresholds, Thresholds]:
        """`detector`'s thresholds for `attack` and for `clear`: this profile's over its own."""
        hashes = (detector.model, detector.released_model)
        entries = [e for e in self.thresholds if e.detector == detector.name or e.model in hashes]
        entries = [entry for entry in entries if _is_usable(entry, detector)]
        released = [entry for entry in entries if entry.model == detector.released_model]
        if released:
            _warn_once(
                f"The profile's thresholds for {detector.name} were set by faceproof 0.1.0. Faces "
                f"are now framed a little differently, so calibrate again when you can."
            )
        # Scores against a reference are on another scale now, so neither the profile's threshold
        # for them nor the default, which the user turned down, may clear a photo.
        outdated = {entry.mode for entry in released if entry.mode is Mode.REFERENCE}
        migrated = [
            entry.model_copy(update={"model": detector.model})
            for entry in released
            if entry.mode not in outdated
        ]
        current = [entry for entry in entries if entry not in released]
        usable = Profile.model_construct(thresholds=migrated + current)
        defaults = {mode: v for mode, v in detector.thresholds.items() if mode not in outdated}
        key = (detector.name, detector.model)
        return (
            defaults | usable.for_model(*key),
            {**detector.clear_below, **usable.for_model(*key, "clear_below")},
        )

    def require_use(self, models: Mapping[str, str]) -> None:
        """Raise unless the profile is for one of the detectors in use, given as name and hash."""
        used = (e.detector in models or e.model in models.values() for e in self.thresholds)
        if self.thresholds and not any(used):
            named = ", ".join(dict.fromkeys(entry.detector for entry in self.thresholds))
            raise InputError(
                f"the profile is for {named}, but the detectors in use are {', '.join(models)}: "
                f"choose its detector with --detector, or calibrate these"
            )


ProfileSource = Profile | Path | str | None
PROFILE_OUTPUT = OutputKind("a profile", lambda path: bool(Profile.read(path)))


def read_profile(source: ProfileSource) -> Profile:
    if isinstance(source, Profile):
        return source
    return Profile() if source is None else Profile.read(source)


def profile_name(source: ProfileSource, profile: Profile) -> str | None:
    """How results name `profile`: its file's name, if it came from one, and its hash."""
    if not profile.thresholds:
        return None
    name = Path(source).name if isinstance(source, Path | str) else "profile"
    return f"{name}:{fingerprint(profile.model_dump(mode='json', exclude_none=True))}"


def _is_usable(entry: ProfileThreshold, detector: Calibrated) -> bool:
    """Refuses a threshold that no score can be held against."""
    low, high = detector.score_range
    for value in (entry.threshold, entry.clear_below):
        if value is not None and not low <= value <= high:
            raise InputError(
                f"the profile's threshold for {detector.name} is {value:g}, but its scores run "
                f"from {low:g} to {high:g}"
            )
    if entry.threshold is not None and entry.threshold < detector.floors.get(entry.mode, low):
        _warn_once(
            f"The profile's {entry.mode} threshold for {detector.name}, {entry.threshold:.3g}, is "
            f"not used: scores that low tell how a photo is framed, not whether it is an attack."
        )
        return False
    return True


@cache
def _warn_once(message: str) -> None:
    log.warning("%s", message)
