"""The real server in its own process, over loopback."""

import io
import json
import os
import re
import sys
import time
from contextlib import contextmanager

import pytest

from faceproof.models.store import catalogue
from faceproof.service.access import KEY_VARIABLE

pytest.importorskip("fastapi_offline")
httpx = pytest.importorskip("httpx")
psutil = pytest.importorskip("psutil")

KEY = "correct-horse-battery"
needs_matcher = pytest.mark.skipif(
    bool(catalogue()["dlib-resnet"].faulty_files()), reason="dlib's matcher is not in the store"
)


@contextmanager
def running(folder, *options):
    """A client whose `server` is the process and whose `scratch` is that one's temporary folder."""
    environment = {name: value for name, value in os.environ.items() if name != KEY_VARIABLE}
    command = [sys.executable, "-m", "faceproof", "serve", "--port=0", "--workers=1", *options]
    log, scratch = folder / "log", folder / "scratch"
    scratch.mkdir()
    environment["TMPDIR"] = str(scratch)
    with log.open("w") as file:
        server = psutil.Popen(command, stderr=file, cwd=scratch, env=environment)
    try:
        wait_for(lambda: server.poll() is not None or "serving on" in log.read_text())
        assert server.poll() is None, log.read_text()
        url = re.search(r"serving on (\S+)", log.read_text())[1]
        with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
            client.server, client.scratch = server, scratch
            yield client
    finally:
        children = server.children() if server.poll() is None else []
        server.terminate()
        server.wait()
    wait_for(lambda: not any(map(is_running, children)))
    assert "Traceback" not in log.read_text() and KEY not in log.read_text()
    assert not list(scratch.iterdir())


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_for(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def encoded(image, file_format, **options):
    file = io.BytesIO()
    image.save(file, file_format, **options)
    return file.getvalue()


def as_json(assessment):
    """Equal to the last few digits: a worker may sum on another number of threads."""
    return json.loads(
        json.dumps(assessment.to_dict()), parse_float=lambda x: pytest.approx(float(x), abs=1e-3)
    )
