"""A multipart request, read into memory within a size limit."""

from collections.abc import AsyncGenerator
from http import HTTPStatus
from typing import Any

from starlette.datastructures import FormData
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect, Request

from faceproof.service.messages import Refusal
from faceproof.types import Kind

FILES = {
    "image": "The photo, in any picture format that `check` reads.",
    "depth": "Depth registered to the photo, such as a 16-bit PNG in millimetres.",
    "reference": "A trusted photo of the document's holder.",
}
FIELDS: dict[str, dict[str, Any]] = {
    "kind": {"enum": list(Kind), "description": "Default: `live` with depth, else `document`."},
    "depth_near": {"enum": ["bright", "dark"], "description": "For 8-bit depth: its near end."},
    "intrinsics": {"description": "`fx,fy,cx,cy` in pixels of the photo."},
}
FORM_SCHEMA = {
    "type": "object",
    "required": ["image"],
    "additionalProperties": False,
    "properties": {
        name: {"type": "string", "format": "binary", "description": text}
        for name, text in FILES.items()
    }
    # Without a blank example, Swagger UI fills in a field and sends it.
    | {name: {"type": "string", "example": "", **details} for name, details in FIELDS.items()},
}
MULTIPART = "multipart/form-data"
MAX_FIELD_BYTES = 1024


class MemoryParser(MultiPartParser):
    # Starlette moves a part to a temporary file at this size; at zero it never does.
    spool_max_size = 0
    complete = False

    def on_end(self) -> None:
        self.complete = True


async def read_form(request: Request, max_bytes: int) -> tuple[dict[str, bytes], dict[str, str]]:
    """The files and the text fields. One that would be ignored is refused: it may be a typo."""
    files: dict[str, bytes] = {}
    fields: dict[str, str] = {}
    for name, value in (await _parse(request, max_bytes)).multi_items():
        content = value if isinstance(value, str) else await value.read()
        if name in FIELDS and content == "":
            continue
        # An unset variable in a client must not pass for a check that needs no reference or depth.
        if name in FILES and not content:
            raise _invalid(f"`{name}` is empty; send a file or leave the field out")
        if name in files or name in fields:
            raise _invalid(f"`{name}` was sent more than once")
        if name in FILES and isinstance(content, bytes):
            files[name] = content
        elif name in FIELDS and isinstance(content, str):
            fields[name] = content.strip()
        elif name in FILES:
            raise _invalid(f"`{name}` must be an uploaded file, not text, a path or a URL")
        elif name in FIELDS:
            raise _invalid(f"`{name}` must be text, not a file")
        else:
            raise _invalid(f"unknown field {name[:40]!r}; known: {', '.join([*FILES, *FIELDS])}")
    if "image" not in files:
        raise _invalid("the file `image` is missing")
    return files, fields


async def _parse(request: Request, max_bytes: int) -> FormData:
    if not request.headers.get("content-type", "").lower().startswith(MULTIPART):
        reason = f"send {MULTIPART} with the photo as the file `image`"
        raise Refusal(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, reason)
    _require_within(int(request.headers.get("content-length", 0)), max_bytes)
    parts = len(FILES) + len(FIELDS)
    parser = MemoryParser(
        request.headers,
        _limited(request, max_bytes),
        max_files=parts,
        max_fields=parts,
        max_part_size=MAX_FIELD_BYTES,
    )
    try:
        form = await parser.parse()
    except (MultiPartException, ClientDisconnect, ValueError) as error:
        cause = getattr(error, "message", "it is malformed")
        reason = f"cannot read the form: {cause} (a photo's part needs a filename)"
        raise Refusal(HTTPStatus.BAD_REQUEST, reason) from error
    if not parser.complete:
        raise Refusal(HTTPStatus.BAD_REQUEST, "the form is cut short")
    return form


async def _limited(request: Request, max_bytes: int) -> AsyncGenerator[bytes, None]:
    """A chunked body declares no length, so it is counted as it comes."""
    received = 0
    async for chunk in request.stream():
        received += len(chunk)
        _require_within(received, max_bytes)
        yield chunk


def _require_within(size: int, max_bytes: int) -> None:
    if size > max_bytes:
        reason = f"the upload is over the limit of {max_bytes:,} bytes"
        raise Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, reason)


def _invalid(reason: str) -> Refusal:
    return Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, reason)
