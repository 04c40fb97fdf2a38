"""Who may reach the service."""

import hashlib
import hmac
import os
import re
from collections.abc import Mapping
from http import HTTPStatus
from ipaddress import ip_address
from pathlib import Path

from faceproof.errors import InputError
from faceproof.service.messages import Refusal
from faceproof.tables.text import read_text

KEY_VARIABLE = "FACEPROOF_API_KEY"
KEY_PATTERN = re.compile(r"[!-~]+")


def read_api_key(file: Path | str | None) -> str | None:
    """The key in `file`, or else in the environment. An empty one is an error, not no key."""
    if file is not None:
        key = read_text(file)
    elif KEY_VARIABLE in os.environ:
        key = os.environ[KEY_VARIABLE]
    else:
        return None
    if not KEY_PATTERN.fullmatch(key.strip()):
        raise InputError(f"the API key in {file or KEY_VARIABLE} must be one word of ASCII")
    return key.strip()


def address_to_bind(host: str, api_key: str | None) -> str:
    """Names are not looked up: what one points to is not ours to trust."""
    address = "127.0.0.1" if host.lower() == "localhost" else host.strip("[]")
    if api_key is None and not _is_loopback(address):
        raise InputError(
            f"{host!r} is not a loopback address, so it needs an API key: "
            f"set {KEY_VARIABLE} or pass --api-key-file"
        )
    return address


def require_key(headers: Mapping[str, str], api_key: str) -> None:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    offered = token.strip() if scheme.lower() == "bearer" else headers.get("x-api-key", "")
    # Digests have one length, so the time taken does not tell the key's.
    digests = [hashlib.sha256(key.encode()).digest() for key in (offered, api_key)]
    if not hmac.compare_digest(*digests):
        reason = "the API key is missing or wrong; send it as `Authorization: Bearer KEY`"
        raise Refusal(HTTPStatus.UNAUTHORIZED, reason)


def require_local(headers: Mapping[str, str]) -> None:
    """Without a key, keep out the web pages that this machine's browser has open.

    A page can point its own name at loopback, or post across sites; it cannot forge these headers.
    """
    host = headers.get("host", "").lower()
    name = re.sub(r":\d+$", "", host).strip("[]")
    if name != "localhost" and not _is_loopback(name):
        reason = "without an API key the service answers only as localhost or a loopback address"
        raise Refusal(HTTPStatus.FORBIDDEN, reason)
    if headers.get("origin", f"http://{host}") != f"http://{host}":
        raise Refusal(HTTPStatus.FORBIDDEN, "requests from other web pages are refused")


def _is_loopback(address: str) -> bool:
    try:
        return ip_address(address).is_loopback
    except ValueError:
        return False
