"""Chromium and Firefox, with a webcam that shows a generated face."""

import base64
import os
import shutil
from contextlib import contextmanager
from dataclasses import dataclass

import pytest
from PIL import Image, ImageOps

from faceproof.examples import CLEAN

from .serving import encoded, wait_for

playwright = pytest.importorskip("playwright.sync_api")

PATIENCE_MILLISECONDS = 60_000
# Firefox's own fake camera shows only colours, so a canvas stands in for it.
CANVAS_CAMERA = """
if (navigator.mediaDevices) navigator.mediaDevices.getUserMedia = async () => {
  const bytes = Uint8Array.from(atob("%s"), (letter) => letter.charCodeAt(0));
  const picture = await createImageBitmap(new Blob([bytes]));
  const canvas = Object.assign(document.createElement("canvas"), { width: 640, height: 480 });
  const pen = canvas.getContext("2d");
  setInterval(() => pen.drawImage(picture, 0, 0), 100);
  return canvas.captureStream();
};"""


def webcam_frame():
    return encoded(ImageOps.pad(Image.open(CLEAN.picture), (640, 480), color="grey"), "JPEG")


@contextmanager
def launched(name, folder):
    """Neither browser can reach anything but 127.0.0.1."""
    program = shutil.which(name) or pytest.skip(f"{name} is not on PATH")
    playwright.expect.set_options(timeout=PATIENCE_MILLISECONDS)
    downloads = folder / "downloads"
    downloads.mkdir(exist_ok=True)
    # The browser keeps its settings out of the user's home.
    home = {**os.environ, "HOME": str(folder)}
    common = {"executable_path": program, "downloads_path": downloads, "env": home}
    with playwright.sync_playwright() as driver:
        if name == "chromium":
            (folder / "webcam.mjpeg").write_bytes(webcam_frame())
            flags = [
                "--disable-gpu",
                "--disable-quic",
                "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                "--use-fake-ui-for-media-stream",
                "--use-fake-device-for-media-stream",
                f"--use-file-for-fake-video-capture={folder / 'webcam.mjpeg'}",
            ]
            browser = driver.chromium.launch(args=flags, **common)
        else:
            browser = driver.firefox.launch(
                channel="moz-firefox",
                firefox_user_prefs={"network.dns.disabled": True},
                **common,
            )
            try:
                browser.new_page().close()
            except playwright.Error as error:
                pytest.skip(f"this Playwright cannot drive {name}: {error.message.splitlines()[0]}")
        browser.downloads = downloads
        yield browser
        browser.close()


@dataclass
class Tab:
    page: playwright.Page

    def expect(self, selector):
        return playwright.expect(self.page.locator(selector))

    def choose(self, selector, *files):
        """Each file is a path, or a name and its bytes."""
        named = [
            file if isinstance(file, tuple) else (file.name, file.read_bytes()) for file in files
        ]
        self.page.set_input_files(
            selector, [{"name": name, "mimeType": "", "buffer": data} for name, data in named]
        )

    def add(self, *files):
        self.choose("#photos", *files)
        self.wait()

    def attach(self, name, file):
        self.choose(f"[data-input={name}] input", file)
        self.wait()

    def wait(self):
        self.expect("#tally").to_contain_text(" ")
        self.expect("#tally").not_to_contain_text("checking")
        self.expect("#stop").to_be_hidden()

    def download(self, button):
        """Firefox saves the file without telling Playwright, so the folder is watched."""
        folder = self.page.context.browser.downloads
        before = set(folder.iterdir())
        self.page.click(button)

        def finished():
            new = set(folder.iterdir()) - before
            return [f for f in new if f.suffix not in (".part", ".crdownload") and f.stat().st_size]

        wait_for(finished)
        return finished()[0]

    def break_connection(self, how):
        """`how` is `lost`, `silent`, or None to mend it."""
        self.page.evaluate(
            """how => {
                window.realFetch ??= fetch;
                const lost = () => Promise.reject(new TypeError("network error"));
                const silent = (_, { signal }) => new Promise((_, no) => { signal.onabort = no; });
                window.fetch = { lost, silent }[how] ?? realFetch;
            }""",
            how,
        )


@contextmanager
def visiting(browser, client, path="/", **options):
    """A page that must finish without a script error, a blocked asset or an outside request."""
    page, faults = browser.new_page(**options), []
    page.set_default_timeout(PATIENCE_MILLISECONDS)
    if browser.browser_type.name == "firefox":
        page.add_init_script(CANVAS_CAMERA % base64.b64encode(webcam_frame()).decode())
    own = (str(client.base_url), "data:", "blob:")
    page.on("pageerror", lambda error: faults.append(error))
    page.on(
        "console",
        lambda line: "Content-Security" in line.text.replace(" ", "-") and faults.append(line.text),
    )
    page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
    page.goto(str(client.base_url.join(path)))
    if path == "/":
        page.wait_for_function("() => document.onpaste")
    try:
        yield Tab(page)
    finally:
        page.context.close()
    assert not faults
