"""The command line: a thin layer over the Python API, which each command imports when it runs."""

import gc
import logging
import sys
import traceback
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from faceproof import __version__
from faceproof.errors import FaceproofError

EXIT_ERROR = 2
# Each module adds its commands in `register(app)`.
COMMAND_MODULES = (
    "check", "verify", "score", "evaluate", "manifest", "synth", "train", "study", "audit",
    "capture", "serve", "models",
)  # fmt: skip


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"faceproof {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Detect morphed document photos, and faces shown on paper, screens and T-shirts."""


def build_app() -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_root)
    for name in COMMAND_MODULES:
        import_module(f"{__name__}.{name}").register(app)
    return app


def _cause(error: Exception) -> str:
    if not isinstance(error, OSError) or error.filename is None:
        return str(error)
    # Making a folder where a file lies says only "File exists".
    in_the_way = isinstance(error, FileExistsError) and Path(error.filename).is_file()
    cause = "a file is in the way" if in_the_way else error.strerror
    return f"{error.filename2 or error.filename}: {cause}"


def main() -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("faceproof").setLevel(logging.INFO)
    try:
        build_app()(prog_name="faceproof")
    except (FaceproofError, OSError) as error:
        print(f"faceproof: {_cause(error)}", file=sys.stderr)
        sys.exit(EXIT_ERROR)
    except Exception:
        # Python's own status for a crash, 1, would read as `attack`.
        traceback.print_exc()
        sys.exit(EXIT_ERROR)
    finally:
        # Spares Python a last search for garbage through every library that was loaded.
        gc.freeze()
