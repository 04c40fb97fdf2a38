from faceproof.examples import CLEAN
from tests.service.serving import running


def test_the_service_runs_a_users_detector(tmp_path):
    (tmp_path / "mine.py").write_text("THRESHOLD = 0.5\nscore = lambda rgb: 0.75\n")
    with running(tmp_path, f"--detector=python:{tmp_path / 'mine.py'}") as client:
        result = client.post("/v1/check", files={"image": CLEAN.picture.read_bytes()}).json()
    assert (result["code"], result["checks"]["morph"]["score"]) == ("morph", 0.75)
    assert "mine" in result["models"]
