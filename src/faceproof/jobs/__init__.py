"""Long jobs: one pool, one isolated worker, one journal, one fingerprint."""

from faceproof.jobs.fingerprints import fingerprint
from faceproof.jobs.pool import WORKER_DIED, cluster, ordered_map

__all__ = ["WORKER_DIED", "cluster", "fingerprint", "ordered_map"]
