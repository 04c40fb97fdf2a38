"""The same jobs on a real cluster of two nodes, both on loopback."""

import os
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.util import find_spec

import pytest

import faceproof
from faceproof.datasets.manifest import read_manifest
from faceproof.models import store

ON_BOTH_NODES = """
import os, pathlib, sys, time
import ray
from faceproof.errors import InputError
from faceproof.jobs import cluster, ordered_map

def meet(number):
    pathlib.Path(f"node-{ray.get_runtime_context().get_node_id()}").touch()
    deadline = time.time() + 60
    while len(os.listdir()) < 2 and time.time() < deadline:
        time.sleep(0.05)
    return number

def refuse(number):
    raise InputError("as raised")

with cluster(sys.argv[1]):
    assert list(ordered_map(meet, range(4), total=4, description="")) == [0, 1, 2, 3]
    try:
        list(ordered_map(refuse, [0], total=1, description=""))
    except InputError as error:
        print(error)
"""
UNDER_UV = """
import sys, ray
from ray._private.runtime_env.uv_runtime_env_hook import _get_uv_run_cmdline
from faceproof.jobs import cluster

assert _get_uv_run_cmdline()
with cluster(sys.argv[1]):
    print(ray.get_runtime_context().runtime_env.get("working_dir"))
"""
# Ray raises these once its own retries are spent.
LOSING_TASKS = """
import sys, ray
from faceproof.jobs import cluster, ordered_map

get, losses = ray.get, [ray.exceptions.NodeDiedError(""), ray.exceptions.OutOfMemoryError("")]

def lossy_get(task):
    if losses:
        raise losses.pop()
    return get(task)

with cluster(sys.argv[1]):
    ray.get = lossy_get
    print(*ordered_map(abs, range(-3, 0), total=3, description=""), len(losses))
"""
SYNTH_AND_CHECK = """
import sys, faceproof, faceproof.jobs
with faceproof.jobs.cluster(sys.argv[1]):
    faceproof.synth.faces("set", count=1)
    print(*(len(result.faces) for result in faceproof.check_many("set/faces", kind="live")))
print("openvino" in sys.modules, "ai_edge_litert" in sys.modules)
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    store.pull()
    home = tmp_path_factory.mktemp("home")
    # Even with usage stats off, a head node asks cloud metadata services where it is, unless it
    # finds this file, and posts one notice that stats are off, which this server takes.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    with (
        HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as sink,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("FACEPROOF_MODELS", str(store.store_folder()))
        patch.setenv("HOME", str(home))
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_USAGE_STATS_REPORT_URL", f"http://127.0.0.1:{sink.server_port}")
        patch.setenv("no_proxy", "127.0.0.1")
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # binds to loopback only
        nodes = pytest.importorskip("ray.cluster_utils").Cluster()
        threading.Thread(target=sink.serve_forever, daemon=True).start()
        options = {"num_cpus": 1, "object_store_memory": 80 * 2**20, "include_dashboard": False}
        try:
            for _ in range(2):
                nodes.add_node(node_ip_address="127.0.0.1", **options)
            yield nodes
        finally:
            nodes.shutdown()
            sink.shutdown()


def test_both_nodes_work_in_the_callers_folder_and_errors_keep_their_text(cluster, tmp_path):
    command = [sys.executable, "-c", ON_BOTH_NODES, cluster.address]
    assert subprocess.check_output(command, cwd=tmp_path, timeout=180) == b"as raised\n"
    assert len(list(tmp_path.glob("node-*"))) == 2


def test_the_working_folder_is_not_uploaded_under_uv_run(cluster, tmp_path):
    # Ray knows uv by a parent's command line. Here Python stands in for it, and runs `run`.
    command = [sys.executable, "-c", UNDER_UV, cluster.address]
    (tmp_path / "run").write_text(f"import subprocess; subprocess.check_call({command!r})")
    python = os.path.realpath(sys.executable)
    printed = subprocess.check_output(["uv", "run"], executable=python, cwd=tmp_path, timeout=180)
    assert printed == b"None\n"


def test_a_task_lost_with_its_node_or_for_memory_is_run_again(cluster, tmp_path):
    command = [sys.executable, "-c", LOSING_TASKS, cluster.address]
    assert subprocess.check_output(command, cwd=tmp_path, timeout=180) == b"3 2 1 0\n"


@pytest.mark.skipif(not find_spec("openvino"), reason="needs the synth extra")
def test_synth_and_check_run_there_and_not_in_the_caller(cluster, tmp_path):
    command = [sys.executable, "-c", SYNTH_AND_CHECK, cluster.address]
    assert subprocess.check_output(command, cwd=tmp_path, timeout=180) == b"1\nFalse False\n"


def test_a_worker_killed_midway_changes_no_row(cluster, tmp_path, face_files):
    import psutil  # Ray brings its own copy

    manifest = tmp_path / "manifest.csv"
    rows = (f"{os.path.relpath(face_files[n % 8], tmp_path)},bonafide,{n}\n" for n in range(64))
    manifest.write_text("path,label,number\n" + "".join(rows))
    command = [sys.executable, "-m", "faceproof", "score", manifest.name, "-o", "ray.csv"]
    command += ["--detector", "presentation", "--ray", cluster.address]
    killed = None
    with subprocess.Popen(command, cwd=tmp_path) as driver:
        while driver.poll() is None and killed is None:
            time.sleep(0.005)
            if any(journal.stat().st_size for journal in tmp_path.glob("*.partial")):
                killed = kill_busy_worker(cluster, psutil)
        assert driver.wait(180) == 0
    assert killed
    local = faceproof.score(manifest, tmp_path / "here.csv", detectors=["presentation"], workers=1)
    there, here = (
        [{**row.columns, "score": round(float(row.get("score")), 6)} for row in read_manifest(path)]
        for path in (tmp_path / "ray.csv", local)
    )
    assert there == here


def kill_busy_worker(cluster, psutil):
    for node in cluster.list_all_nodes():
        for worker in psutil.Process(node.all_processes["raylet"][0].process.pid).children():
            try:
                if "ray::<lambda>" in "".join(worker.cmdline()):
                    worker.kill()
                    return worker
            except psutil.NoSuchProcess:
                continue
    return None
