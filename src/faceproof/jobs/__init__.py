"""Long jobs, on all cores or on Ray."""

from faceproof.jobs.fingerprints import fingerprint
from faceproof.jobs.pool import WORKER_DIED, cluster, ordered_map

__all__ = ["WORKER_DIED", "cluster", "fingerprint", "ordered_map"]
