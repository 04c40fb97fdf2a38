import itertools
import os
import signal
import time

import pytest

from faceproof.errors import FaceproofError, InputError
from faceproof.jobs import ordered_map
from faceproof.jobs.journal import journalled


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
