"""MTCNN (Zhang et al. 2016), the face detector that both papers use."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from faceproof.models.conversion import converted, write_onnx
from faceproof.models.runtime import OnnxModel
from faceproof.models.store import weights_file
from faceproof.types import Floats, Pixels

INPUT_SIZES = {"pnet": 12, "rnet": 24, "onet": 48}
MIN_CONFIDENCE = {"pnet": 0.6, "rnet": 0.7, "onet": 0.7}
PYRAMID_STEP = 0.709
PROPOSAL_STRIDE = 2
PATCHES_AT_ONCE = 256


def detect(rgb: Pixels, smallest_face: int = 20) -> tuple[Floats, Floats, Floats]:
    """Boxes (Nx4: left, top, right, bottom), confidences (N) and points (Nx5x2), largest first.

    The points are the eyes, the nose and the mouth's corners, each pair from the picture's left.
    """
    # Sums that wrap around still have the right differences.
    sums = cv2.integral(rgb, sdepth=cv2.CV_32S)
    boxes = _propose(sums, smallest_face)

    boxes, confidences, offsets = _examine("rnet", sums, _squared(boxes))
    kept = _suppress(boxes, confidences, 0.7)
    boxes = _shifted(boxes[kept], offsets[kept], extra=1)

    boxes, confidences, offsets, points = _examine("onet", sums, _squared(boxes))
    spans = (boxes[:, 2:] - boxes[:, :2] + 1)[:, None]
    points = points.reshape(-1, 2, 5).transpose(0, 2, 1) * spans + boxes[:, None, :2] - 1
    boxes = _shifted(boxes, offsets, extra=1)
    kept = _suppress(boxes, confidences, 0.7, of_smaller=True)
    kept = kept[np.argsort(-_areas(boxes[kept]))]
    return boxes[kept], confidences[kept], points[kept]


def load() -> None:
    """Fetch and convert the networks now, not at the first picture."""
    for name in INPUT_SIZES:
        network(name)


@cache
def network(name: str) -> OnnxModel:
    def convert(path: Path) -> None:
        from faceproof.faces.baselines.mtcnn_networks import MtcnnStage

        example = np.zeros((1, 3, INPUT_SIZES[name], INPUT_SIZES[name]), np.float32)
        write_onnx(
            MtcnnStage(name), {"pixels": example}, path, (0, 2, 3) if name == "pnet" else (0,)
        )

    return converted(weights_file("mtcnn", f"{name}.pt"), convert)


def _propose(sums: NDArray[np.int32], smallest_face: int) -> Floats:
    height, width = sums.shape[0] - 1, sums.shape[1] - 1
    window = INPUT_SIZES["pnet"]
    whole = np.array([[0, 0, width, height]])
    levels = [np.empty((0, 9))]
    scale = window / smallest_face
    while min(height, width) * scale >= window:
        pixels = _resample(sums, whole, int(width * scale + 1), int(height * scale + 1))
        (confidences,), (offsets,) = network("pnet")(pixels)
        rows, columns = np.nonzero(confidences >= MIN_CONFIDENCE["pnet"])
        corners = PROPOSAL_STRIDE * np.column_stack([columns, rows])
        boxes = np.floor(np.hstack([corners + 1, corners + window]) / scale)
        level = np.column_stack([boxes, confidences[rows, columns], offsets[:, rows, columns].T])
        levels.append(level[_suppress(boxes, level[:, 4], 0.5)])
        scale *= PYRAMID_STEP
    found = np.vstack(levels)
    found = found[_suppress(found[:, :4], found[:, 4], 0.7)]
    return _shifted(found[:, :4], found[:, 5:], extra=0)


def _examine(name: str, sums: NDArray[np.int32], boxes: Floats) -> list[Floats]:
    """The boxes that the network takes for faces, followed by its outputs for them."""
    limits = np.tile([sums.shape[1] - 1, sums.shape[0] - 1], 2)
    # The original is MATLAB, whose pixels count from 1.
    windows = np.clip(boxes.astype(int) - (1, 1, 0, 0), 0, limits)
    visible = (windows[:, 2:] > windows[:, :2]).all(axis=1)
    size = INPUT_SIZES[name]
    parts = np.array_split(windows[visible], 1 + visible.sum() // PATCHES_AT_ONCE)
    results = [network(name)(_resample(sums, part, size, size)) for part in parts]
    outputs = [np.concatenate(output) for output in zip(*results, strict=True)]
    return [values[outputs[0] > MIN_CONFIDENCE[name]] for values in (boxes[visible], *outputs)]


def _resample(
    sums: NDArray[np.int32], windows: NDArray[np.int64], width: int, height: int
) -> Floats:
    """A network's input from each window: block means, read off the integral picture."""

    def edges(start: NDArray[np.int64], stop: NDArray[np.int64], count: int) -> tuple:
        steps = (stop - start)[:, None] * np.arange(count + 1)
        return start[:, None] + steps[:, :-1] // count, start[:, None] - (-steps[:, 1:] // count)

    left, right = (edge[:, None, :] for edge in edges(windows[:, 0], windows[:, 2], width))
    top, bottom = (edge[:, :, None] for edge in edges(windows[:, 1], windows[:, 3], height))

    def at(rows: NDArray[np.int64], columns: NDArray[np.int64]) -> NDArray[np.int32]:
        return sums.reshape(-1, 3).take(rows * sums.shape[1] + columns, axis=0)

    totals = at(bottom, right) - at(bottom, left) - at(top, right) + at(top, left)
    planes = np.ascontiguousarray(totals.transpose(0, 3, 1, 2), np.float32)
    planes /= ((bottom - top) * (right - left)).astype(np.float32)[:, None]
    return (planes - 127.5) / 128


def _shifted(boxes: Floats, offsets: Floats, extra: int) -> Floats:
    return boxes + offsets * np.tile(boxes[:, 2:] - boxes[:, :2] + extra, 2)


def _squared(boxes: Floats) -> Floats:
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    halves = (boxes[:, 2:] - boxes[:, :2]).max(axis=1, keepdims=True) / 2
    return np.hstack([centres - halves, centres + halves])


def _areas(boxes: Floats) -> Floats:
    return np.maximum(boxes[:, 2:] - boxes[:, :2], 0).prod(axis=1)


def _suppress(
    boxes: Floats, confidences: Floats, overlap: float, *, of_smaller: bool = False
) -> NDArray[np.int64]:
    """The boxes that no surer one overlaps, as a share of their union or of the smaller one."""
    if not of_smaller:
        rectangles = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])
        return np.array(
            cv2.dnn.NMSBoxes(rectangles.tolist(), confidences.tolist(), 0, overlap), int
        )
    kept: list[int] = []
    for index in np.argsort(-confidences):
        box, surer = boxes[index], boxes[kept]
        shared = np.hstack([np.maximum(surer[:, :2], box[:2]), np.minimum(surer[:, 2:], box[2:])])
        if (_areas(shared) <= overlap * np.minimum(_areas(surer), _areas(box[None]))).all():
            kept.append(index)
    return np.array(kept, int)
