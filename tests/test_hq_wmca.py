"""On files built to the published layout: the data set itself is given out on request only."""

import numpy as np
import pytest

from faceproof.datasets.hq_wmca import read_hq_wmca
from faceproof.errors import InputError
from faceproof.media.captures import read_capture

h5py = pytest.importorskip("h5py")

REAL, MASK = "1_01_0035_0000_00_00_000-48a8d5a0", "1_02_0071_0002_06_01_012-0b1f66c2"
PROTOCOL = f"01.04.19/{REAL},0,bonafide,train\n02.04.19/{MASK},1,attack/Flexiblemask,dev\n"
FRAMES = np.random.default_rng(0).integers(1, 255, (20, 4, 24, 32), np.uint8)


@pytest.fixture
def release(tmp_path):
    (tmp_path / "PROTOCOL-grand_test-curated.csv").write_text(PROTOCOL)
    (tmp_path / "face-station").mkdir()
    with h5py.File(tmp_path / "face-station" / f"{REAL}.hdf5", "w") as file:
        file["FrameIndexes/0"] = "0"
        for number, frame in enumerate(FRAMES):
            file[f"Frame_{number}/array"] = frame
    with h5py.File(tmp_path / "face-station" / f"{MASK}.h5", "w") as file:
        file["data"] = FRAMES[:2].astype(float)
    return tmp_path


def test_both_containers_become_labelled_captures(release):
    rows = read_hq_wmca(release)
    assert [(row["label"], row["species"], row["subject"], row["split"]) for row in rows] == [
        *[("bonafide", "", "0035", "train")] * 10,
        *[("attack", "flexiblemask", "0071", "val")] * 2,
    ]
    for row, frame in zip(rows, [*FRAMES[::2], *FRAMES[:2]], strict=True):
        capture = read_capture(row["path"], row["depth"], depth_near=row["depth_near"])
        assert np.array_equal(capture.rgb, frame[:3].transpose(1, 2, 0))
        assert np.array_equal(capture.depth.values, frame[3])


@pytest.mark.parametrize(
    "text",
    [
        "video_name,label,type,subset\n" + PROTOCOL,
        "\ufeff" + PROTOCOL.replace(",", ";").replace("\n", "\r\n"),
        PROTOCOL.replace(",", ", ").replace("bonafide", ""),
    ],
)
def test_a_named_protocol_as_people_save_it(release, text):
    expected = read_hq_wmca(release)
    (release / "PROTOCOL-LOO_Print.csv").write_text(text, "utf-8", newline="")
    assert read_hq_wmca(release / "PROTOCOL-LOO_Print.csv") == expected
    with pytest.raises(InputError, match="name one protocol"):
        read_hq_wmca(release)


@pytest.mark.parametrize(
    ("line", "cause"), [("a/absent,0,,eval", "found 0"), (f"a/{REAL},2,,eval", "line 3")]
)
def test_a_line_that_cannot_be_followed_is_not_skipped(release, line, cause):
    (release / "PROTOCOL-grand_test-curated.csv").write_text(PROTOCOL + line)
    with pytest.raises(InputError, match=cause):
        read_hq_wmca(release)


@pytest.mark.parametrize(
    "data", [np.zeros((1, 4, 128, 128)), np.zeros((1, 9, 8, 8)), FRAMES / 255, FRAMES[:0]]
)
def test_other_releases_are_refused(release, data):
    with h5py.File(release / "face-station" / f"{MASK}.h5", "w") as file:
        file["data"] = data
    with pytest.raises(InputError, match="preprocessed"):
        read_hq_wmca(release)
