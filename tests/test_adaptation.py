import logging
import shutil

import pytest

pytest.importorskip("lightning")

import torch
from safetensors.torch import load_file

import faceproof
from faceproof.detectors.registry import model_folder
from faceproof.errors import InputError
from faceproof.faces.scene import find_faces
from faceproof.media.images import read_image
from faceproof.models.folder import ModelFolder
from faceproof.training.adaptation import before_and_after, going_on_from
from faceproof.training.data import streamed_data
from faceproof.training.export import MODEL_FILE, WEIGHTS_FILE, export_onnx
from faceproof.training.method import method_for
from faceproof.training.recipe import read_recipe
from faceproof.training.stream import OnwardSampler, ReplayMemory
from faceproof.types import Mode
from tests.test_released_files import MODEL

SHIPPED = ModelFolder.open(model_folder("morph"))


@pytest.fixture(scope="module")
def site(face_files, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    for path in face_files:
        shutil.copy(path, folder)
    return folder


@pytest.fixture
def method():
    return method_for(going_on_from(read_recipe("morph"), SHIPPED))


@pytest.fixture
def network(method):
    network = method.network().eval()
    network.load_state_dict(load_file(SHIPPED.path / WEIGHTS_FILE))
    return network


@pytest.fixture
def views(method, face_files):
    rgb = read_image(face_files[0])
    arrays = method.preparer.of(rgb, find_faces(rgb)[0], False, {})
    return [torch.from_numpy(arrays[name][None]) for name in method.inputs]


def test_the_shipped_weights_are_those_of_the_shipped_network(network, views):
    exported = SHIPPED.network()(*(view.numpy() for view in views))
    for ours, theirs in zip(network(*views), exported, strict=True):
        assert ours.detach().numpy() == pytest.approx(theirs, abs=1e-3)


def test_frozen_layers_give_the_same_loss_outside_torch(method, network, views):
    batch = dict(zip(method.inputs, views, strict=True))
    batch |= {"label": torch.ones(1), "ghosted": torch.zeros(1)}
    quick = method.loss(network, batch).item()
    network.wide.frozen_layers = network.close.frozen_layers = 0
    assert method.loss(network, batch).item() == pytest.approx(quick, abs=1e-3)


def test_a_site_adapts_the_shipped_model(site, tmp_path, caplog):
    with caplog.at_level(logging.INFO, "faceproof"):
        folder = faceproof.train(
            "morph", tmp_path / "m", start="morph", sources=[site], samples=16, workers=1
        )
    card = ModelFolder.open(folder).card
    assert card.name == "morph-adapted" and card.notes["from"]["model"] == SHIPPED.card.model_hash
    assert card.training_data[: len(SHIPPED.card.training_data)] == SHIPPED.card.training_data
    assert "before and after" in caplog.text
    before, after = (load_file(each / WEIGHTS_FILE) for each in (SHIPPED.path, folder))
    changed = {name for name in before if not torch.equal(before[name], after[name])}
    assert "close.head.1.weight" in changed
    assert not any("running" in name or name.startswith("close.trunk.1.") for name in changed)


def test_a_worse_model_is_warned_of(site, method, network, tmp_path, caplog):
    settings = {"seed": 0, "sources": [site], "site": True, "samples": 160, "workers": 1}
    validation = streamed_data(method, settings, tmp_path, 1).validation
    with torch.no_grad():
        for branch in (network.wide, network.close):
            for values in branch.head[-1].parameters():
                values.neg_()
    export_onnx(network, method, validation, tmp_path / MODEL_FILE)
    report = before_and_after(SHIPPED, tmp_path, {Mode.COLOUR: 0.5}, method, validation)
    assert report["worse"] and report["after"]["eer"] > report["before"]["eer"]
    assert "worse than morph" in caplog.text


def test_a_model_without_weights_cannot_be_gone_on_from(site, tmp_path):
    with pytest.raises(InputError, match=WEIGHTS_FILE):
        faceproof.train("morph", tmp_path / "m", start=MODEL, sources=[site])


def test_a_batch_is_the_fresh_samples_and_the_latest_others():
    memory = ReplayMemory(6)
    for first in range(0, 20, 4):
        numbers = torch.arange(first, first + 4)
        batch = memory.topped_up({"label": numbers, "twice": 2 * numbers}, 200)
        assert batch["label"][:4].tolist() == numbers.tolist()
        assert set(batch["label"].tolist()) == set(range(max(first - 2, 0), first + 4))
        assert torch.equal(batch["twice"], 2 * batch["label"])


def test_no_two_epochs_or_devices_draw_the_same_step():
    steps = []
    for epoch in range(3):
        for device in range(2):
            sampler = OnwardSampler(range(4), 2, device, shuffle=False)
            sampler.set_epoch(epoch)
            steps += sampler
    assert sorted(steps) == list(range(12))
