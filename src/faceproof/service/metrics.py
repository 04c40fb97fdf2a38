"""Prometheus metrics. No label holds anything that a client chose."""

from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from faceproof.service.pool import ServicePool


class ServiceMetrics:
    def __init__(self, pool: ServicePool) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        shared: dict[str, Any] = {"namespace": "faceproof", "registry": self.registry}
        self.requests = Counter("requests", "Checks and refusals.", ["status", "verdict"], **shared)
        self.seconds = Histogram("request_seconds", "From admission to answer.", **shared)
        self.admitted = Gauge("requests_in_progress", "Uploading, waiting or running.", **shared)
        ready = Gauge("workers_ready", "Workers that have their models loaded.", **shared)
        ready.set_function(lambda: pool.ready_workers)
