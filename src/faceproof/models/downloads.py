"""Downloading a maker's file and taking weights out of it. Nothing in it is installed or run."""

import subprocess
import sys
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

CONNECT_SECONDS, READ_SECONDS = 15, 60
# What a failed, cut or wrong download raises.
FAILURES = (OSError, EOFError, ValueError, zipfile.BadZipFile, zlib.error)


def download(source: str, members: Sequence[str], folder: Path) -> dict[str, Path]:
    """Those of `members` that `source`, a URL or a wheel's requirement, holds, under `folder`.

    A URL that is not a .zip archive holds the one member of its own name, perhaps as .bz2.
    """
    import pooch

    pooch.get_logger().setLevel("WARNING")
    if "://" not in source:
        archive = _download_wheel(source, folder)
    else:
        name = PurePosixPath(urlsplit(source).path).name
        if not name.endswith(".zip"):
            members = [m for m in members if PurePosixPath(m).name == name.removesuffix(".bz2")]
            unpack = pooch.Decompress() if name.endswith(".bz2") else None
            return {member: _download_url(source, folder / name, unpack) for member in members}
        archive = _download_url(source, folder / name)
    pooch.Unzip(members, extract_dir="members")(str(archive), "download", None)
    return {member: folder / "members" / member for member in members}


def _download_url(url: str, path: Path, unpack: object = None) -> Path:
    import ssl

    import pooch

    # The system's certificates, which hold an office's own, before those that requests brings.
    certificates = ssl.get_default_verify_paths().cafile or True
    http = pooch.HTTPDownloader(timeout=(CONNECT_SECONDS, READ_SECONDS), verify=certificates)
    return Path(pooch.retrieve(url, None, path.name, path.parent, unpack, http))


def _download_wheel(requirement: str, folder: Path) -> Path:
    # pip knows the user's index, proxy and certificates. One fixed platform gives every user
    # the same file.
    command = [sys.executable, "-m", "pip", "download", requirement, "--dest", str(folder)]
    command += ["--no-deps", "--only-binary=:all:", "--disable-pip-version-check", "--no-input"]
    command += ["--python-version=3.11", "--platform=manylinux_2_28_x86_64"]
    result = subprocess.run(command, capture_output=True, errors="replace", check=False)
    if result.returncode:
        raise OSError(result.stderr.strip().rpartition("\n")[2])
    return next(folder.glob("*.whl"))
