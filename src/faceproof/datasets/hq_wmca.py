"""HQ-WMCA: a protocol CSV over the preprocessed RGB-D release's HDF5 clips."""

import logging
import math
import os
from collections import defaultdict
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from faceproof.datasets.labels import ATTACK, BONAFIDE, SPLITS
from faceproof.datasets.manifest import portable_path
from faceproof.errors import InputError, require_extra
from faceproof.media.images import write_image
from faceproof.tables.read import open_table
from faceproof.types import Pixels

log = logging.getLogger(__name__)

Row = dict[str, Any]

FRAMES_FOLDER = "faceproof-frames"
FRAMES_PER_CLIP = 10
CLIP_SUFFIXES = (".hdf5", ".h5")
LABELS = {"0": BONAFIDE, "1": ATTACK}
# A clip's name starts site_session_client.
CLIENT_FIELD = 2
# The older WMCA's four channels are grey, depth, infrared and heat.
WMCA_SHAPE = (4, 128, 128)
# The release's frames are framed by the eyes at this size.
RELEASE_SIZE_PX = (224, 224)


def read_hq_wmca(source: Path) -> list[Row]:
    """Rows for a protocol file, or for a folder's only protocol. Frames are unpacked beside it."""
    require_extra("hdf5", "h5py")
    protocol = _only_protocol(source) if source.is_dir() else source
    entries = _read_protocol(protocol)
    clips = _find_clips(source if source.is_dir() else source.parent, [e["clip"] for e in entries])
    frames = protocol.parent / FRAMES_FOLDER
    log.info("Unpacking up to %d frames a clip into %s", FRAMES_PER_CLIP, frames)
    return [
        files | entry
        for entry, clip in zip(entries, clips, strict=True)
        for files in _unpack(clip, frames / clip.stem)
    ]


def _only_protocol(folder: Path) -> Path:
    found = sorted(folder.rglob("PROTOCOL*.csv"))
    if len(found) != 1:
        names = ", ".join(path.name for path in found) or "none"
        raise InputError(f"name one protocol file; PROTOCOL*.csv in {folder}: {names}")
    return found[0]


def _read_protocol(path: Path) -> list[Row]:
    """The columns are path, label, type and fold, with or without a header."""
    table = open_table(path, ("path", "video_name", "label", "fold", "subset"))
    entries = []
    for line, raw in table.rows:
        cells = [cell.strip() for cell in ",".join(raw).split(",") if cell.strip()]
        if len(cells) < 3 or cells[1] not in LABELS or cells[-1].lower() not in SPLITS:
            raise InputError(
                f"{path}, line {line}: expected path, 0 or 1, type, and train, dev or eval"
            )
        clip = PurePosixPath(portable_path(cells[0])).name
        for suffix in CLIP_SUFFIXES:
            clip = clip.removesuffix(suffix)
        label, species = LABELS[cells[1]], " ".join(cells[2:-1]).removeprefix("attack/")
        entries.append(
            {
                "label": label,
                "species": species.lower() if label == ATTACK else "",
                "subject": "".join(clip.split("_")[CLIENT_FIELD : CLIENT_FIELD + 1]),
                "split": SPLITS[cells[-1].lower()],
                "clip": clip,
                "dataset": "HQ-WMCA",
            }
        )
    if not entries:
        raise InputError(f"{path} lists no clips")
    return entries


def _find_clips(folder: Path, names: list[str]) -> list[Path]:
    """By name, wherever the archive was unpacked. A protocol with a clip left out is another."""
    found = defaultdict(list)
    for parent, _, files in os.walk(folder, followlinks=True):
        for path in (Path(parent, file) for file in files if file.endswith(CLIP_SUFFIXES)):
            found[path.stem].append(path)
    for name in names:
        if len(found[name]) != 1:
            raise InputError(f"expected one {name}.hdf5 under {folder}, found {len(found[name])}")
    return [found[name][0] for name in names]


def _unpack(clip: Path, folder: Path) -> list[Row]:
    rows: list[Row] = []
    for number, frame in _read_clip(clip).items():
        rows.append({"path": folder / f"{number}.png"})
        if frame.shape[1:] == RELEASE_SIZE_PX:
            rows[-1]["framing"] = "eyes"
        write_image(rows[-1]["path"], frame[:3].transpose(1, 2, 0))
        if len(frame) == 4:
            # The release scales each face's distances into 8 bits. Its 255 is far, not a hole.
            rows[-1] |= {"depth": folder / f"{number}_depth.png", "depth_near": "dark"}
            write_image(rows[-1]["depth"], np.minimum(frame[3], 254))
    return rows


def _read_clip(path: Path) -> dict[int, Pixels]:
    """Bob has saved clips as one `Frame_N/array` a frame, and later as one `data` array."""
    import h5py

    try:
        with h5py.File(path, "r") as file:
            numbers = sorted(int(key[6:]) for key in file if key.startswith("Frame_"))
            stacked = not numbers
            numbers = numbers or list(range(len(file["data"])))
            frames = {
                number: file["data"][number] if stacked else file[f"Frame_{number}/array"][()]
                for number in numbers[:: math.ceil(len(numbers) / FRAMES_PER_CLIP)]
            }
    except (OSError, KeyError, ValueError) as error:
        raise InputError(f"{path} is not a clip of the preprocessed release: {error}") from error
    for frame in frames.values():
        fits = frame.ndim == 3 and len(frame) in (3, 4) and frame.shape != WMCA_SHAPE
        if not fits or not np.array_equal(frame, frame.clip(0, 255).round()):
            raise InputError(
                f"{path}: expected 8-bit RGB or RGB-D frames, channels first, got {frame.shape} "
                f"{frame.dtype}; use HQ-WMCA's preprocessed RGB-D release"
            )
    return {number: frame.astype(np.uint8) for number, frame in frames.items()}
