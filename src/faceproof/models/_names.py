"""The functions of `faceproof.models`, under the names of their commands."""

from faceproof.models.store import list_models as list
from faceproof.models.store import pull, verify

__all__ = ["list", "pull", "verify"]
