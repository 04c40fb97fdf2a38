"""`faceproof.serve`."""

import logging
import socket
from dataclasses import replace
from pathlib import Path

from loky import cpu_count

from faceproof.arguments import OneOrMany
from faceproof.detectors.registry import DetectorName
from faceproof.errors import InputError, require_extra
from faceproof.media.frames import SHORT_CLIP
from faceproof.pipeline.jobs import for_workers
from faceproof.service import defaults
from faceproof.service.access import address_to_bind, read_api_key
from faceproof.service.pool import ServicePool
from faceproof.service.worker import WorkerSettings

log = logging.getLogger(__name__)

SHUTDOWN_SECONDS = 20


def serve(
    host: str = defaults.HOST,
    port: int = defaults.PORT,
    *,
    detectors: OneOrMany[DetectorName] = (),
    profile: Path | str | None = None,
    api_key_file: Path | str | None = None,
    workers: int | None = None,
    queue: int = defaults.QUEUE,
    max_megabytes: float = defaults.MAX_MEGABYTES,
    max_megapixels: float = defaults.MAX_MEGAPIXELS,
    timeout: float = defaults.TIMEOUT_SECONDS,
) -> None:
    """Answer `POST /v1/check` and `/v1/verify`, and serve the review page, until interrupted.

    Args:
        host: The address to listen on. Any but loopback needs an API key.
        port: 0 takes any free one.
        detectors: Names, model folders or your own detectors, to take the defaults' places.
        profile: A file of thresholds from `calibrate`.
        api_key_file: A file that holds the key. By default it is read from FACEPROOF_API_KEY.
        workers: Processes that check, each with its own models. By default one a core.
        queue: Requests that may wait for a worker. More get status 503.
        max_megabytes: The largest request.
        max_megapixels: The largest picture, also inside a PDF, chip record or clip.
        timeout: Seconds each for a request's headers, its upload, its wait and its check.

    Example:
        >>> faceproof.serve(port=8080, profile="profile.toml", workers=2)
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
    limits = replace(SHORT_CLIP, max_pixels=round(max_megapixels * 1e6))
    settings = WorkerSettings(for_workers(detectors), profile, limits)
    with _listen(address, port) as listener, ServicePool(settings, workers, timeout) as pool:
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
