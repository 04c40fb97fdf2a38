from dataclasses import dataclass, field

import numpy as np
import pytest

from faceproof.datasets.manifest import Sample
from faceproof.errors import InputError
from faceproof.training.cache import cache_samples


@dataclass(frozen=True)
class ReadNumber:
    seen: list = field(repr=False)
    stop_at: int | None = field(default=None, repr=False)

    def __call__(self, sample):
        number = int(sample.path.read_text())
        if number == self.stop_at:
            raise KeyboardInterrupt
        self.seen.append(number)
        if number == 1:
            raise InputError("no face found")
        return {"pair": np.array([number, -number])}


def test_a_killed_cache_resumes_and_an_edited_file_starts_another(tmp_path):
    samples = [Sample(tmp_path, {"path": str(n), "label": "attack"}) for n in range(5)]
    for sample in samples:
        sample.path.write_text(sample.path.name)

    def cached(seen, stop_at=None):
        rows = cache_samples(samples, ReadNumber(seen, stop_at), tmp_path / "cache", 1)
        return [rows[index]["pair"][0] for index in range(len(rows))]

    with pytest.raises(KeyboardInterrupt):
        cached([], stop_at=3)
    seen = []
    assert cached(seen) == cached(seen) == [0, 2, 3, 4] and seen == [3, 4]
    samples[2].path.write_text("7")
    assert cached([]) == [0, 7, 3, 4]
