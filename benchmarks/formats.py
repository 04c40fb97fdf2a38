"""Each input format through Python, the command line and HTTP, at its usual size and ten times it.

    python -m benchmarks.formats [--cpu] [--only pdf]

The command line's time includes its start. The service stays on 127.0.0.1.
"""

import argparse
import io
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageDraw, ImageOps

import faceproof
from faceproof.examples import MORPH
from faceproof.media.readers import open_media
from tests.media.making import Pdf, dg2, encode, form, record_2005, record_39794
from tests.service.serving import running

A4_PIXELS, A4_POINTS = (2480, 3508), (0, 0, 595, 842)


def photo(times: int = 1) -> Image.Image:
    """A passport photo with `times` the usual pixels."""
    size = round(413 * times**0.5), round(531 * times**0.5)
    return ImageOps.fit(Image.open(MORPH.picture), size)


def chip_picture(times: int) -> bytes:
    return encode(photo(times), "JPEG2000", quality_layers=[40], irreversible=True)


def scan(pages: int) -> bytes:
    """At 300 dots an inch, with the photo on the first page."""
    pdf = Pdf()
    pdf.TEXT = ""
    for number in range(pages):
        page = Image.new("RGB", A4_PIXELS, (248, 246, 240))
        for line in range(30):
            text = f"Question {number}.{line}: state the applicant's name and place of birth"
            ImageDraw.Draw(page).text((200, 900 + 80 * line), text, "black", font_size=42)
        if number == 0:
            page.paste(photo(), (1800, 250))
        pdf.page(pdf.draw(pdf.picture(encode(page, quality=85)), A4_POINTS))
    return pdf.bytes()


def half_transparent(times: int) -> bytes:
    picture = photo(times).convert("RGBA")
    alpha = Image.new("L", picture.size, 255)
    alpha.paste(0, (0, 0, picture.width // 2, picture.height))
    picture.putalpha(alpha)
    return encode(picture, "PNG", compress_level=1)


def with_preview(times: int) -> bytes:
    return encode(photo(times), "MPO", save_all=True, append_images=[photo(times).reduce(2)])


def clip(times: int) -> bytes:
    """Three seconds of 640x480 at 30 frames a second."""
    file, still = io.BytesIO(), np.asarray(ImageOps.pad(photo(), (640, 480), color="grey"))
    with av.open(file, "w", "mp4") as container:
        stream = container.add_stream("libx264", 30, {"preset": "veryfast"}, width=640, height=480)
        for index in range(90 * times):
            moved = np.roll(still, round(20 * np.sin(index / 15)), axis=1)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(moved)))
        container.mux(stream.encode())
    return file.getvalue()


# From 1 or 10 to a file. Pictures grow in pixels, PDFs in pages and clips in length.
FORMATS: dict[str, Callable[[int], bytes]] = {
    "JPEG, to compare": lambda times: encode(photo(times), quality=92),
    "DG2, 19794-5": lambda times: dg2(record_2005(chip_picture(times))),
    "DG2, 39794-5": lambda times: dg2(record_39794(chip_picture(times))),
    "PDF form": lambda times: form(encode(photo(), quality=92), pages=times),
    "PDF scan": scan,
    "MPO with a preview": with_preview,
    "PNG, half transparent": half_transparent,
    "MP4 clip": clip,
}


def milliseconds(work: Callable[[], object], clock: Callable[[], float], repeats: int) -> str:
    def timed() -> Iterator[float]:
        for _ in range(repeats):
            start = clock()
            work()
            yield clock() - start

    return f"{1000 * statistics.median(timed()):,.0f}"


def measure(path: Path, client, cpu: bool, repeats: int) -> list[str]:
    def service_seconds() -> float:
        processes = [client.server, *client.server.children(recursive=True)]
        return sum(sum(process.cpu_times()[:2]) for process in processes)

    def post() -> str:
        return client.post("/v1/check", files={"image": path.read_bytes()}).json()["verdict"]

    verdict = faceproof.check(path).verdict
    if post() != verdict:
        sys.exit(f"the service and Python disagree on {path.name}")
    command = [sys.executable, "-m", "faceproof", "check", str(path)]
    ways = [
        (lambda: sum(1 for _ in open_media(path).frames(1280)), time.process_time),
        (lambda: faceproof.check(path), time.process_time),
        (
            lambda: subprocess.run(command, capture_output=True),
            lambda: sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]),
        ),
        (post, service_seconds),
    ]
    times = [
        milliseconds(work, clock if cpu else time.perf_counter, repeats) for work, clock in ways
    ]
    return [f"{path.stat().st_size / 1000:,.0f}", verdict, *times]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cpu", action="store_true", help="processor time, for a busy machine")
    parser.add_argument("--only", default="", help="part of a format's name")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print("| Format | Size | kB | Verdict | Reading, ms | Python | Command line | HTTP |")
    print("|---" * 8 + "|")
    with tempfile.TemporaryDirectory() as folder, running(Path(folder)) as client:
        for name, make in FORMATS.items():
            for times in (1, 10) if options.only.lower() in name.lower() else ():
                path = Path(folder, "input")
                path.write_bytes(make(times))
                cells = measure(path, client, options.cpu, options.repeats)
                print(f"| {name} | {times}x | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
