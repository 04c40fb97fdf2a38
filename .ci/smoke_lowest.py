"""Calls into each dependency that `check --examples` leaves out. Run by .ci/smoke."""

import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import requests

import faceproof
from faceproof.examples import MORPH

shutil.copy(MORPH.picture, "a.jpg")
shutil.copy("a.jpg", "b.jpg")
Path("manifest.csv").write_text("path,label\na.jpg,attack\nb.jpg,bonafide\n")
faceproof.score("manifest.csv", "scores.csv", detectors="morph", workers=2)
faceproof.calibrate("scores.csv", "profile.toml")
subprocess.run(
    [sys.executable, "-m", "faceproof", "eval", "scores.csv"], check=True, stdout=subprocess.DEVNULL
)

with socket.create_server(("127.0.0.1", 0)) as probe:
    port = probe.getsockname()[1]
command = [sys.executable, "-m", "faceproof", "serve", f"--port={port}", "--workers=1"]
with subprocess.Popen(command) as server, requests.Session() as client:
    client.trust_env = False
    try:
        while server.poll() is None:
            try:
                # Padded past the megabyte at which Starlette would move an upload to disk.
                upload = {"image": MORPH.picture.read_bytes() + bytes(3 * 2**20)}
                answer = client.post(f"http://127.0.0.1:{port}/v1/check", files=upload, timeout=120)
                break
            except requests.ConnectionError:
                time.sleep(0.2)
    finally:
        server.terminate()
assert answer.json()["verdict"] == "attack", answer.text
