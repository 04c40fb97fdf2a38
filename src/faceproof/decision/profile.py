"""Profiles: a user's own thresholds, each tied to the model and mode that it was set on."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, Self

import tomli_w
from pydantic import BaseModel, ConfigDict, FiniteFloat, ValidationError, model_validator

from faceproof.errors import InputError, validation_message
from faceproof.files import replacing
from faceproof.tables.text import read_text
from faceproof.types import Mode


class Measured(BaseModel):
    """An error rate on the scores that set the threshold, with its 95% interval."""

    rate: float
    interval: tuple[float, float]
    samples: int


class ProfileThreshold(BaseModel):
    """The fields after `threshold` record how it was set, and change no verdict."""

    detector: str
    model: str
    mode: Mode
    threshold: FiniteFloat
    target: str | None = None
    supported: bool | None = None
    bpcer: Measured | None = None
    apcer: Measured | None = None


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

    def for_model(self, detector: str, model: str) -> dict[Mode, float]:
        """This model's thresholds. Raises `InputError` if they were set on another version."""
        own = [entry for entry in self.thresholds if entry.model == model]
        others = [entry.model for entry in self.thresholds if entry.detector == detector]
        if others and not own:
            raise InputError(
                f"the profile was set on model {others[0]} of {detector}, but model {model} is "
                f"in use: run `faceproof score` and `faceproof calibrate` again"
            )
        # The hash decides, so a renamed model keeps its thresholds; the same name wins a tie.
        own.sort(key=lambda entry: entry.detector == detector)
        return {entry.mode: entry.threshold for entry in own}

    def require_use(self, models: Mapping[str, str]) -> None:
        """Raise unless the profile fits the detectors in use, given as name and model hash."""
        fitting = [self.for_model(detector, model) for detector, model in models.items()]
        if self.thresholds and not any(fitting):
            named = ", ".join(dict.fromkeys(entry.detector for entry in self.thresholds))
            raise InputError(
                f"the profile is for {named}, but the detectors in use are {', '.join(models)}: "
                f"choose its detector with --detector, or calibrate these"
            )
