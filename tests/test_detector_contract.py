import pytest

from faceproof.detectors import registry
from tests.detector_contract import MORPH_PAPER, TSHIRT_PAPER, DetectorContract


class TestReadyDetectors(DetectorContract):
    """A new record in the registry lands here, and fails unless it loads without training."""

    @pytest.fixture(
        params=[
            name
            for name in ("morph", "morph-fast", *registry.BUILT_IN, *registry.TRAINED)
            if name not in (*MORPH_PAPER, *TSHIRT_PAPER)
        ],
    )
    def detector(self, request):
        return registry.load_detector(request.param)
