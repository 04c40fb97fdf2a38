import json
import os
import subprocess
import sys
import threading
import time
from functools import partial

import pytest

import faceproof
from faceproof.examples import TSHIRT
from faceproof.models.threads import side_by_side


@pytest.fixture(autouse=True)
def one_helper(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")


def test_two_tasks_run_at_once_and_results_keep_their_order():
    both = threading.Barrier(2, timeout=60)

    def meet(name):
        both.wait()
        return name

    assert side_by_side([partial(meet, "a"), partial(meet, "b")]) == ["a", "b"]
    assert side_by_side([]) == []


def test_a_workers_share_of_one_core_gets_no_helper(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    pause = partial(time.sleep, 0.05)
    assert side_by_side([pause, threading.get_ident]) == [None, threading.get_ident()]


def test_tasks_nest_deeper_than_there_are_helpers():
    def leaves(depth):
        return sum(side_by_side([partial(leaves, depth - 1)] * 3)) if depth else 1

    assert leaves(4) == 81


def test_the_first_error_wins_and_no_task_outlives_the_call():
    begun, ended = threading.Event(), threading.Event()

    def first():
        assert begun.wait(60)
        raise KeyError

    def second():
        begun.set()
        time.sleep(0.05)
        ended.set()
        raise OSError

    with pytest.raises(KeyError):
        side_by_side([first, second])
    assert ended.is_set()


def test_a_capture_gets_the_same_result_on_one_thread(monkeypatch):
    shared = faceproof.check(TSHIRT.picture, depth=TSHIRT.depth).to_dict()
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    alone = faceproof.check(TSHIRT.picture, depth=TSHIRT.depth).to_dict()
    close = json.loads(json.dumps(alone), parse_float=lambda x: pytest.approx(float(x), abs=1e-4))
    assert alone["verdict"] == "attack" and json.loads(json.dumps(shared)) == close


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_and_a_thread_that_outlives_the_main_one_still_finish():
    code = """
import os, threading
from faceproof.models.threads import side_by_side
def count(): print(sum(side_by_side([lambda: 1] * 3)), flush=True)
count()
if os.fork() == 0:
    both = threading.Barrier(2, timeout=60)
    print(sorted(side_by_side([both.wait] * 2)), flush=True)
    os._exit(0)
os.wait()
threading.Thread(target=lambda: (threading.main_thread().join(), count())).start()
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines() == ["3", "[0, 1]", "3"]
