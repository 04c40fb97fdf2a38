"""What passes between the web server and its workers."""

from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from faceproof import __version__
from faceproof.types import RESULT_SCHEMA, Code, Verdict

CODE_OF_STATUS: dict[int, Code] = {
    HTTPStatus.UNAUTHORIZED: Code.ACCESS_DENIED,
    HTTPStatus.FORBIDDEN: Code.ACCESS_DENIED,
    HTTPStatus.REQUEST_TIMEOUT: Code.SLOW_UPLOAD,
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE: Code.TOO_LARGE,
    HTTPStatus.SERVICE_UNAVAILABLE: Code.FAILED,
}


@dataclass(frozen=True)
class Job:
    """A request's uploaded files and text fields, by name."""

    files: dict[str, bytes]
    fields: dict[str, str]
    with_pictures: bool = False


@dataclass(frozen=True)
class Answer:
    status: int
    body: dict[str, Any]


class Refusal(Exception):
    """A request that gets no check. Its body has a verdict too, so no client reads it as clear."""

    def __init__(self, status: int, reason: str, code: Code | None = None) -> None:
        super().__init__(reason)
        body = {
            "schema": RESULT_SCHEMA,
            "verdict": Verdict.ERROR,
            "code": code or CODE_OF_STATUS.get(status, Code.BAD_REQUEST),
            "reason": reason,
            "sha256": None,
            "version": __version__,
            "models": {},
            "profile": None,
        }
        self.answer = Answer(status, body)


def unavailable(cause: str, code: Code = Code.FAILED) -> Refusal:
    return Refusal(HTTPStatus.SERVICE_UNAVAILABLE, f"{cause}; try again", code)
