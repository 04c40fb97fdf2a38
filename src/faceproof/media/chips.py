"""The face pictures in a passport chip's DG2 (ICAO Doc 9303, part 10), and in bare records.

A record follows ISO/IEC 19794-5, of 2005 or 2011, or ISO/IEC 39794-5.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from faceproof.errors import InputError
from faceproof.media import pictures
from faceproof.media.frames import Frame, OverLimitError, ReadOptions, require_page_count
from faceproof.media.sources import IN_MEMORY_BYTES, InputFile

_LENGTH = rb"([\0-\x7f]|\x81.|\x82..|\x83...|\x84....)"
SIGNATURE: bytes = rb"FAC\0|(\x75%b)?\x7f\x61%b\x02\x01|\x65%b\xa0.\x80\x01" % ((_LENGTH,) * 3)
DAMAGED = "the chip record is damaged or cut short"

DG2, TEMPLATE_GROUP, TEMPLATE, RECORD_39794 = 0x75, 0x7F61, 0x7F60, 0x65
DATA_BLOCKS = (0x5F2E, 0x7F2E)
STANDARD_DATA = 0xA1
RECORD_19794 = b"FAC\0"
# From a 39794-5 record to its representations, and from each to its two-dimensional picture.
REPRESENTATIONS_39794 = (0xA1, 0x30)
PICTURE_39794 = (0xA1, 0xA0, 0xA0, 0x80)
LANDMARK_BYTES, QUALITY_BLOCK_BYTES = 8, 5
# Far more than any template has; it bounds the time that a file of empty elements takes.
MAX_ELEMENTS = 256


def read_frames(file: InputFile, options: ReadOptions) -> Iterator[Frame]:
    """Each picture in the record, read as if it were a file of its own."""
    if file.content is None:
        raise OverLimitError(f"the chip record is over the limit of {IN_MEMORY_BYTES:,} bytes")
    found = face_pictures(file.content)
    for number, content in enumerate(found, start=1):
        for frame in pictures.read_frames(InputFile(content), options):
            yield frame if len(found) == 1 else replace(frame, label=f"picture {number}")


def face_pictures(content: bytes) -> list[bytes]:
    """The encoded pictures, of which there is at least one."""
    found: list[bytes] = []
    for picture in _pictures(memoryview(content)):
        found.append(bytes(picture))
        require_page_count(len(found))
    if not found:
        raise InputError("the chip record holds no face picture")
    return found


class _Cursor:
    """Reads a buffer from its start, and never past its end."""

    def __init__(self, data: memoryview) -> None:
        self.rest = data

    def take(self, count: int) -> memoryview:
        if not 0 <= count <= len(self.rest):
            raise InputError(DAMAGED)
        taken, self.rest = self.rest[:count], self.rest[count:]
        return taken

    def number(self, size: int) -> int:
        return int.from_bytes(self.take(size))

    def element(self) -> tuple[int, memoryview]:
        """The next tag and value, in BER with a definite length."""
        tag = self.number(1)
        if tag & 0x1F == 0x1F:
            tag = tag << 8 | self.number(1)
        length = self.number(1)
        return tag, self.take(length if length < 0x80 else self.number(length - 0x80))


def _pictures(data: memoryview) -> Iterator[memoryview]:
    if data[:4] == RECORD_19794:
        yield from _pictures_19794(data)
        return
    # Readers pad the file to a whole block, so whatever follows the first element is left.
    tag, value = _Cursor(data).element()
    if tag == RECORD_39794:
        yield from _pictures_39794(value)
        return
    if tag not in (DG2, TEMPLATE_GROUP):
        raise InputError("not a passport chip's DG2, nor an ISO/IEC 19794-5 or 39794-5 record")
    for template in _descend(value, [TEMPLATE_GROUP, TEMPLATE] if tag == DG2 else [TEMPLATE]):
        for block in _required(_children(template, DATA_BLOCKS)):
            if block[:4] == RECORD_19794:
                yield from _pictures_19794(block)
                continue
            for record in _descend(block, [STANDARD_DATA, RECORD_39794]):
                yield from _pictures_39794(record)


def _pictures_39794(record: memoryview) -> Iterator[memoryview]:
    for representation in _descend(record, REPRESENTATIONS_39794):
        yield from _descend(representation, PICTURE_39794)


def _pictures_19794(record: memoryview) -> Iterator[memoryview]:
    cursor = _Cursor(record[len(RECORD_19794) :])
    version = bytes(cursor.take(4))
    if version not in (b"010\0", b"030\0"):
        raise InputError("only the 2005 and 2011 versions of ISO/IEC 19794-5 are read")
    is_2011 = version == b"030\0"
    cursor.take(4)  # the record's length, which some issuers get wrong
    count = cursor.number(2)
    cursor.take(3 * is_2011)  # certification and temporal semantics
    for _ in range(count):
        block = _Cursor(cursor.take(cursor.number(4) - 4))
        if is_2011:
            block.take(14)  # when and by which device it was taken
            block.take(QUALITY_BLOCK_BYTES * block.number(1))
        landmarks = block.number(2)
        block.take(15 if is_2011 else 14)  # the person's features, expression and pose
        block.take(LANDMARK_BYTES * landmarks)
        block.take(11 if is_2011 else 12)  # the picture's kind, size and colour space
        yield block.take(block.number(4)) if is_2011 else block.rest


def _descend(value: memoryview, tags: Sequence[int]) -> Iterator[memoryview]:
    """The values at the end of a path of tags. A branch without one would hide a picture."""
    if not tags:
        yield value
        return
    for child in _required(_children(value, tags[:1])):
        yield from _descend(child, tags[1:])


def _children(value: memoryview, tags: Sequence[int]) -> list[memoryview]:
    cursor = _Cursor(value)
    found: list[memoryview] = []
    for _ in range(MAX_ELEMENTS):
        if not cursor.rest:
            return found
        tag, child = cursor.element()
        if tag in tags:
            found.append(child)
    raise InputError(DAMAGED)


def _required(values: list[memoryview]) -> list[memoryview]:
    if not values:
        raise InputError("the chip record holds something other than a face picture, or is damaged")
    return values
