import numpy as np
import pytest

pytest.importorskip("timm")

import torch

from faceproof.detectors.morph.views import View
from faceproof.faces.scene import find_faces
from faceproof.media.images import read_image
from faceproof.training.methods.morph_network import Branch, Options, standardised
from faceproof.training.methods.narrowing import folded, narrowed

WIDTHS = [32, 96, 144]


@pytest.fixture(scope="module")
def faces(face_files):
    pictures = map(read_image, face_files)
    crops = [View(1.2, 96).cut(rgb, find_faces(rgb)[0]) for rgb in pictures]
    return standardised(torch.from_numpy(np.stack(crops)))


@pytest.fixture(scope="module")
def trunk(faces):
    torch.manual_seed(0)
    trunk = Branch(2, Options(pretrained=False)).trunk
    torch.optim.swa_utils.update_bn([faces], trunk)
    return trunk.eval()


@torch.no_grad()
def error(trunk, other, faces):
    wanted = trunk(faces)
    return float((other(faces) - wanted).square().mean() / wanted.var())


def test_folding_keeps_the_outputs(trunk, faces):
    assert error(trunk, folded(trunk), faces) < 1e-8


def test_the_error_on_other_faces_falls_to_nothing_as_channels_are_kept(trunk, faces):
    errors = [
        error(trunk, narrowed(folded(trunk), [w // part for w in WIDTHS], faces[:6]), faces[6:])
        for part in (4, 2, 1)
    ]
    assert errors[0] > errors[1] > errors[2] and errors[2] < 1e-3


def test_channels_that_add_nothing_are_the_ones_dropped(trunk, faces):
    blocks = folded(trunk)
    with torch.no_grad():
        blocks[1].project.direction[:, ::2] = 0
    narrow = narrowed(blocks, [32, 48], faces)
    assert torch.allclose(narrow[1].filter.weight, blocks[1].filter.weight[1::2], atol=1e-5)
    assert error(blocks, narrow, faces) < 1e-2
