from .face_set import faces as faces
from .identity_set import identities as identities
from .morph_sets.build import morphs as morphs
from .selfie_sets.build import selfies as selfies
from .tshirt_sets.build import tshirts as tshirts
