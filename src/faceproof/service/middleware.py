"""What every request passes, and the headers that every reply gets."""

import re
from uuid import uuid4

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from faceproof.service.access import require_local
from faceproof.service.limiter import RequestLimiter
from faceproof.service.messages import Refusal

POLICY = "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'"
DOCS_POLICY = f"{POLICY}; style-src 'self' 'unsafe-inline'"
REQUEST_ID_PATTERN = re.compile(r"[\w.:;,=+/@|{}-]{1,200}", re.ASCII)


class ReplyHeaders:
    """Tells browsers to load and keep nothing, and returns the request's ID."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                policy = DOCS_POLICY if scope["path"] == "/docs" else POLICY
                MutableHeaders(scope=message).update(
                    {
                        "Content-Security-Policy": policy,
                        "Cache-Control": "no-store",
                        "X-Content-Type-Options": "nosniff",
                        "X-Request-ID": request_id(Headers(scope=scope)),
                    }
                )
            await send(message)

        await self._app(scope, receive, send_with_headers)


class LocalOnly:
    """Guards a service that has no key."""

    def __init__(self, app: ASGIApp, limiter: RequestLimiter) -> None:
        self._app, self._limiter = app, limiter

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] == "http":
            try:
                require_local(Headers(scope=scope))
            except Refusal as refusal:
                app = self._limiter.reply(refusal.answer)
        await app(scope, receive, send)


def request_id(headers: Headers) -> str:
    """The client's own if it is a plain token, else a new one."""
    offered = headers.get("x-request-id", "")
    return offered if REQUEST_ID_PATTERN.fullmatch(offered) else uuid4().hex
