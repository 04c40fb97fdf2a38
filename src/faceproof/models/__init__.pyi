from ._names import list as list
from ._names import pull as pull
from ._names import verify as verify
