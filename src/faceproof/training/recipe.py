"""Recipes: TOML files that say which method learns what, and how."""

import tomllib
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from faceproof.errors import InputError, validation_message

PACKAGED_RECIPES = Path(__file__).with_name("recipes")


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


AnySection = TypeVar("AnySection", bound=Section)


class Optimisation(Section):
    epochs: int = Field(default=20, ge=1)
    # Training stops after this long, and a one-cycle schedule speeds up to end by then.
    max_minutes: float | None = Field(default=None, gt=0)
    # GPUs, or processes where there is none. Each takes batches of `batch_size`.
    devices: int = Field(default=1, ge=1)
    batch_size: int = Field(default=16, ge=1)
    # So many samples of each batch are drawn afresh, and the rest replayed from the last `memory`.
    # `synth.samples` then counts an epoch's fresh samples. Without it, a set is written first.
    fresh: int | None = Field(default=None, ge=1)
    memory: int = Field(default=8192, ge=1)
    optimiser: Literal["adam", "adamw"] = "adam"
    learning_rate: float = Field(default=1e-4, gt=0)
    weight_decay: float = Field(default=0.0, ge=0)
    schedule: Literal["constant", "one-cycle"] = "constant"
    patience: int | None = Field(default=None, ge=1)
    # The epoch that is kept is the best by this measure, or the last.
    monitor: Literal["val_loss", "val_eer", "val_worst_eer", "last"] = "val_loss"
    # Each step keeps this share of a running mean of the weights, which is what is exported.
    averaging: float | None = Field(default=None, gt=0, lt=1)
    # Going on from a model, the result keeps this share of its weights. That stops a short run on
    # few people from forgetting the rest.
    kept: float = Field(default=0.0, ge=0, lt=1)


class Adaptation(Section):
    """What replaces the recipe's own sections when training goes on from a model."""

    synth: dict[str, Any]
    optimisation: Optimisation
    options: dict[str, Any] = {}


class Recipe(Section):
    """Without a `manifest`, `synth` holds `synth morphs` settings.

    The manifest and the option `weights` are relative to the recipe's file.
    """

    name: str
    method: str
    seed: int = Field(default=0, ge=0)
    manifest: Path | None = None
    synth: dict[str, Any] | None = None
    target_bpcer: float = Field(default=0.05, gt=0, lt=1)
    optimisation: Optimisation = Optimisation()
    options: dict[str, Any] = {}
    adaptation: Adaptation | None = None
    # A model folder's weights, which training goes on from.
    start: Path | None = None

    @property
    def weights_option(self) -> dict[str, Path]:
        return {name: Path(str(file)) for name, file in self.options.items() if name == "weights"}

    def for_card(self) -> dict[str, Any]:
        """The settings as JSON values, without the user's paths."""
        names = {name: file.name for name, file in self.weights_option.items()}
        bare = self.model_copy(update={"options": self.options | names})
        return bare.model_dump(mode="json", exclude={"manifest", "start", "adaptation"})

    def with_optimisation(self, **settings: float | str | None) -> "Recipe":
        """A copy in which those of `settings` that are not None replace the recipe's."""
        given = {name: value for name, value in settings.items() if value is not None}
        optimisation = validated(Optimisation, self.optimisation.model_dump() | given, self.name)
        return self.model_copy(update={"optimisation": optimisation})


def validated(section: type[AnySection], values: dict[str, Any], origin: object) -> AnySection:
    """`values` as a `section`, or an error that names `origin` and each faulty setting."""
    try:
        return section.model_validate(values)
    except ValidationError as error:
        raise InputError(f"{origin}: {validation_message(error)}") from error


def read_recipe(source: Path | str) -> Recipe:
    """A recipe from a file, or a packaged one by name."""
    packaged = {path.stem: path for path in sorted(PACKAGED_RECIPES.glob("*.toml"))}
    path = Path(source) if Path(source).is_file() else packaged.get(str(source))
    if path is None:
        raise InputError(f"{source} is neither a recipe file nor one of: {', '.join(packaged)}")
    try:
        recipe = validated(Recipe, tomllib.loads(path.read_text("utf-8-sig")), path)
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: {error}") from error
    manifest = recipe.manifest and path.parent / recipe.manifest
    weights = {name: path.parent / file for name, file in recipe.weights_option.items()}
    return recipe.model_copy(update={"manifest": manifest, "options": recipe.options | weights})
