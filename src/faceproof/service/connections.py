"""A time limit on the part of a request that no route sees. Uvicorn has none."""

import asyncio

from uvicorn.protocols.http.h11_impl import H11Protocol


def protocol_with_deadline(seconds: float) -> type[asyncio.Protocol]:
    """HTTP that closes a connection on which no request has been in progress for `seconds`.

    That covers silence, half-sent headers, and a body that trickles on after its refusal.
    """

    class DeadlineProtocol(H11Protocol):
        _timer: asyncio.TimerHandle

        def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
            super().connection_made(transport)
            self._timer = self.loop.call_later(seconds, self._close_if_idle)

        def on_response_complete(self) -> None:
            self._timer.cancel()
            self._timer = self.loop.call_later(seconds, self._close_if_idle)
            super().on_response_complete()

        def connection_lost(self, exc: Exception | None) -> None:
            self._timer.cancel()
            super().connection_lost(exc)

        def _close_if_idle(self) -> None:
            if self.cycle is None or self.cycle.response_complete:
                self.transport.close()

    return DeadlineProtocol
