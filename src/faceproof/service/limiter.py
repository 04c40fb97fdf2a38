"""From a request to a worker's answer, within the limits on requests and time."""

import asyncio
from http import HTTPStatus

from fastapi import Request, Response
from fastapi.responses import JSONResponse

from faceproof.service.forms import UploadForm
from faceproof.service.messages import Answer, Job, Refusal, unavailable
from faceproof.service.metrics import ServiceMetrics
from faceproof.service.pool import ServicePool
from faceproof.service.uploads import read_form
from faceproof.types import Code

REPLY_HEADERS: dict[int, dict[str, str]] = {
    HTTPStatus.UNAUTHORIZED: {"WWW-Authenticate": "Bearer"},
    HTTPStatus.SERVICE_UNAVAILABLE: {"Retry-After": "1"},
}


class RequestLimiter:
    """Admits `capacity` requests at a time, before their bodies are read, and turns away more."""

    def __init__(self, pool: ServicePool, capacity: int, max_bytes: int) -> None:
        self.metrics = ServiceMetrics(pool)
        self._pool, self._max_bytes = pool, max_bytes
        self._places = asyncio.Semaphore(capacity)

    async def handle(self, request: Request, form: UploadForm, *, with_pictures: bool) -> Response:
        if self._places.locked():
            raise unavailable("the service is busy", Code.BUSY)
        self.require_ready()
        async with self._places:
            with self.metrics.admitted.track_inprogress(), self.metrics.seconds.time():
                job = Job(*await self._receive(request, form), with_pictures)
                return self.reply(await self._answer(job))

    def require_ready(self) -> None:
        if not self._pool.ready_workers:
            raise unavailable("the models are loading", Code.BUSY)

    def reply(self, answer: Answer) -> Response:
        self.metrics.requests.labels(int(answer.status), answer.body["verdict"]).inc()
        return JSONResponse(answer.body, answer.status, REPLY_HEADERS.get(answer.status))

    async def _receive(
        self, request: Request, form: UploadForm
    ) -> tuple[dict[str, bytes], dict[str, str]]:
        try:
            async with asyncio.timeout(self._pool.timeout):
                return await read_form(request, form, self._max_bytes)
        except TimeoutError:
            reason = f"the upload took over {self._pool.timeout:g} s"
            raise Refusal(HTTPStatus.REQUEST_TIMEOUT, reason) from None

    async def _answer(self, job: Job) -> Answer:
        future = self._pool.submit(job)
        answered = asyncio.wrap_future(future)
        await asyncio.wait([answered], timeout=self._pool.timeout)
        # One that has started cannot be cancelled; the pool limits its time.
        if future.cancel():
            raise unavailable("no worker came free", Code.BUSY)
        return await answered
