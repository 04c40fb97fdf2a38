"""A user's own Python: a matcher or a detector."""

import sys
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType


def import_user_module(source: str) -> ModuleType:
    """Run a .py file, whose neighbours it may import, or else import a module."""
    if not source.endswith(".py"):
        sys.path.append(str(Path.cwd()))
        return import_module(source)
    path = Path(source)
    sys.path.insert(0, str(path.parent))
    spec = spec_from_file_location(f"faceproof_plugin_{path.stem}", path)
    assert spec
    module = sys.modules[spec.name] = module_from_spec(spec)
    # Cached bytecode would miss an edit that kept the file's size within the same second.
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module
