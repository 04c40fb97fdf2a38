import pytest

from faceproof.models.folder import SHIPPED_MODELS, ModelFolder
from faceproof.models.runtime import CPU, CUDA


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_cuda_libraries_are_preloaded_and_falling_back_is_said(monkeypatch, caplog, capsys):
    """The CPU build stands in for a GPU build whose libraries do not load."""
    import onnxruntime

    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [CUDA, CPU])
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: print("preloading"))
    network = ModelFolder.open(SHIPPED_MODELS / "morph").network()
    printed = capsys.readouterr()
    assert printed.out == "" and "preloading" in printed.err
    assert network.session.get_providers() == [CPU] and "runs on the CPU" in caplog.text
