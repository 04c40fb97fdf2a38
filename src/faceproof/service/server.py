"""`faceproof.serve`."""

import logging
import socket
from collections.abc import Sequence
from pathlib import Path

from loky import cpu_count

from faceproof.detectors.registry import DetectorName
from faceproof.errors import InputError, require_extra
from faceproof.service import defaults
from faceproof.service.access import address_to_bind, read_api_key
from faceproof.service.pool import Pool
from faceproof.service.worker import Settings

log = logging.getLogger(__name__)

SHUTDOWN_SECONDS = 20


def serve(
    host: str = defaults.HOST,
    port: int = defaults.PORT,
    *,
    detectors: Sequence[DetectorName] = (),
    profile: Path | str | None = None,
    api_key_file: Path | str | None = None,
    workers: int | None = None,
    queue: int = defaults.QUEUE,
    max_megabytes: float = defaults.MAX_MEGABYTES,
    max_megapixels: float = defaults.MAX_MEGAPIXELS,
    timeout: float = defaults.TIMEOUT_SECONDS,
) -> None:
    """Answer HTTP requests until interrupted. Port 0 takes any free one.

    Any address but loopback needs an API key, in `api_key_file` or in FACEPROOF_API_KEY.
    """
    api_key = read_api_key(api_key_file)
    address = address_to_bind(host, api_key)
    workers = cpu_count() if workers is None else workers
    if queue < 0 or not all(n > 0 for n in (workers, max_megabytes, max_megapixels, timeout)):
        raise InputError("workers, limits and the timeout must be positive, and queue 0 or more")
    require_extra(
        "serve", "fastapi", "fastapi_offline", "prometheus_client", "python_multipart", "uvicorn"
    )
    import uvicorn

    from faceproof.service.app import create_app
    from faceproof.service.connections import protocol_with_deadline

    # The parser's warnings quote the body that it could not read.
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)
    settings = Settings(tuple(detectors), profile, round(max_megapixels * 1e6))
    with _listen(address, port) as listener, Pool(settings, workers, timeout) as pool:
        app = create_app(pool, api_key, workers + queue, round(max_megabytes * 1e6))
        config = uvicorn.Config(
            app,
            log_level="warning",
            server_header=False,
            http=protocol_with_deadline(timeout),
            ws="none",
            timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        )
        shown = f"[{address}]" if ":" in address else address
        log.info("serving on http://%s:%d", shown, listener.getsockname()[1])
        uvicorn.Server(config).run([listener])


def _listen(address: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        listener = socket.create_server((address, port), family=family)
    except (OSError, OverflowError) as error:
        raise InputError(f"cannot listen on {address}, port {port}: {error}") from error
    # Otherwise a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
