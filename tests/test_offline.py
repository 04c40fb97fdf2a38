"""With the weights in the store, nothing opens a network socket or keeps telemetry for later."""

import os
import shutil
import socket
import subprocess
import sys
from importlib.util import find_spec

import pytest

from faceproof.models import store

pytestmark = pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")

CHECK = """
import faceproof
from faceproof.examples import EXAMPLES
assert all(faceproof.check(e.picture, depth=e.depth).faces for e in EXAMPLES)
"""
GENERATE = """
from faceproof.synth.sources.generator import generator
generator().style(0, 0)
"""


def trace(code, tmp_path):
    """The internet sockets that `code` opens, in any thread, and the files it leaves at home."""
    home, log = tmp_path / "home", tmp_path / "strace.log"
    home.mkdir()
    # What the libraries take as a request for silence must come from faceproof alone.
    quieting = ("TELEMETRY", "XDG_", "DO_NOT_TRACK", "GITHUB_", "JENKINS", "TF_BUILD")
    env = {k: v for k, v in os.environ.items() if k != "CI" and not any(q in k for q in quieting)}
    env |= {"HOME": str(home), "FACEPROOF_MODELS": str(store.store_folder())}
    command = ["strace", "-f", "--seccomp-bpf", "-e", "trace=socket", "-o", log]
    subprocess.run([*command, sys.executable, "-c", code], env=env, check=True)
    sockets = [line for line in log.read_text().splitlines() if "AF_INET" in line]
    return sockets, [path.name for path in home.rglob("*") if path.is_file()]


def test_the_runtimes_stay_silent(tmp_path):
    generates = find_spec("openvino") is not None
    store.pull(["mediapipe", *["mobilestylegan"] * generates])
    assert trace(CHECK + GENERATE * generates, tmp_path) == ([], [])


def test_the_trace_sees_a_background_thread_connect_and_a_queued_event(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        code = (
            "import pathlib, socket, threading;"
            "(pathlib.Path.home() / 'events').touch();"
            f"address = {server.getsockname()};"
            "threading.Thread(target=socket.create_connection, args=[address]).start()"
        )
        sockets, files = trace(code, tmp_path)
    assert sockets and files == ["events"]


def test_help_loads_no_runtime():
    code = "import sys; from faceproof.cli import build_app; build_app(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "faceproof.cli.check" in loaded
    assert not {"onnxruntime", "ai_edge_litert", "cv2", "openvino", "torch"} & set(loaded)


def test_a_capture_that_depth_settles_loads_no_network_that_it_does_not_run():
    code = (
        "import sys, faceproof; from faceproof.examples import TSHIRT as T;"
        "print(faceproof.check(T.picture, depth=T.depth).verdict, *sys.modules)"
    )
    verdict, *loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert verdict == "attack" and "onnxruntime" not in loaded
