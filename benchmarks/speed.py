"""From file to verdict: the two papers' pipelines beside `check`, then each of our interfaces.

Needs FACEPROOF_TEST_DATA, the synth, train and serve extras, and
`pip install --no-deps facenet-pytorch requests`.
The papers' networks run with random weights, which take as long as trained ones.
"""

import argparse
import math
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx
import numpy as np
from PIL import Image, ImageOps

import faceproof
from faceproof.datasets.manifest import read_manifest
from faceproof.examples import CLEAN
from faceproof.models.threads import thread_count

FACEPROOF = [sys.executable, "-m", "faceproof"]
CAPTURES = "720p captures"


def make_inputs(folder):
    """For each kind of input, the files of `check`'s image and depth, for one or more photos."""
    data = Path(os.environ["FACEPROOF_TEST_DATA"])
    photos = sorted((data / "morphs" / "bonafide").glob("*.jpg"))[::3]
    passports = [folder / photo.name for photo in photos]
    for photo, passport in zip(photos, passports, strict=True):
        small = Image.open(photo).resize((413, 531), Image.Resampling.LANCZOS)
        small.save(passport, quality=90)
    inputs = {
        "413x531 passport photos": [{"image": path} for path in passports],
        "600x772 photos": [{"image": path} for path in photos],
    }
    face = Image.open(CLEAN.picture)
    large = np.asarray(ImageOps.pad(face, (4000, 6000), color="grey"), np.int16)
    grain = np.random.default_rng(0).integers(-4, 5, (6000, 4000, 1), np.int16)
    phone = folder / "phone.jpg"
    Image.fromarray(np.clip(large + grain, 0, 255).astype(np.uint8)).save(phone, quality=90)
    captures = read_manifest(faceproof.synth.tshirts(folder / "set", count=1))
    return inputs | {
        "24-megapixel photo": [{"image": phone}],
        CAPTURES: [{"image": s.path, "depth": s.file("depth")} for s in captures[:18]],
        "Kinect captures, about 330x330": [
            {"image": s.path, "depth": s.file("depth")}
            for s in read_manifest(data / "depth" / "manifest.csv")[::27]
        ],
    }


def decoded(cases):
    """As a camera's own library hands them over."""
    return [{name: np.asarray(Image.open(path)) for name, path in files.items()} for files in cases]


def milliseconds(contenders, cases, least):
    """Mean times over `cases`. Contenders take turns, so that a change in load hits them all."""
    times = {name: [] for name in contenders}
    for files in [cases[0], *cases * math.ceil(least / len(cases))]:
        for name, run in contenders.items():
            start = time.perf_counter()
            run(**files)
            times[name].append(1000 * (time.perf_counter() - start))
            # Lets torch's threads stop spinning before the next contender needs the cores.
            time.sleep(0.02)
    return {name: statistics.mean(values[1:]) for name, values in times.items()}


def smdd_pipelines():
    import torch
    from facenet_pytorch import MTCNN

    from faceproof.training.method import method_for
    from faceproof.training.recipe import read_recipe

    mtcnn = MTCNN(select_largest=True, min_face_size=64)

    def pipeline(name):
        recipe = read_recipe(name)
        options = {"pretrained": False} if name == "pw-mad" else {}
        network = method_for(recipe.model_copy(update={"options": options})).network().eval()

        @torch.inference_mode()
        def run(image):
            picture = Image.open(image).convert("RGB")
            box = mtcnn.detect(picture)[0][0].astype(float)
            margin = 0.05 * (box[2:] - box[:2])
            face = picture.crop(tuple(box + np.hstack([-margin, margin]))).resize((224, 224))
            return network(torch.from_numpy(np.array(face))[None])[0].item() > 0

        return run

    return {f"MTCNN, {name}": pipeline(name) for name in ("mixfacenet", "pw-mad", "inception")}


def tshirt_pipeline():
    import timm
    import torch

    from faceproof.detectors.papers.depth_variance import depth_variance
    from faceproof.faces.crop import Region, crop
    from faceproof.faces.detect import FULL_RANGE
    from faceproof.faces.mesh import fit_mesh
    from faceproof.media.captures import read_capture

    vit = timm.create_model("vit_base_patch16_224", num_classes=0).eval()
    svm = torch.randn(vit.num_features)

    @torch.inference_mode()
    def run(image, depth):
        capture = read_capture(image, depth)
        # The paper judges one face and does not search for small ones; `check` does both.
        found = FULL_RANGE.search(capture.rgb, FULL_RANGE.size / max(capture.size), 0)
        face = fit_mesh(capture.rgb, found[0]).face
        pixels = torch.from_numpy(crop(capture.rgb, Region.around(face, 1), 224))
        features = vit(pixels.permute(2, 0, 1)[None] / 127.5 - 1)
        return (features @ svm).item() > depth_variance(capture, face)

    return {"mesh, depth variance, ViT-B/16, SVM": run}


def papers(inputs, rounds):
    import torch

    torch.set_num_threads(thread_count())
    smdd, tshirt = smdd_pipelines(), tshirt_pipeline()
    print("| Input | The paper's quickest pipeline | ms | `check`, ms |\n|---|---|--:|--:|")
    for name, cases in (inputs | {f"{CAPTURES}, decoded": decoded(inputs[CAPTURES])}).items():
        theirs = tshirt if "depth" in cases[0] else smdd
        least = 1 if "megapixel" in name else rounds
        times = milliseconds(theirs | {"check": faceproof.check}, cases, least)
        label = min(theirs, key=times.get)
        ours = f"{times['check']:.1f} ({times[label] / times['check']:.1f}x)"
        print(f"| {name} | {label} | {times[label]:.0f} | {ours} |")


def interfaces(inputs, rounds):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    server = subprocess.Popen([*FACEPROOF, "serve", "--port", str(port)], stderr=subprocess.DEVNULL)
    transport = httpx.HTTPTransport(retries=8)
    client = httpx.Client(base_url=f"http://127.0.0.1:{port}", transport=transport, timeout=60)

    def command(image=None, depth=None):
        arguments = (
            ["check", image, *(["--depth", depth] if depth else [])] if image else ["--help"]
        )
        assert subprocess.run([*FACEPROOF, *arguments], capture_output=True).returncode != 2

    def post(**files):
        uploads = {name: path.read_bytes() for name, path in files.items()}
        client.post("/v1/check", files=uploads).raise_for_status()

    try:
        print("| Input | Python, ms | HTTP, ms | Command line, ms |\n|---|--:|--:|--:|")
        for name, cases in inputs.items():
            times = milliseconds({"api": faceproof.check, "http": post}, cases, rounds)
            times |= milliseconds({"command": command}, cases[:4], 4)
            print(f"| {name} | " + " | ".join(f"{time:.0f}" for time in times.values()) + " |")
        print(f"| `--help` | | | {milliseconds({'help': command}, [{}], 4)['help']:.0f} |")
    finally:
        server.terminate()
        server.wait()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["papers", "interfaces"])
    parser.add_argument("--rounds", type=int, default=11)
    arguments = parser.parse_args()
    print(f"{thread_count()} thread(s) on {os.cpu_count()} cores\n")
    with tempfile.TemporaryDirectory() as folder:
        table = papers if arguments.table == "papers" else interfaces
        table(make_inputs(Path(folder)), arguments.rounds)


if __name__ == "__main__":
    main()
