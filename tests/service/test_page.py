"""The review page and the API docs, in Chromium."""

import io
import json
import shutil
from contextlib import contextmanager

import pytest
from PIL import Image

import faceproof
from faceproof.examples import CLEAN, MORPH, TSHIRT

from .serving import KEY, as_json, encoded, needs_matcher


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or pytest.skip("chromium is not on PATH")
    playwright.expect.set_options(timeout=60_000)
    flags = ["--disable-gpu", "--disable-quic", "--use-fake-device-for-media-stream"]
    # Nothing but the service can be reached.
    flags.append("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=flags)


@contextmanager
def visiting(browser, client, path="/"):
    """A page that must finish without a script error, a blocked asset or an outside request."""
    from playwright.sync_api import expect

    page, faults = browser.new_page(permissions=["camera"]), []
    page.set_default_timeout(60_000)
    own = (str(client.base_url), "data:")
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
    page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
    page.goto(str(client.base_url.join(path)), wait_until="networkidle")
    yield page, lambda selector: expect(page.locator(selector))
    page.close()
    assert not faults


def upload(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


def test_page_lists_the_worst_first_and_shows_any_format(browser, client, photo):
    name = "<img src=x onerror=alert(1)>.jp2"
    jpeg_2000 = encoded(Image.open(io.BytesIO(photo)), "JPEG2000")
    with visiting(browser, client) as (page, expect):
        files = [(name, jpeg_2000), ("notes.txt", b"text"), ("a.jpg", MORPH.picture.read_bytes())]
        page.set_input_files("#photos", [upload(*file) for file in files])
        expect("#tally").to_have_text("1 attack, 1 not checked, 1 clear")
        expect("#cases .file-name").to_have_text(["a.jpg", "notes.txt", name])
        expect("#verdict").to_have_text("Clear")
        expect("#picture").to_have_js_property("naturalWidth", 1024)
        page.click("#cases li:first-child button")
        expect("#reason").to_have_text(faceproof.check(MORPH.picture).reason)
        marked = page.get_attribute("#picture", "src")
        page.uncheck("#marks")
        assert page.get_attribute("#picture", "src") != marked
        with page.expect_download() as saved:
            page.click("#save")
        assert json.loads(saved.value.path().read_text()) == as_json(
            faceproof.check(MORPH.picture)
        ) | {"path": "a.jpg"}
        page.click("#clear")
        expect("#welcome").to_be_visible()


def test_page_takes_a_drop_then_depth(browser, client):
    with visiting(browser, client) as (page, expect):
        dropped = page.evaluate_handle(
            """bytes => {
                const transfer = new DataTransfer();
                transfer.items.add(new File([new Uint8Array(bytes)], "live.jpg"));
                return transfer;
            }""",
            list(TSHIRT.picture.read_bytes()),
        )
        page.dispatch_event("#welcome", "drop", {"dataTransfer": dropped})
        expect("#name").to_have_text("live.jpg · document photo")
        page.set_input_files("[data-file=depth] input", TSHIRT.depth)
        expect("#name").to_have_text("live.jpg · live capture")
        expect("#verdict").to_have_text("Attack")
        assert page.locator("path.measured").first.get_attribute("d").count("L") > 5
        page.click("[data-file=depth] .remove")
        expect("#name").to_have_text("live.jpg · document photo")


@needs_matcher
def test_page_shows_a_reference_beside_the_photo(browser, client, face_files):
    with visiting(browser, client) as (page, expect):
        page.set_input_files("#photos", CLEAN.picture)
        page.set_input_files("[data-file=reference] input", face_files[1])
        expect("#reference-picture").to_be_visible()
        expect("#reason").to_have_text(
            faceproof.check(CLEAN.picture, reference=face_files[1]).reason
        )


def test_page_with_a_key_and_a_webcam(browser, keyed):
    with visiting(browser, keyed) as (page, expect):
        page.click("#open-camera")
        expect("#shoot").to_be_enabled()
        track = page.evaluate_handle("document.querySelector('video').srcObject.getTracks()[0]")
        page.click("#shoot")
        expect("#reason").to_contain_text("enter the API key")
        assert track.evaluate("track => track.readyState") == "ended"
        for key, outcome in (("wrong", "key is wrong"), (KEY, "no face found")):
            page.fill("#key", key)
            page.press("#key", "Enter")
            expect("#reason").to_contain_text(outcome)
        expect("#name").to_contain_text("live capture")


def test_api_docs_work_offline_and_can_run_a_check(browser, keyed):
    with visiting(browser, keyed, "/docs") as (page, expect):
        page.click("button.authorize")
        page.fill(".auth-container input", KEY)
        page.press(".auth-container input", "Enter")
        page.click(".btn-done")
        page.click(".opblock-post .opblock-summary-control")
        page.click(".try-out__btn")
        page.set_input_files("[data-property-name=image] input[type=file]", TSHIRT.picture)
        page.set_input_files("[data-property-name=depth] input[type=file]", TSHIRT.depth)
        page.click(".execute")
        expect(".live-responses-table").to_contain_text('"kind": "live"')
