"""A multipart request, read into memory within a size limit."""

from collections.abc import AsyncGenerator
from http import HTTPStatus

from starlette.datastructures import FormData
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect, Request

from faceproof.service.forms import UploadForm
from faceproof.service.messages import Refusal

MULTIPART = "multipart/form-data"
MAX_FIELD_BYTES = 1024


class MemoryParser(MultiPartParser):
    # Starlette moves a part to a temporary file at this size; at zero it never does.
    spool_max_size = 0
    complete = False

    def on_end(self) -> None:
        self.complete = True


async def read_form(
    request: Request, form: UploadForm, max_bytes: int
) -> tuple[dict[str, bytes], dict[str, str]]:
    """The files and the text fields. One that would be ignored is refused: it may be a typo."""
    files: dict[str, bytes] = {}
    fields: dict[str, str] = {}
    for name, value in (await _parse(request, form, max_bytes)).multi_items():
        content = value if isinstance(value, str) else await value.read()
        if name in form.fields and content == "":
            continue
        # An unset variable in a client must not pass for a check that needs no reference or depth.
        if name in form.optional and not content:
            raise _invalid(f"`{name}` is empty; send a file or leave the field out")
        if name in files or name in fields:
            raise _invalid(f"`{name}` was sent more than once")
        if name in form.files and isinstance(content, bytes):
            files[name] = content
        elif name in form.fields and isinstance(content, str):
            fields[name] = content.strip()
        elif name in form.files:
            raise _invalid(f"`{name}` must be an uploaded file, not text, a path or a URL")
        elif name in form.fields:
            raise _invalid(f"`{name}` must be text, not a file")
        else:
            known = ", ".join([*form.files, *form.fields])
            raise _invalid(f"unknown field {name[:40]!r}; known: {known}")
    for name in form.required:
        if name not in files:
            raise _invalid(f"the file `{name}` is missing")
    return files, fields


async def _parse(request: Request, form: UploadForm, max_bytes: int) -> FormData:
    if not request.headers.get("content-type", "").lower().startswith(MULTIPART):
        reason = f"send {MULTIPART} with the files: {', '.join(form.required)}"
        raise Refusal(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, reason)
    _require_within(int(request.headers.get("content-length", 0)), max_bytes)
    parts = len(form.files) + len(form.fields)
    parser = MemoryParser(
        request.headers,
        _limited(request, max_bytes),
        max_files=parts,
        max_fields=parts,
        max_part_size=MAX_FIELD_BYTES,
    )
    try:
        parsed = await parser.parse()
    except (MultiPartException, ClientDisconnect, ValueError) as error:
        cause = getattr(error, "message", "it is malformed")
        reason = f"cannot read the form: {cause} (a photo's part needs a filename)"
        raise Refusal(HTTPStatus.BAD_REQUEST, reason) from error
    if not parser.complete:
        raise Refusal(HTTPStatus.BAD_REQUEST, "the form is cut short")
    return parsed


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
