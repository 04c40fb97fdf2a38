from ._names import dataset as dataset
from ._names import detection as detection
from ._names import matching as matching
from ._names import morphs as morphs
