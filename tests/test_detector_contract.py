import pytest

from faceproof.detectors import registry
from faceproof.detectors.records import DETECTORS
from tests.detector_contract import MORPH_PAPER, TSHIRT_PAPER, DetectorContract


class TestReadyDetectors(DetectorContract):
    """A new record in the registry lands here, and fails unless it loads without training."""

    @pytest.fixture(
        params=[name for name in DETECTORS if name not in (*MORPH_PAPER, *TSHIRT_PAPER)],
    )
    def detector(self, request):
        return registry.load_detector(request.param)
