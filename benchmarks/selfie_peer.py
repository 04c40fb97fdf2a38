"""From file to verdict: MiniVision's Silent-Face pipeline beside `check --kind selfie`.

    OMP_NUM_THREADS=1 python benchmarks/selfie_peer.py CLONE/resources/detection_model

CLONE is of minivision-ai/Silent-Face-Anti-Spoofing. Needs FACEPROOF_PUBLIC_DATA and torch.
The peer runs at its best: all three of its networks in ONNX Runtime, with their real weights.
"""

import argparse
import math
import os
import re
import statistics
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
import torch
from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet
from PIL import Image
from torch import nn
from torch.nn import functional

import faceproof
from faceproof.datasets.manifest import read_manifest
from faceproof.models.conversion import write_onnx
from faceproof.models.runtime import OnnxModel
from faceproof.training.methods.minifasnet import NETWORKS, minifasnet

FRAME = (640, 480)
# Its detector sees the frame at about 192 x 192 pixels' worth.
DETECTOR_INPUT = (221, 166)
DETECTOR_MEAN = (104, 117, 123)
ANCHORS_BY_STRIDE = {8: (16, 32), 16: (64, 128), 32: (256, 512)}
CROP_SPANS, CROP_SIZE = (2.7, 4.0), (80, 80)
# Field numbers in Caffe's protocol buffers.
LAYER, NAME, BLOB, VALUES = 100, 1, 7, 5


def fields(message, number):
    return [f.data for f in UnknownFieldSet(Empty.FromString(message)) if f.field_number == number]


class CaffeDetector(nn.Module):
    """The peer's RetinaFace, up to its anchors' offsets and logits. OpenCV 5 reads no Caffe."""

    def __init__(self, folder):
        super().__init__()
        self.layers, self.modules_by_name = [], nn.ModuleDict()
        stored = fields((folder / "Widerface-RetinaFace.caffemodel").read_bytes(), LAYER)
        blobs = {
            fields(layer, NAME)[0].decode(): [
                torch.tensor(np.frombuffer(fields(blob, VALUES)[0], "<f4"))
                for blob in fields(layer, BLOB)
            ]
            for layer in stored
        }
        for text in (folder / "deploy.prototxt").read_text().split("layer {")[1:]:
            layer = defaultdict(list)
            for key, value in re.findall(r'(\w+): "?([\w.-]+)', text):
                layer[key].append(value)
            name, kind = layer["name"][0], layer["type"][0]
            if kind in ("Convolution", "Deconvolution"):
                self.modules_by_name[name] = convolution(kind, layer, *blobs[name])
            elif kind == "BatchNorm":
                mean, variance, count = blobs[name]
                norm = self.modules_by_name[name] = nn.BatchNorm2d(len(mean))
                norm.running_mean, norm.running_var = mean / count, variance / count
            elif kind == "Scale":
                norm.weight.data, norm.bias.data = blobs[name]
            if kind not in ("Scale", "PriorBox") and "mbox_priorbox" not in name:
                self.layers.append((name, kind, layer["bottom"], layer["top"][0]))
            if name == "mbox_conf":
                break

    def forward(self, data):
        operations = {
            "ReLU": functional.relu,
            "Crop": lambda x, like: x[..., : int(like.shape[2]), : int(like.shape[3])],
            "Eltwise": torch.add,
            "Concat": lambda *parts: torch.cat(parts, 1),
            "Permute": lambda x: x.permute(0, 2, 3, 1),
            "Flatten": lambda x: x.flatten(1),
        }
        blobs = {"data": data}
        for name, kind, inputs, output in self.layers:
            run = operations.get(kind) or self.modules_by_name[name]
            blobs[output] = run(*(blobs[blob] for blob in inputs))
        return blobs["mbox_loc"].reshape(-1, 4), blobs["mbox_conf"].reshape(-1, 2)


def convolution(kind, layer, weight, bias=None):
    keys = ("num_output", "kernel_size", "stride", "pad", "group")
    defaults = {"stride": ["1"], "pad": ["0"], "group": ["1"]}
    outputs, size, stride, pad, groups = (int((layer[key] or defaults[key])[0]) for key in keys)
    inputs = groups * len(weight) // (outputs * size**2)
    made = nn.Conv2d if kind == "Convolution" else nn.ConvTranspose2d
    module = made(inputs, outputs, size, stride, pad, groups=groups, bias=bias is not None)
    module.weight.data = weight.reshape_as(module.weight)
    if bias is not None:
        module.bias.data = bias
    return module


def in_onnx_runtime(network, width, height):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.onnx"
        write_onnx(network, {"pixels": np.zeros((1, 3, height, width), np.float32)}, path, ())
        return OnnxModel(path.read_bytes())


def peer_pipeline(folder):
    """A function from a 640x480 file to the peer's chance of an attack."""
    detector = in_onnx_runtime(CaffeDetector(folder), *DETECTOR_INPUT)
    networks = [in_onnx_runtime(minifasnet(*network), *CROP_SIZE) for network in NETWORKS]
    anchors = np.array(
        [
            (stride * (x + 0.5), stride * (y + 0.5), side)
            for stride, sides in ANCHORS_BY_STRIDE.items()
            for y, x in np.ndindex(*(math.ceil(n / stride) for n in DETECTOR_INPUT[::-1]))
            for side in sides
        ]
    )
    zoom = np.divide(FRAME, DETECTOR_INPUT)

    def score(path):
        bgr = cv2.imread(str(path))
        offsets, logits = detector(cv2.dnn.blobFromImage(bgr, 1, DETECTOR_INPUT, DETECTOR_MEAN))
        best = np.argmax(logits[:, 1] - logits[:, 0])
        centre = zoom * (anchors[best, :2] + 0.1 * offsets[best, :2] * anchors[best, 2])
        box = zoom * anchors[best, 2] * np.exp(0.2 * offsets[best, 2:])
        live = []
        for network, span in zip(networks, CROP_SPANS, strict=True):
            extent = box * min(span, *(FRAME / box))
            left, top = np.clip(centre - extent / 2, 0, FRAME - extent).astype(int)
            patch = bgr[top : top + round(extent[1]), left : left + round(extent[0])]
            odds = np.exp(network(cv2.dnn.blobFromImage(patch, 1, CROP_SIZE))[0][0])
            live.append(odds[1] / odds.sum())
        return 1 - np.mean(live)

    return score


def main(folder, clock, every):
    samples = read_manifest(Path(os.environ["FACEPROOF_PUBLIC_DATA"]) / "selfies/manifest.csv")
    frames = [sample for sample in samples if Image.open(sample.path).size == FRAME][::every]
    peer = peer_pipeline(folder)
    contenders = {"peer": peer, "check": lambda path: faceproof.check(path, kind="selfie")}
    times = defaultdict(list)
    for sample in frames[:3] + frames:
        for name, run in contenders.items():
            start = clock()
            run(sample.path)
            times[name].append(1000 * (clock() - start))
    gap = statistics.median(abs(peer(s.path) - float(s.get("peer_score"))) for s in frames)
    print(f"The peer's scores differ from its own program's by a median of {gap:.4f}.\n")
    print(
        "| 640x480 frames | Files | Silent-Face, ms | `check`, ms | Ratio |\n|---|--:|--:|--:|--:|"
    )
    for title, is_attack in (("live", False), ("attacks", True)):
        rows = [3 + row for row, sample in enumerate(frames) if sample.is_attack == is_attack]
        theirs, ours = (np.mean(np.take(times[name], rows)) for name in contenders)
        print(f"| {title} | {len(rows)} | {theirs:.1f} | {ours:.1f} | {theirs / ours:.2f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("detection_model", type=Path)
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine")
    parser.add_argument("--every", type=int, default=1, help="use one frame in this many")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    clock = time.process_time if options.cpu_time else time.perf_counter
    main(options.detection_model, clock, options.every)
