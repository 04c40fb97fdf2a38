"""The routes."""

from http import HTTPStatus
from pathlib import Path
from typing import Any

from fastapi import Depends, FastAPI, Request, Response
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from faceproof import __version__
from faceproof.service.access import require_key
from faceproof.service.forms import CHECK_FORM, VERIFY_FORM
from faceproof.service.limiter import RequestLimiter
from faceproof.service.messages import Refusal
from faceproof.service.middleware import LocalOnly, ReplyHeaders
from faceproof.service.openapi import CHECK_OPERATION, VERIFY_OPERATION
from faceproof.service.pool import ServicePool

PAGE = Path(__file__).parent / "page"


def create_app(pool: ServicePool, api_key: str | None, capacity: int, max_bytes: int) -> FastAPI:
    limiter = RequestLimiter(pool, capacity, max_bytes)
    app = FastAPIOffline(
        title="faceproof",
        version=__version__,
        summary="Detects morphed document photos and faces printed on T-shirts and other surfaces.",
        docs_url=None,
        redoc_url=None,
        telemetry={"auto_configure": False},
    )
    if api_key is None:
        app.add_middleware(LocalOnly, limiter=limiter)
    app.add_middleware(ReplyHeaders)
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
        return await limiter.handle(request, CHECK_FORM, with_pictures=False)

    @app.post("/v1/verify", dependencies=keyed, openapi_extra=VERIFY_OPERATION)
    async def verify(request: Request) -> Response:
        """Is the document's photo honest, is the capture live, and are they one person?

        The answer is what `faceproof verify --json` prints. Accept only `clear`.
        """
        return await limiter.handle(request, VERIFY_FORM, with_pictures=False)

    @app.post("/review", dependencies=keyed, include_in_schema=False)
    async def review(request: Request) -> Response:
        return await limiter.handle(request, CHECK_FORM, with_pictures=True)

    @app.post("/review/verify", dependencies=keyed, include_in_schema=False)
    async def review_holder(request: Request) -> Response:
        return await limiter.handle(request, VERIFY_FORM, with_pictures=True)

    @app.get("/review", include_in_schema=False)
    async def review_settings() -> dict[str, Any]:
        return {"needs_key": api_key is not None, "max_bytes": max_bytes, "timeout": pool.timeout}

    @app.get("/review/key", dependencies=keyed, include_in_schema=False)
    async def try_key() -> Response:
        return Response(status_code=HTTPStatus.NO_CONTENT)

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return FileResponse(PAGE / "index.html")

    @app.get("/docs", include_in_schema=False)
    async def api_docs() -> Response:
        return FileResponse(PAGE / "docs.html")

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
