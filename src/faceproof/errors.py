"""Errors whose message is meant for the user."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class FaceproofError(Exception):
    """The base of every error that faceproof raises on purpose."""


class InputError(FaceproofError, ValueError):
    """A file, option or table cannot be used as given."""


class ModelError(FaceproofError):
    """Weights are missing, damaged or cannot be fetched."""


class MissingExtraError(FaceproofError, ImportError):
    """An optional dependency is not installed."""


def require_extra(extra: str, *modules: str) -> None:
    """Raise, naming the extra to install, unless all of `modules` can be imported."""
    missing = [module for module in modules if find_spec(module) is None]
    if missing:
        raise MissingExtraError(
            f"this needs {', '.join(missing)}: in faceproof's source folder, "
            f'run pip install ".[{extra}]"'
        )


def validation_message(error: "ValidationError") -> str:
    """Each of pydantic's faults after its field, on one line: `optimisation.epochs: Input ...`."""
    faults = (
        (".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, "))
        for fault in error.errors()
    )
    return "; ".join(f"{field}: {message}" if field else message for field, message in faults)
