"""The routes."""

import asyncio
import re
from http import HTTPStatus
from pathlib import Path
from typing import Any
from uuid import uuid4

from fastapi import Depends, FastAPI, Request, Response
from fastapi.responses import FileResponse, JSONResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from faceproof import __version__
from faceproof.service.access import require_key, require_local
from faceproof.service.messages import Answer, Job, Refusal, unavailable
from faceproof.service.metrics import Metrics
from faceproof.service.openapi import CHECK_OPERATION
from faceproof.service.pool import Pool
from faceproof.service.uploads import read_form

PAGE = Path(__file__).parent / "page"
POLICY = "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'"
# Swagger UI starts from an inline script.
DOCS_POLICY = f"{POLICY}; script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'"
REQUEST_ID_PATTERN = re.compile(r"[\w.:;,=+/@|{}-]{1,200}", re.ASCII)
REPLY_HEADERS: dict[int, dict[str, str]] = {
    HTTPStatus.UNAUTHORIZED: {"WWW-Authenticate": "Bearer"},
    HTTPStatus.SERVICE_UNAVAILABLE: {"Retry-After": "1"},
}


class RequestLimiter:
    """Admits `capacity` requests at a time, before their bodies are read, and turns away more."""

    def __init__(self, pool: Pool, capacity: int, max_bytes: int) -> None:
        self.metrics = Metrics(pool)
        self._pool, self._max_bytes = pool, max_bytes
        self._places = asyncio.Semaphore(capacity)

    async def handle(self, request: Request, *, with_pictures: bool) -> Response:
        if self._places.locked():
            raise unavailable("the service is busy")
        self.require_ready()
        async with self._places:
            with self.metrics.admitted.track_inprogress(), self.metrics.seconds.time():
                job = Job(*await self._receive(request), with_pictures)
                return self.reply(await self._answer(job))

    def require_ready(self) -> None:
        if not self._pool.ready_workers:
            raise unavailable("the models are loading")

    def reply(self, answer: Answer) -> Response:
        self.metrics.requests.labels(int(answer.status), answer.body["verdict"]).inc()
        return JSONResponse(answer.body, answer.status, REPLY_HEADERS.get(answer.status))

    async def _receive(self, request: Request) -> tuple[dict[str, bytes], dict[str, str]]:
        try:
            return await asyncio.wait_for(read_form(request, self._max_bytes), self._pool.timeout)
        except TimeoutError:
            reason = f"the upload took over {self._pool.timeout:g} s"
            raise Refusal(HTTPStatus.REQUEST_TIMEOUT, reason) from None

    async def _answer(self, job: Job) -> Answer:
        future = self._pool.submit(job)
        answered = asyncio.wrap_future(future)
        await asyncio.wait([answered], timeout=self._pool.timeout)
        # One that has started cannot be cancelled; the pool limits its time.
        if future.cancel():
            raise unavailable("no worker came free")
        return await answered


class BrowserGuard:
    """Checks where a keyless request came from, and tells browsers to load and keep nothing."""

    def __init__(self, app: ASGIApp, limiter: RequestLimiter, keyless: bool) -> None:
        self._app, self._limiter, self._keyless = app, limiter, keyless

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(
                    {
                        "Content-Security-Policy": (
                            DOCS_POLICY if scope["path"] == "/docs" else POLICY
                        ),
                        "Cache-Control": "no-store",
                        "X-Content-Type-Options": "nosniff",
                    }
                )
            await send(message)

        app = self._app
        if scope["type"] == "http" and self._keyless:
            try:
                require_local(Headers(scope=scope))
            except Refusal as refusal:
                app = self._limiter.reply(refusal.answer)
        await app(scope, receive, send_with_policy)


class RequestIdEcho:
    """Returns the client's `X-Request-ID`, or a new one if that is missing or not a plain token."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_id(message: Message) -> None:
            if message["type"] == "http.response.start":
                offered = Headers(scope=scope).get("x-request-id", "")
                is_plain = REQUEST_ID_PATTERN.fullmatch(offered)
                MutableHeaders(scope=message)["X-Request-ID"] = offered if is_plain else uuid4().hex
            await send(message)

        await self._app(scope, receive, send_with_id)


def create_app(pool: Pool, api_key: str | None, capacity: int, max_bytes: int) -> FastAPI:
    limiter = RequestLimiter(pool, capacity, max_bytes)
    app = FastAPIOffline(
        title="faceproof",
        version=__version__,
        summary="Detects morphed document photos and faces printed on T-shirts and other surfaces.",
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
        telemetry={"auto_configure": False},
    )
    app.add_middleware(BrowserGuard, limiter=limiter, keyless=api_key is None)
    app.add_middleware(RequestIdEcho)
    app.mount("/page", StaticFiles(directory=PAGE))

    async def authorise(request: Request, _: Any = Depends(HTTPBearer(auto_error=False))) -> None:  # noqa: B008
        require_key(request.headers, api_key or "")

    keyed = [] if api_key is None else [Depends(authorise)]

    @app.exception_handler(Refusal)
    async def refuse(_: Request, refusal: Refusal) -> Response:
        return limiter.reply(refusal.answer)

    @app.post("/v1/check", dependencies=keyed, openapi_extra=CHECK_OPERATION)
    async def check(request: Request) -> Response:
        """One photo's verdict, as `faceproof check --json` prints it. Accept only `clear`."""
        return await limiter.handle(request, with_pictures=False)

    @app.post("/review", dependencies=keyed, include_in_schema=False)
    async def review(request: Request) -> Response:
        return await limiter.handle(request, with_pictures=True)

    @app.get("/review", include_in_schema=False)
    async def review_settings() -> dict[str, Any]:
        return {"needs_key": api_key is not None, "max_bytes": max_bytes, "timeout": pool.timeout}

    @app.get("/review/key", dependencies=keyed, include_in_schema=False)
    async def try_key() -> Response:
        return Response(status_code=HTTPStatus.NO_CONTENT)

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return FileResponse(PAGE / "index.html")

    @app.get("/health")
    @app.get("/healthz", include_in_schema=False)
    async def health() -> dict[str, str]:
        """The server is running."""
        return {"status": "ok"}

    @app.get("/ready", responses={503: {"description": "No worker has its models loaded."}})
    @app.get("/readyz", include_in_schema=False)
    async def ready() -> dict[str, str]:
        """A check can run."""
        limiter.require_ready()
        return {"status": "ready"}

    @app.get("/metrics", dependencies=keyed, response_class=Response)
    async def metrics() -> Response:
        """Prometheus metrics."""
        return Response(generate_latest(limiter.metrics.registry), media_type=CONTENT_TYPE_LATEST)

    return app
