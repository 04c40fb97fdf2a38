"""Fixtures import `serving` late: without the serve extra it skips, which a conftest cannot."""

import os

import pytest

from faceproof.examples import CLEAN

# Firefox is slow to drive, so by default it gets only the tests that are marked for it.
BROWSERS = os.environ.get("FACEPROOF_TEST_BROWSERS", "chromium").split(",")


@pytest.fixture(scope="package")
def client(tmp_path_factory):
    from .serving import running

    options = "--queue=1", "--max-megabytes=8", "--max-megapixels=2"
    with running(tmp_path_factory.mktemp("open"), *options) as client:
        yield client


@pytest.fixture(scope="package")
def keyed(tmp_path_factory):
    """With a key, and a profile under which every document photo is a morph."""
    from faceproof.detectors.registry import load_detector

    from .serving import KEY, running

    folder = tmp_path_factory.mktemp("keyed")
    (folder / "key").write_text(KEY + "\n")
    morph = load_detector("morph")
    (folder / "profile.toml").write_text(
        f'[[thresholds]]\ndetector = "{morph.name}"\nmodel = "{morph.model}"\n'
        'mode = "colour"\nthreshold = 0.0001\n'
    )
    options = f"--api-key-file={folder / 'key'}", f"--profile={folder / 'profile.toml'}"
    with running(folder, *options) as client:
        yield client


@pytest.fixture(scope="package")
def photo():
    return CLEAN.picture.read_bytes()


@pytest.fixture(scope="module", params=BROWSERS)
def browser(request, tmp_path_factory):
    from .browsing import launched

    with launched(request.param, tmp_path_factory.mktemp("browser")) as browser:
        yield browser


@pytest.fixture
def tab(browser, client):
    from .browsing import visiting

    with visiting(browser, client) as tab:
        yield tab
