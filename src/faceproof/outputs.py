"""The one guard for outputs: a command replaces only an earlier output of its own kind."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from faceproof.errors import InputError, require_extra
from faceproof.files import require_writable


@dataclass(frozen=True)
class OutputKind:
    """`name` completes "it is not ...". `is_own` tells an earlier output by its content.

    With `suffixes`, the output must be named with one of them.
    """

    name: str
    is_own: Callable[[Path], bool]
    suffixes: tuple[str, ...] = ()

    def require(self, output: Path | str) -> Path:
        """Refuse, before any work is done, a file that cannot be written or must not be lost."""
        path = Path(output)
        require_writable(path)
        if self.suffixes and path.suffix.lower() not in self.suffixes:
            raise InputError(f"the output must be a {' or '.join(self.suffixes)} file, got {path}")
        if path.suffix.lower() == ".parquet":
            require_extra("parquet", "pyarrow")
        if path.exists() and not self._may_replace(path):
            raise InputError(f"{path} exists and is not {self.name}: choose another name")
        return path

    def _may_replace(self, path: Path) -> bool:
        try:
            return path.is_file() and (path.stat().st_size == 0 or self.is_own(path))
        except (OSError, ValueError):
            return False
