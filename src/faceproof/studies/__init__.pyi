from ._names import morphs as morphs
from ._names import tshirts as tshirts
