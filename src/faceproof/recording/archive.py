"""A folder of captures that only ever grows."""

from collections.abc import Mapping
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

import numpy as np
from filelock import FileLock

from faceproof.files import replacing
from faceproof.media.images import write_image
from faceproof.tables.cells import cell_text
from faceproof.tables.read import TextTable, open_table
from faceproof.tables.write import write_csv
from faceproof.types import Capture

COLUMNS = (
    "path", "label", "species", "depth", "subject", "target", "scenario", "fx", "fy", "cx", "cy",
)  # fmt: skip
FARTHEST_MILLIMETRES = 65535


class Archive:
    def __init__(self, folder: Path) -> None:
        """Fails now, and not after someone has posed, if an earlier manifest cannot be read."""
        self.folder, self.manifest = folder, folder / "manifest.csv"
        self._read()

    def add(self, shot: Capture, labels: Mapping[str, str]) -> None:
        """The pictures come first, so the manifest never names a file that is not there."""
        assert shot.depth and shot.intrinsics
        name = _new_name()
        files = {"path": f"colour/{name}.png", "depth": f"depth/{name}.png"}
        in_range = shot.depth.values < FARTHEST_MILLIMETRES
        millimetres = np.where(in_range, shot.depth.values, 0).round().astype(np.uint16)
        write_image(self.folder / files["path"], shot.rgb)
        write_image(self.folder / files["depth"], millimetres)
        lens = {key: f"{value:.4f}" for key, value in asdict(shot.intrinsics).items()}
        with FileLock(self.folder / ".lock"):
            self._append({**files, **labels, **lens})

    def _append(self, cells: Mapping[str, str]) -> None:
        table, rows = self._read()
        table.header.extend(column for column in COLUMNS if table.find(column) is None)
        placed = {table.find(column): value for column, value in cells.items()}
        width = len(table.header)
        rows.append([placed.get(index, "") for index in range(width)])
        before = self.manifest.read_bytes() if self.manifest.exists() else b""
        with replacing(self.manifest) as updated:
            write_csv(updated, table.header, (row + [""] * (width - len(row)) for row in rows))
            # One that was edited by hand may hold comments, which are not rows.
            if not updated.read_bytes().startswith(before):
                (self.folder / f"manifest-before-{_new_name()}.csv").write_bytes(before)

    def _read(self) -> tuple[TextTable, list[list[str]]]:
        if not self.manifest.exists():
            return TextTable(self.manifest, [], iter(())), []
        table = open_table(self.manifest, COLUMNS)
        needed = 1 + max(table.require("path"), table.require("label"))
        blocks = table.blocks(len(table.header), needed)
        rows = (row for _, columns in blocks for row in zip(*columns, strict=True))
        return table, [list(map(cell_text, row)) for row in rows]


def _new_name() -> str:
    """In order of time, never used twice, and free of anything that the user typed."""
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{uuid4().hex[:8]}"
