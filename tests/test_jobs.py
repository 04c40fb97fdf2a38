import itertools
import os
import signal
import subprocess
import sys
import time
from contextlib import closing, suppress

import psutil
import pytest

from faceproof.errors import FaceproofError, InputError
from faceproof.jobs import fingerprint, ordered_map
from faceproof.jobs.journal import journalled
from faceproof.jobs.worker import IsolatedWorker, WorkerLost, WorkerTimeout


def test_workers_keep_the_order_and_read_only_a_little_ahead():
    source = itertools.count()
    results = ordered_map(
        lambda n: (n, os.getpid()), source, total=10**6, description="", workers=2
    )
    numbers, processes = zip(*itertools.islice(results, 200), strict=True)
    time.sleep(0.3)
    assert numbers == tuple(range(200)) and os.getpid() not in processes
    assert next(source) < 300
    results.close()


def test_a_dead_worker_loses_nothing_and_only_a_deadly_item_fails(tmp_path):
    def work(n):
        if n == 7 or (n == 3 and not (tmp_path / "died").exists()):
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return n

    options = {"total": 12, "description": "", "workers": 2}
    results = ordered_map(work, range(12), on_crash=lambda n: -n, **options)
    assert list(results) == [0, 1, 2, 3, 4, 5, 6, -7, 8, 9, 10, 11]
    with pytest.raises(FaceproofError, match="7: the worker process died"):
        list(ordered_map(work, [7], **options))


def run(output, items, seen, settings="a", stop_at=None):
    def work(item):
        if item == stop_at:
            raise KeyboardInterrupt
        seen.append(item)
        return [item, settings]

    options = {"identify": str, "on_crash": None, "description": "", "workers": 1}
    with journalled(output, work, items, settings=settings, **options) as results:
        return list(results)


@pytest.mark.parametrize(
    ("items", "settings", "cut", "redone"),
    [
        ([0, 1, 2, 3, 4], "a", 0, [3, 4]),
        ([0, 1, 2, 3, 4], "a", 1, [2, 3, 4]),
        ([0, 9, 2, 3, 4], "a", 0, [9, 2, 3, 4]),
        ([0, 1], "a", 0, []),
        ([0, 1, 2, 3, 4], "b", 0, [0, 1, 2, 3, 4]),
    ],
)
def test_a_journal_counts_only_as_far_as_it_is_whole_and_this_jobs(
    items, settings, cut, redone, tmp_path
):
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "out.csv", range(5), [], stop_at=3)
    (journal,) = tmp_path.iterdir()
    os.truncate(journal, journal.stat().st_size - cut)
    seen = []
    assert run(tmp_path / "out.csv", items, seen, settings) == [[n, settings] for n in items]
    assert seen == redone
    assert journal.exists() == (settings != "a")


def test_two_runs_cannot_share_an_output(tmp_path):
    options = {"settings": 0, "identify": str, "on_crash": None, "description": "", "workers": 1}
    with (
        journalled(tmp_path / "out.csv", str, [1], **options),
        pytest.raises(InputError, match="another run"),
    ):
        run(tmp_path / "out.csv", [1], [])


def test_a_file_counts_by_its_content_alone(tmp_path):
    photo, copy = tmp_path / "a.jpg", tmp_path / "b.jpg"
    missing = fingerprint(photo)
    photo.write_bytes(b"one")
    copy.write_bytes(b"one")
    os.utime(copy, ns=(0, 0))
    assert fingerprint(photo) == fingerprint(copy) != missing
    copy.write_bytes(b"two")
    os.utime(copy, ns=(0, photo.stat().st_mtime_ns))
    assert fingerprint(photo) != fingerprint(copy)


def test_a_worker_outlives_errors_and_starts_again_after_a_crash_or_a_hang():
    class UnpicklableError(Exception):
        def __init__(self, first, second):
            super().__init__(first + second)

    def fail():
        raise UnpicklableError("odd ", "error")

    with closing(IsolatedWorker(lambda: lambda function, *values: function(*values))) as worker:
        worker.start()
        first = worker.call(os.getpid)
        with pytest.raises(ValueError, match="invalid literal"):
            worker.call(int, "x")
        with pytest.raises(RuntimeError, match="odd error"):
            worker.call(fail)
        assert worker.call(os.getpid) == first != os.getpid()
        with pytest.raises(WorkerLost):
            worker.call(os._exit, 1)
        assert not worker.ready

        worker.start()
        sleeper = [sys.executable, "-c", "import time; time.sleep(600)"]
        child = psutil.Process(worker.call(lambda: subprocess.Popen(sleeper).pid))
        with pytest.raises(WorkerTimeout):
            worker.call(time.sleep, 600, timeout=0.1)
        assert_ends(child)


def test_a_worker_may_have_workers_and_none_outlives_a_killed_job():
    code = """if True:
        import os, time
        from faceproof.jobs.worker import IsolatedWorker

        def run_isolated(function):
            worker = IsolatedWorker(lambda: function)
            worker.start()
            worker.call()

        run_isolated(lambda: run_isolated(lambda: (print(flush=True), time.sleep(600))))
    """
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as job:
        assert job.stdout.readline()
        family = psutil.Process(job.pid).children(recursive=True)
        job.kill()
    assert len(family) >= 2
    for process in family:
        assert_ends(process)


def assert_ends(process):
    deadline = time.monotonic() + 30
    with suppress(psutil.NoSuchProcess):
        while process.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.02)


def test_a_change_at_the_end_of_a_large_file_is_noticed(tmp_path):
    # As when only the last layer of a user's network is trained again.
    weights = tmp_path / "weights"
    weights.write_bytes(bytes(40 * 2**20) + b"a")
    before = fingerprint(weights)
    weights.write_bytes(bytes(40 * 2**20) + b"b")
    assert fingerprint(weights) != before
