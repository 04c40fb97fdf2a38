"""A user's own detector: a Python function, a Python file, or an ONNX network."""

import inspect
import marshal
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    FiniteFloat,
    PositiveFloat,
    PositiveInt,
    ValidationError,
)

from faceproof.arguments import File, OneOrMany, as_paths
from faceproof.detectors.base import Detector, with_face_finder
from faceproof.errors import InputError, validation_message
from faceproof.faces import crop as cropping
from faceproof.faces.scene import Scene
from faceproof.models.runtime import OnnxModel
from faceproof.types import Face, Family, Finding, Mode, Pixels
from faceproof.user_code import import_user_module

CUSTOM_FORMS = ("python:FILE.py", "onnx:FILE.onnx,crop=...,mean=...,std=...")
# Where a picture has several faces, each is cut out with this many face sizes a side.
SEVERAL_FACES_CROP = 1.7
LOADED_DETECTORS = 16

# One number for all channels, or three with slashes between them.
_Channels = BeforeValidator(lambda text: text.split("/") if "/" in text else [text] * 3)


class CustomSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    name: str = Field(pattern=r"^[^/\\]+$")
    family: Family = Family.MORPH
    threshold: FiniteFloat | None = None
    clear_below: FiniteFloat | None = None
    crop: PositiveFloat | None = None
    size: PositiveInt | None = None


class OnnxSettings(CustomSettings):
    """The network gets (pixels from 0 to 255 - `mean`) / `std`."""

    crop: PositiveFloat
    mean: Annotated[tuple[FiniteFloat, FiniteFloat, FiniteFloat], _Channels]
    std: Annotated[tuple[PositiveFloat, PositiveFloat, PositiveFloat], _Channels]
    order: Literal["rgb", "bgr"] = "rgb"
    attack_class: int | None = Field(None, ge=0)


class CustomDetector(Detector):
    """Runs a function of your own wherever a detector is taken.

    Args:
        function: Takes HxWx3 RGB bytes and returns one number; high means attack.
        name: For results and profiles. By default, the function's.
        family: `morph`, or `presentation` for prints and screens.
        threshold: `attack` at or over this. Without one, `check` needs a profile.
        clear_below: A lower threshold; scores between the two are inconclusive.
        crop: Pass a level square of this many face sizes. By default the function gets the whole
            upright picture or, if it has several faces, the surroundings of each.
        size: The side of that square in pixels. By default it is not resized.
        files: Weights and whatever else decides the scores, to be part of the model's hash.

    Example:
        >>> mine = CustomDetector(lambda rgb: net(rgb), name="mine", threshold=0.5, crop=1.3)
        >>> faceproof.check("photo.jpg", detectors=[mine])
    """

    def __init__(
        self,
        function: Callable[[Pixels], Any],
        *,
        name: str | None = None,
        family: Family | str = Family.MORPH,
        threshold: float | None = None,
        clear_below: float | None = None,
        crop: float | None = None,
        size: int | None = None,
        files: OneOrMany[File] = (),
    ) -> None:
        name = name or getattr(function, "__name__", type(function).__name__).strip("<>")
        settings = _validated(
            CustomSettings, name=name, family=family, threshold=threshold,
            clear_below=clear_below, crop=crop, size=size,
        )  # fmt: skip
        self.files = [path.absolute() for path in as_paths(files)]
        if missing := [path for path in self.files if not path.is_file()]:
            raise InputError(f"the detector {name}: {missing[0]} is not a file")
        self.function, self.crop, self.size = function, settings.crop, settings.size
        self.name, self.family = settings.name, settings.family
        self.thresholds = _for_colour(settings.threshold)
        self.clear_below = _for_colour(settings.clear_below)
        self.model = with_face_finder([_definition(function), self.files, self.crop, self.size])

    def examine(self, scene: Scene, face: Face) -> Finding:
        returned = self.function(self._pixels(scene, face))
        try:
            score = float(returned.item() if hasattr(returned, "item") else returned)
        except (TypeError, ValueError, RuntimeError):
            score = math.nan
        if not math.isfinite(score):
            raise InputError(f"the score {str(returned)[:60]!r} is not one finite number")
        return self.scored(Mode.COLOUR, score)

    def _pixels(self, scene: Scene, face: Face) -> Pixels:
        if self.crop is None and self.size is None and len(scene.faces) == 1:
            return scene.capture.rgb.copy()
        region = cropping.Region.around(face, self.crop or SEVERAL_FACES_CROP, level=True)
        return cropping.crop(scene.capture.rgb, region, self.size or math.ceil(region.side))


@dataclass(frozen=True)
class OnnxScore:
    """A user's network as a function of one crop."""

    network: OnnxModel
    settings: OnnxSettings
    channels_first: bool

    def __call__(self, rgb: Pixels) -> Any:
        settings = self.settings
        pixels = rgb if settings.order == "rgb" else rgb[..., ::-1]
        scaled = ((pixels - np.array(settings.mean)) / settings.std).astype(np.float32)
        batch = (scaled.transpose(2, 0, 1) if self.channels_first else scaled)[None]
        output = self.network(np.ascontiguousarray(batch))[0].ravel().astype(float)
        if output.size == 1:
            return output
        if settings.attack_class is None or settings.attack_class >= output.size:
            raise InputError(f"the network has {output.size} outputs: name one with attack_class=")
        if output.min() < 0 or not math.isclose(output.sum(), 1, abs_tol=1e-3):
            output = np.exp(output - np.logaddexp.reduce(output))
        return output[settings.attack_class]


def is_custom(spec: str) -> bool:
    return spec.startswith(("python:", "onnx:"))


def load_custom(spec: str) -> CustomDetector:
    """`python:FILE.py`, `python:MODULE` or `onnx:FILE.onnx,KEY=VALUE,...`."""
    form, _, source = spec.partition(":")
    file, *options = source.split(",") if form == "onnx" else [source]
    path = Path(file).expanduser().absolute()
    if form == "python" and not file.endswith(".py"):
        return _from_python(file, None)
    if not path.is_file():
        raise InputError(f"the detector {spec}: {file} is not a file")
    # Each `check` comes this way, so the file is only read when the model is loaded.
    status = path.stat()
    version = (status.st_ino, status.st_size, status.st_mtime_ns)
    if form == "python":
        return _from_python(str(path), version)
    return _from_onnx(path, tuple(options), version)


@lru_cache(LOADED_DETECTORS)
def _from_python(source: str, version: object) -> CustomDetector:
    try:
        module = import_user_module(source)
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot load {source}: {type(error).__name__}: {error}") from error
    if not callable(getattr(module, "score", None)):
        raise InputError(f"{source} has no function score(rgb)")
    stated = {
        key: getattr(module, key.upper())
        for key in CustomSettings.model_fields
        if hasattr(module, key.upper())
    }
    file = Path(module.__file__ or "")
    files = [file, *(file.parent / path for path in as_paths(getattr(module, "FILES", ())))]
    return CustomDetector(module.score, files=files, **{"name": file.stem, **stated})


@lru_cache(LOADED_DETECTORS)
def _from_onnx(path: Path, options: tuple[str, ...], version: object) -> CustomDetector:
    stated = dict(option.strip().partition("=")[::2] for option in options)
    settings = _validated(OnnxSettings, **{"name": path.stem, **stated})
    try:
        network = OnnxModel(path)
    except Exception as error:
        raise InputError(f"cannot load {path}: {error}") from error
    shapes = [given.shape for given in network.session.get_inputs()]
    if len(shapes) != 1 or len(shapes[0]) != 4 or 3 not in (shapes[0][1], shapes[0][3]):
        raise InputError(f"{path} must take one Nx3xHxW or NxHxWx3 input, not {shapes}")
    size = settings.size or shapes[0][2]
    if not isinstance(size, int):
        raise InputError(f"{path} takes any size: state one with size=")
    common = settings.model_dump(include=set(CustomSettings.model_fields)) | {"size": size}
    function = OnnxScore(network, settings, channels_first=shapes[0][1] == 3)
    return CustomDetector(function, files=path, **common)


def _validated(model: Any, **settings: Any) -> Any:
    try:
        return model(**settings)
    except ValidationError as error:
        raise InputError(f"the detector {settings['name']}: {validation_message(error)}") from None


def _for_colour(threshold: float | None) -> dict[Mode, float]:
    return {} if threshold is None else {Mode.COLOUR: threshold}


def _definition(function: Any) -> Any:
    """What can be known of how `function` scores: its code, or a network's scaling."""
    if isinstance(function, OnnxScore):
        return function.settings.model_dump(exclude=set(CustomSettings.model_fields))
    try:
        return inspect.getsource(function)
    except (OSError, TypeError):
        code = getattr(function, "__code__", None)
        return marshal.dumps(code).hex() if code else type(function).__qualname__
