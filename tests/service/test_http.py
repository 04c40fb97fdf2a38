"""What the service answers, refuses and survives."""

import io
import os
import re
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from types import SimpleNamespace

import av
import jsonschema
import numpy as np
import pytest
from PIL import Image

import faceproof
from faceproof.errors import InputError
from faceproof.examples import CLEAN, MORPH, TSHIRT
from faceproof.service.access import KEY_VARIABLE, read_api_key, require_local
from faceproof.service.messages import Refusal
from faceproof.types import Intrinsics
from tests.media.making import dg2, form, record_39794

from .serving import KEY, as_json, encoded, is_running, needs_matcher, running, wait_for

BEARER = {"Authorization": f"Bearer {KEY}"}
MULTIPART = {"Content-Type": "multipart/form-data; boundary=b"}
HEALTH = b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n"
PART = b'--b\r\nContent-Disposition: form-data; name="%s"; filename="a"\r\n\r\n'


def refused(response, status, cause):
    body = response.json()
    assert body["code"] not in ("ok", None) and body["version"] == faceproof.__version__
    return (response.status_code, body["verdict"]) == (status, "error") and cause in body["reason"]


def is_described(client, response):
    """Whether the reply fits the OpenAPI description, and has no field that is not in it."""
    operation = client.get("/openapi.json").json()["paths"][response.url.path]["post"]
    reply = operation["responses"]["200" if response.is_success else "4XX"]
    schema = reply["content"]["application/json"]["schema"]
    jsonschema.validate(response.json(), closed(schema) if response.is_success else schema)
    return True


def closed(schema):
    if not isinstance(schema, dict):
        return schema
    inner = {key: closed(value) for key, value in schema.items()}
    return inner | {"additionalProperties": False} if "properties" in schema else inner


def clip(container, codec, frames=6, size=(320, 320), **options):
    """Written to a stream that cannot seek, as a browser's recorder writes it."""
    file = io.BytesIO()
    picture = Image.open(CLEAN.picture).resize(size)
    with av.open(SimpleNamespace(write=file.write), "w", container, options=options) as output:
        stream = output.add_stream(codec, 30, width=size[0], height=size[1], bit_rate=2_000_000)
        for _ in range(frames):
            output.mux(stream.encode(av.VideoFrame.from_image(picture)))
        output.mux(stream.encode())
    return file.getvalue()


@contextmanager
def unfinished_upload(client, sent=b""):
    with socket.create_connection(("127.0.0.1", client.base_url.port)) as connection:
        connection.sendall(
            b"POST /v1/check HTTP/1.1\r\nHost: localhost\r\nContent-Length: 3900000\r\n"
            b"Content-Type: multipart/form-data; boundary=b\r\n\r\n" + PART % b"image" + sent
        )
        yield connection


def in_progress(client):
    return float(
        re.search(r"\nfaceproof_requests_in_progress (.+)", client.get("/metrics").text)[1]
    )


def test_the_answer_is_the_json_of_check(client, photo):
    live = {"image": TSHIRT.picture.read_bytes(), "depth": TSHIRT.depth.read_bytes()}
    verdicts = set()
    for files, fields in [
        ({"image": photo}, {}),
        ({"image": photo}, {"kind": "live"}),
        ({"image": MORPH.picture.read_bytes()}, {}),
        (live, {}),
        ({"image": photo[:3000]}, {}),
        ({"image": b""}, {}),
        ({"image": photo, "depth": b"no depth"}, {}),
    ]:
        response = client.post("/v1/check", files=files, data=fields)
        expected = faceproof.check(**files, **fields)
        assert response.json() == as_json(expected)
        assert response.status_code == (422 if expected.verdict == "error" else 200)
        assert is_described(client, response)
        verdicts.add(expected.verdict)
    assert verdicts == {"clear", "attack", "inconclusive", "error"}
    assert 'faceproof_requests_total{status="200",verdict="clear"}' in client.get("/metrics").text


@needs_matcher
def test_a_reference_reaches_the_check(client, photo, face_files):
    files = {"image": photo, "reference": face_files[1].read_bytes()}
    answer = client.post("/v1/check", files=files).json()
    assert answer == as_json(faceproof.check(**files)) and answer["verdict"] != "clear"


@needs_matcher
def test_verify_answers_as_the_function_does(client, photo, face_files):
    codes = []
    for files in [
        {"document": photo, "capture": photo},
        {"document": photo, "capture": face_files[1].read_bytes()},
        {
            "document": photo,
            "capture": TSHIRT.picture.read_bytes(),
            "depth": TSHIRT.depth.read_bytes(),
        },
        {"document": photo, "capture": b"text"},
    ]:
        response = client.post("/v1/verify", files=files)
        assert response.json() == as_json(faceproof.verify(**files))
        assert is_described(client, response)
        codes.append((response.status_code, response.json()["match"]["same_person"]))
    assert codes == [(200, True), (200, False), (200, None), (422, None)]
    assert refused(
        client.post("/v1/verify", files={"document": photo}), 422, "`capture` is missing"
    )


@needs_matcher
def test_short_clips_are_selfies_and_references(client, photo):
    for content in (clip("webm", "libvpx"), clip("mp4", "libx264", movflags="empty_moov")):
        answer = client.post("/v1/check", files={"image": content}).json()
        assert answer["kind"] == "selfie" and answer["faces"] and answer["verdict"] != "clear"
        answer = client.post("/v1/check", files={"image": photo, "reference": content}).json()
        assert answer["match"]["same_person"]
    for content, limit in [
        (clip("matroska", "mpeg4", frames=901, size=(16, 16)), "900 frames"),
        (clip("matroska", "mpeg4", frames=1, size=(1920, 1080)), "2,000,000 pixels"),
    ]:
        for name in ("image", "reference"):
            response = client.post("/v1/check", files={"image": photo, name: content})
            assert refused(response, 413, limit)


def test_a_pdf_and_a_chip_are_judged_by_their_photo_within_the_limits(client):
    morph, large = MORPH.picture.read_bytes(), encoded(Image.new("RGB", (2000, 1001)), "JPEG")
    expected = as_json(faceproof.check(morph))["checks"]["morph"]
    for wrap in (form, lambda picture: dg2(record_39794(picture))):
        answer = client.post("/v1/check", files={"image": wrap(morph)}).json()
        assert (answer["code"], answer["checks"]["morph"]["score"]) == ("morph", expected["score"])
        assert refused(client.post("/v1/check", files={"image": wrap(large)}), 413, "pixels")


def test_depth_near_unit_and_intrinsics_reach_the_check(client):
    millimetres = np.asarray(Image.open(TSHIRT.depth), float)
    grey = np.uint8((millimetres - millimetres[millimetres > 0].min() + 1).clip(0, 255))
    files = {"image": TSHIRT.picture.read_bytes(), "depth": encoded(Image.fromarray(grey), "PNG")}
    assert refused(client.post("/v1/check", files=files), 422, "depth_near")
    answer = client.post("/v1/check", files=files, data={"depth_near": "dark"}).json()
    assert answer == as_json(faceproof.check(**files, depth_near="dark"))
    files["depth"] = TSHIRT.depth.read_bytes()
    tenths = files | {"depth": encoded(Image.fromarray(np.uint16(10 * millimetres)), "PNG")}
    declared = client.post("/v1/check", files=tenths, data={"depth_unit": "0.1mm"})
    assert declared.json() == as_json(faceproof.check(**files))
    wide_lens = client.post("/v1/check", files=files, data={"intrinsics": "90,90,200,200"})
    expected = faceproof.check(**files, intrinsics=Intrinsics(90, 90, 200, 200))
    assert wide_lens.json() == as_json(expected) != as_json(faceproof.check(**files))


def test_a_form_that_cannot_be_followed_gets_its_cause(client, photo, face_files):
    image = ("image", photo)
    for files, fields, cause in [
        ([("depth", photo)], {}, "`image` is missing"),
        ([("depth", photo)], {"image": str(face_files[0])}, "not text, a path or a URL"),
        ([image, ("depht", photo)], {}, "unknown field 'depht'"),
        ([image, image], {}, "more than once"),
        ([image, ("kind", b"live")], {}, "must be text"),
        ([image], {"kind": "passport"}, "kind must be one of"),
        ([image], {"intrinsics": "1,2"}, "four positive numbers"),
    ]:
        assert refused(client.post("/v1/check", files=files, data=fields), 422, cause)
    assert refused(client.post("/v1/check", json={"image": "a.jpg"}), 415, "multipart")
    whole = PART % b"image" + photo + b"\r\n"
    for body, cause in [(whole + PART % b"depth" + b"half", "cut short"), (photo, "cannot read")]:
        assert refused(client.post("/v1/check", content=body, headers=MULTIPART), 400, cause)


@pytest.mark.parametrize("name", ["reference", "depth"])
def test_an_empty_file_field_is_refused_however_it_is_sent(client, photo, name):
    for filename in (b'; filename="a"', b'; filename=""', b""):
        empty = PART.replace(b'; filename="a"', filename) % name.encode()
        body = PART % b"image" + photo + b"\r\n" + empty + b"\r\n--b--\r\n"
        response = client.post("/v1/check", content=body, headers=MULTIPART)
        assert refused(response, 422, f"`{name}` is empty")


def test_a_plain_request_id_is_echoed_and_any_other_replaced(client, photo):
    for extra in ({}, {"Origin": "null"}):
        headers = {"X-Request-ID": "gate-7/2f1c:0042", **extra}
        response = client.post("/v1/check", files={"image": photo}, headers=headers)
        assert response.headers["X-Request-ID"] == "gate-7/2f1c:0042"
    for odd in (b"", b"<b>", b"two words", b"\xff", b"a" * 201):
        response = client.get("/health", headers={"X-Request-ID": odd})
        assert re.fullmatch("[0-9a-f]{32}", response.headers["X-Request-ID"])


def test_size_is_limited_with_and_without_a_declared_length(client):
    chunks = [PART % b"image", *[bytes(10**6)] * 9, b"\r\n--b--\r\n"]
    for body in (b"".join(chunks), iter(chunks)):
        response = client.post("/v1/check", content=body, headers=MULTIPART)
        assert refused(response, 413, "8,000,000 bytes")


def test_pixels_are_limited_from_the_header_alone(client, photo):
    large = Image.new("L", (2000, 1001))
    header = encoded(large.copy(), "PNG")[:100]
    second_page = encoded(Image.new("L", (8, 8)), "TIFF", save_all=True, append_images=[large])
    for name in ("image", "depth", "reference"):
        response = client.post("/v1/check", files={"image": photo, name: header})
        assert refused(response, 413, "over the limit of 2,000,000 pixels")
        assert response.json()["code"] == "too_large"
    assert refused(client.post("/v1/check", files={"image": second_page}), 413, "pixels")


def test_uploads_stay_in_memory_and_overload_gets_503(client, photo):
    with unfinished_upload(client, bytes(3_000_000)), unfinished_upload(client):
        wait_for(lambda: in_progress(client) == 2)
        response = client.post("/v1/check", files={"image": photo})
        assert refused(response, 503, "busy") and response.headers["Retry-After"]
        assert client.get("/health").is_success
        if sys.platform == "linux":
            time.sleep(0.5)
            held = [os.path.realpath(f) for f in os.scandir(f"/proc/{client.server.pid}/fd")]
            assert not [path for path in held if path.startswith(str(client.scratch))]
    wait_for(lambda: in_progress(client) == 0)


def worker_of(client):
    return max(client.server.children(), key=lambda child: child.memory_info().rss)


def test_a_worker_that_dies_is_replaced(client, photo):
    worker_of(client).kill()
    wait_for(lambda: client.get("/ready").status_code == 503)
    assert refused(client.post("/v1/check", files={"image": photo}), 503, "loading")
    wait_for(lambda: client.get("/ready").is_success)
    assert client.post("/v1/check", files={"image": photo}).is_success


def test_slow_headers_a_slow_upload_and_a_hung_check_time_out(tmp_path, photo):
    with running(tmp_path, "--timeout=0.5") as client:
        half = b"POST /v1/check HTTP/1.1\r\nHost: loc"
        for before, sent in [(b"", b""), (b"", half), (HEALTH, half)]:
            with socket.create_connection(("127.0.0.1", client.base_url.port), 4) as connection:
                connection.sendall(before + sent)
                # Reading to the end times out unless the service closes the connection.
                assert (b"200 OK" in connection.makefile("rb").read()) == bool(before)
        with unfinished_upload(client) as connection:
            assert connection.recv(12) == b"HTTP/1.1 408"
        hung = worker_of(client)
        hung.suspend()
        assert refused(client.post("/v1/check", files={"image": photo}), 503, "took over 0.5 s")
        assert not is_running(hung)


def test_a_users_own_detector_is_served(tmp_path, photo):
    (tmp_path / "mine.py").write_text(
        "THRESHOLD = 0.1\ndef score(rgb):\n    return rgb.mean() / 255\n"
    )
    detector = f"python:{tmp_path / 'mine.py'}"
    with running(tmp_path, f"--detector={detector}") as client:
        answer = client.post("/v1/check", files={"image": photo}).json()
    assert answer == as_json(faceproof.check(photo, detectors=[detector]))
    assert answer["verdict"] == "attack" and "mine" in answer["models"]


def test_other_web_pages_are_kept_out_without_a_key(client, photo):
    for headers in (
        {"Host": "rebound.example"},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ):
        assert client.post("/v1/check", files={"image": photo}, headers=headers).status_code == 403
    assert client.get("/metrics", headers={"Host": "rebound.example"}).status_code == 403


def test_which_host_headers_are_local():
    for host in ("localhost", "LOCALHOST:80", "127.0.0.1:8000", "[::1]", "[::1]:8000"):
        require_local({"host": host})
    for host in ("", "127.0.0.1.example", "localhost.example:80", "0.0.0.0:8000"):
        with pytest.raises(Refusal):
            require_local({"host": host})


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "0", "192.0.2.1", "localhost.example"])
def test_other_addresses_are_refused_before_any_socket_is_made(host, monkeypatch):
    serve = faceproof.serve
    monkeypatch.delenv(KEY_VARIABLE, raising=False)
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("tried to listen"))
    with pytest.raises(InputError, match="needs an API key"):
        serve(host)


def test_where_the_key_comes_from(tmp_path, monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, "from-the-environment")
    assert read_api_key(None) == "from-the-environment"
    for encoding in ("ascii", "utf-8-sig", "utf-16"):
        (tmp_path / "key").write_text(f"{KEY}\r\n", encoding)
        assert read_api_key(tmp_path / "key") == KEY
    monkeypatch.setenv(KEY_VARIABLE, "")
    with pytest.raises(InputError, match="one word"):
        read_api_key(None)


def test_the_key_guards_checks_and_metrics_and_the_profile_applies(keyed, photo):
    for headers in ({}, {"Authorization": f"Bearer {KEY}x"}, {"X-API-Key": b"\xff"}):
        for path in ("/v1/check", "/review"):
            assert refused(keyed.post(path, files={"image": photo}, headers=headers), 401, "key")
        assert keyed.get("/metrics", headers=headers).status_code == 401
    for headers in (BEARER, {"X-API-Key": KEY, "Host": "faces.example"}):
        morph = keyed.post("/v1/check", files={"image": photo}, headers=headers).json()["checks"]
        assert (morph["morph"]["verdict"], morph["morph"]["threshold"]) == ("attack", 0.0001)
    assert keyed.get("/ready").is_success


def test_a_failure_to_start_exits_with_its_cause(client):
    for option, cause in [
        ("--detector=nonesuch", "neither a model folder"),
        (f"--port={client.base_url.port}", "cannot listen"),
    ]:
        command = [sys.executable, "-m", "faceproof", "serve", "--port=0", "--workers=1", option]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120)
        assert done.returncode == 2 and cause in done.stderr and "Traceback" not in done.stderr
