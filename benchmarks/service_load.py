"""Mixed good and broken requests against `faceproof serve`, compared with the command line.

Exits 1 on a 5xx other than 503, an answer that differs from the command line's, or memory that
grows. Everything stays on 127.0.0.1.
"""

import argparse
import http.client
import io
import json
import math
import os
import random
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
import psutil
from PIL import Image, ImageOps

from faceproof.examples import EXAMPLES

FACEPROOF = [sys.executable, "-m", "faceproof"]
FACES = sorted((Path(__file__).parents[1] / "tests" / "faces").glob("*.jpg"))
PASSPORT = (413, 531)
BROKEN_SHARE = 0.3
MEMORY_GROWTH = 1.1


class Near(float):
    """Vector code rounds the last digits differently from one process to the next."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, float) and math.isclose(self, other, rel_tol=1e-5, abs_tol=1e-5)


@dataclass(frozen=True)
class Case:
    """`expected` is the command line's JSON, or None where only the status is known."""

    body: bytes
    content_type: str
    status: int
    expected: dict[str, Any] | None = None


def form(files: dict[str, bytes], **fields: str) -> tuple[bytes, str]:
    request = httpx.Request("POST", "/", files=files, data=fields)
    return request.read(), request.headers["Content-Type"]


def command_line(*arguments: object) -> list[dict[str, Any]]:
    command = [*FACEPROOF, "check", "--json", *map(str, arguments)]
    lines = subprocess.run(command, capture_output=True).stdout.splitlines()
    return [json.loads(line, parse_float=Near) for line in lines]


def checked(images: list[Path], **extras: Path) -> list[Case]:
    results = command_line(*images, *(f"--{name}={path}" for name, path in extras.items()))
    files = {name: path.read_bytes() for name, path in extras.items()}
    return [
        Case(
            *form({"image": image.read_bytes(), **files}),
            422 if result["verdict"] == "error" else 200,
            result | {"path": None},
        )
        for image, result in zip(images, results, strict=True)
    ]


def make_cases(folder: Path) -> tuple[list[Path], list[Case]]:
    """Passport photos, and every case, starting with those photos'."""
    passports = [folder / face.name for face in FACES]
    for face, passport in zip(FACES, passports, strict=True):
        ImageOps.fit(Image.open(face), PASSPORT).save(passport, quality=92)
    photo = passports[0].read_bytes()
    Image.new("RGB", PASSPORT, "grey").save(folder / "blank.png")
    # The service sees no names, and a suffix would change the command line's message.
    for name, content in {"cut.jpg": photo[:4000], "text": b"text", "empty": b""}.items():
        (folder / name).write_bytes(content)
    others = sorted(set(folder.iterdir()) - set(passports))
    cases = checked([*passports, *others, *(e.picture for e in EXAMPLES if not e.depth)])
    cases += checked(passports[:1], reference=passports[1])
    cases += checked(passports[:1], depth=folder / "text")
    for example in EXAMPLES:
        cases += checked([example.picture], depth=example.depth) if example.depth else []
    huge = io.BytesIO()
    Image.new("1", (10_000, 10_000)).save(huge, "PNG")
    body, content_type = form({"image": photo})
    return passports, [
        *cases,
        Case(*form({"image": huge.getvalue()}), 413),
        Case(*form({"depth": photo}), 422),
        Case(*form({"image": photo}, kind="passport"), 422),
        Case(body[: len(body) // 2], content_type, 400),
        Case(photo, content_type, 400),
        Case(b'{"image": "a.jpg"}', "application/json", 415),
    ]


class Load:
    """Clients that each keep a connection, and try again after a 503."""

    def __init__(self, port: int, clients: int) -> None:
        self.port, self.clients = port, clients
        self.statuses: list[int] = []
        self.seconds: list[float] = []
        self._local = threading.local()
        self._reported: list[Case] = []

    def run(self, cases: list[Case]) -> int:
        """The number of wrong answers."""
        with ThreadPoolExecutor(self.clients) as pool:
            return sum(not right for right in pool.map(self._send, cases))

    def _send(self, case: Case) -> bool:
        if not hasattr(self._local, "connection"):
            self._local.connection = http.client.HTTPConnection("127.0.0.1", self.port)
        connection, start = self._local.connection, time.perf_counter()
        for _ in range(60):
            connection.request("POST", "/v1/check", case.body, {"Content-Type": case.content_type})
            response = connection.getresponse()
            body = response.read()
            self.statuses.append(response.status)
            if response.status != 503:
                break
            time.sleep(float(response.headers["Retry-After"]))
        self.seconds.append(time.perf_counter() - start)
        answer = json.loads(body) if response.status == case.status else {}
        right = answer == case.expected if case.expected else answer.get("verdict") == "error"
        if not right and case not in self._reported:
            self._reported.append(case)
            print(f"expected {case.status} {json.dumps(case.expected)}", file=sys.stderr)
            print(f"     got {response.status} {body.decode()}", file=sys.stderr)
        return right


def family(server: psutil.Process) -> list[psutil.Process]:
    return [server, *server.children(recursive=True)]


def batch_rate(passports: list[Path], count: int) -> float:
    """Photos a second for `check` on a folder, from its first result on: start-up is left out."""
    folder = passports[0].parent / "batch"
    folder.mkdir()
    for index in range(count):
        (folder / f"{index}.jpg").hardlink_to(passports[index % len(passports)])
    command = [*FACEPROOF, "check", "--json", str(folder)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as batch:
        arrivals = [time.perf_counter() for _ in batch.stdout or ()]
    assert len(arrivals) == count
    return (count - arrivals.count(arrivals[0])) / (arrivals[-1] - arrivals[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=5000)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--photos", type=int, default=600, help="for each side's throughput")
    options = parser.parse_args()
    # One thread an inference on every path, as in the batch path's workers.
    os.environ["OMP_NUM_THREADS"] = "1"
    os.environ.pop("FACEPROOF_API_KEY", None)

    with tempfile.TemporaryDirectory() as scratch:
        passports, cases = make_cases(Path(scratch))
        batch = batch_rate(passports, options.photos)
    good, broken = ([c for c in cases if (c.status == 200) == wanted] for wanted in (True, False))
    rng = random.Random(0)
    mixed = [
        rng.choice(broken if rng.random() < BROKEN_SHARE else good) for _ in range(options.requests)
    ]

    server = psutil.Popen([*FACEPROOF, "serve", "--port=0"], stderr=subprocess.PIPE, text=True)
    try:
        port = next(
            int(m[1]) for line in server.stderr if (m := re.search(r"on http.*:(\d+)", line))
        )
        threading.Thread(target=sys.stderr.writelines, args=[server.stderr], daemon=True).start()
        load, wrong, megabytes = Load(port, options.clients), 0, []
        for fifth in range(5):
            wrong += load.run(mixed[fifth::5])
            megabytes.append(sum(p.memory_info().rss for p in family(server)) / 1e6)
        statuses, seconds = Counter(load.statuses), sorted(load.seconds)
        used = [sum(process.cpu_times()[:2]) for process in family(server)]
        start = time.perf_counter()
        wrong += load.run([cases[index % len(passports)] for index in range(options.photos)])
        rate = options.photos / (time.perf_counter() - start)
        used = [sum(p.cpu_times()[:2]) - was for p, was in zip(family(server), used, strict=True)]
    finally:
        server.terminate()
        server.wait()

    failures = sum(count for status, count in statuses.items() if status >= 500 and status != 503)
    tally = ", ".join(f"{count} x {status}" for status, count in sorted(statuses.items()))
    median, slow = (1000 * seconds[int(share * len(seconds))] for share in (0.5, 0.99))
    rows = {
        f"{options.requests} mixed requests, {options.clients} clients": tally,
        "5xx other than 503": failures,
        "Answers that differ from the command line's JSON or the expected 4xx": wrong,
        "Memory of all processes after each fifth, MB": ", ".join(f"{m:.0f}" for m in megabytes),
        "Latency with queueing, median and 99th percentile": f"{median:.0f} ms, {slow:.0f} ms",
        "Passport photos a second, `check` on a folder": f"{batch:.1f}",
        "Passport photos a second, service": f"{rate:.1f} ({rate / batch:.0%} of that)",
        "Share of the service's CPU time spent on HTTP": f"{used[0] / sum(used):.0%}",
    }
    print("| Measure | Result |\n|---|---|")
    print("\n".join(f"| {name} | {value} |" for name, value in rows.items()))
    sys.exit(bool(failures or wrong or megabytes[-1] > MEMORY_GROWTH * megabytes[1]))


if __name__ == "__main__":
    main()
