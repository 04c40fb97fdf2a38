"""dlib's face ResNet as ONNX, read from its `.dat` file, so that dlib need not be compiled."""

import io
import math

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from faceproof.types import Floats

MEAN_COLOUR = (122.782, 117.001, 104.298)
COLOUR_SCALE = 256
# Residual blocks in each stage. Every stage but the first starts by halving the picture.
STAGES = (3, 4, 3, 3, 1)


class _Deserialiser:
    """Reads layers in order. The file's hash is pinned, so their order is known."""

    def __init__(self, content: bytes) -> None:
        self._content = content
        self._stream = io.BytesIO(content)

    def go_to(self, layer: bytes) -> None:
        marker = bytes([1, len(layer)]) + layer
        self._stream.seek(self._content.index(marker, self._stream.tell()) + len(marker))

    def integers(self, count: int) -> list[int]:
        # Each is a byte that gives its length, then that many bytes.
        read = self._stream.read
        return [int.from_bytes(read(read(1)[0]), "little") for _ in range(count)]

    def tensor(self) -> Floats:
        _version, *shape = self.integers(5)
        return np.frombuffer(self._stream.read(4 * math.prod(shape)), "<f4")


class _Graph:
    def __init__(self, reader: _Deserialiser) -> None:
        self.reader = reader
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def add(self, operator: str, *inputs: str | np.ndarray, **attributes: object) -> str:
        names = [item if isinstance(item, str) else self._constant(item) for item in inputs]
        output = f"node{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def convolution(self, source: str) -> tuple[str, int]:
        """The next convolution, with the affine layer after it folded in, and its channels."""
        self.reader.go_to(b"con_4")
        parameters = self.reader.tensor()
        channels, rows, columns, *steps = self.reader.integers(7)
        self.reader.go_to(b"affine_")
        gain, shift = self.reader.tensor().reshape(2, channels)
        filters = parameters[:-channels].reshape(channels, -1, rows, columns)
        weights, bias = filters * gain[:, None, None, None], parameters[-channels:] * gain + shift
        output = self.add("Conv", source, weights, bias, strides=steps[:2], pads=steps[2:] * 2)
        return output, channels

    def pad(self, source: str, channels: int, pixels: int) -> str:
        return self.add("Pad", source, np.array([0] * 5 + [channels, pixels, pixels], np.int64))

    def _constant(self, values: np.ndarray) -> str:
        self.constants.append(numpy_helper.from_array(values, f"constant{len(self.constants)}"))
        return self.constants[-1].name


def resnet_to_onnx(content: bytes, chip_size: int) -> bytes:
    """A network from square chips of RGB levels (0 to 255), channels first, to descriptors."""
    graph = _Graph(_Deserialiser(content))
    centred = graph.add("Sub", "chips", np.array(MEAN_COLOUR, np.float32).reshape(3, 1, 1))
    top, channels = graph.convolution(graph.add("Div", centred, np.array(COLOUR_SCALE, "f4")))
    top = graph.add("MaxPool", graph.add("Relu", top), kernel_shape=[3, 3], strides=[2, 2])
    side = ((chip_size - 7) // 2 + 1 - 3) // 2 + 1
    for stage, blocks in enumerate(STAGES):
        for block in range(blocks):
            branch, _ = graph.convolution(top)
            branch, wider = graph.convolution(graph.add("Relu", branch))
            if stage and not block:
                # dlib adds tensors of unequal shape by filling the smaller one with zeros.
                top = graph.add("AveragePool", top, kernel_shape=[2, 2], strides=[2, 2])
                top = graph.pad(top, wider - channels, 0)
                branch = graph.pad(branch, 0, 1 - side % 2)
                side, channels = side // 2, wider
            top = graph.add("Relu", graph.add("Add", top, branch))
    graph.reader.go_to(b"fc_2")
    outputs, inputs = graph.reader.integers(2)
    pooled = graph.add("Flatten", graph.add("GlobalAveragePool", top))
    top = graph.add("MatMul", pooled, graph.reader.tensor().reshape(inputs, outputs))
    network = helper.make_graph(
        graph.nodes,
        "dlib-resnet",
        [helper.make_tensor_value_info("chips", TensorProto.FLOAT, ["N", 3, chip_size, chip_size])],
        [helper.make_tensor_value_info(top, TensorProto.FLOAT, ["N", outputs])],
        graph.constants,
    )
    opsets = [helper.make_opsetid("", 17)]
    return helper.make_model(network, opset_imports=opsets, ir_version=8).SerializeToString()
