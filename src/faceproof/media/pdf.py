"""PDF forms and scans, through PDFium: each embedded picture, and what a page shows besides."""

import hashlib
import os
import threading
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import PurePath

import cv2
import numpy as np
from numpy.typing import NDArray
from pypdfium2 import PdfDocument, PdfImage, PdfiumError, PdfPage, PdfPosConv, raw

from faceproof.errors import InputError
from faceproof.media import pictures
from faceproof.media.compare import grey, is_copy, solid_areas
from faceproof.media.frames import (
    MAX_PAGES,
    Frame,
    Limits,
    OverLimitError,
    ReadOptions,
    require_page_count,
)
from faceproof.media.pillow import open_picture
from faceproof.media.pixels import to_rgb
from faceproof.media.sources import InputFile
from faceproof.types import Capture, Pixels

DAMAGED = "the PDF is damaged or cut short"
MAX_PICTURES = 4 * MAX_PAGES
# Smaller or longer pictures are icons, or strips of a photo. They count as part of the page.
MIN_PICTURE_SIDE, MAX_ASPECT = 128, 3
# An A4 page at 150 dots an inch is enough to see what it holds; at 300, to judge a photo on it.
SURVEY_LONG_SIDE, SHOWN_LONG_SIDE = 1754, 3508
# In pixels of the survey: wider than a line or letter, and narrower than any face.
SOLID_SIDE, MARGIN = 13, 24
PAPER_TOLERANCE = 10  # grey levels
# Forms attach their data. Any other attachment may hold a photo.
DATA_SUFFIXES = (".xml", ".json", ".txt", ".csv", ".joboptions")

PixelBox = tuple[int, int, int, int]
_pdfium_lock = threading.RLock()


def read_frames(file: InputFile, options: ReadOptions) -> Iterator[Frame]:
    """Optional frames only: any page or picture may be without a face."""
    frames = _frames(file, options)
    try:
        while True:
            # PDFium is not safe to enter from two threads, even with two documents.
            with _pdfium_lock:
                frame = next(frames, None)
            if frame is None:
                return
            yield replace(frame, optional=True)
    finally:
        with _pdfium_lock:
            frames.close()


def _frames(file: InputFile, options: ReadOptions) -> Generator[Frame, None, None]:
    _require_end_marker(file)
    try:
        # Photos in form fields and stamps come within reach when their page is flattened. That
        # loses some annotations, so pages are drawn from a second, untouched copy.
        with closing(_open(file)) as shown, closing(_open(file)) as flat:
            seen: set[bytes] = set()
            is_empty = True
            for index in range(len(shown)):
                with closing(shown[index]) as page, closing(_flattened(flat, index)) as source:
                    for frame in _page_frames(page, source, f"page {index + 1}", seen, options):
                        is_empty = False
                        yield frame
            if is_empty:
                yield Frame(Capture(_render(shown[0], SURVEY_LONG_SIDE)), "page 1")
    except PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise InputError("the PDF is encrypted: save a copy without its password") from error
        raise InputError(DAMAGED) from error


def _require_end_marker(file: InputFile) -> None:
    """PDFium shows what it can of half a file, without complaint."""
    with file.open() as stream:
        stream.seek(max(0, stream.seek(0, os.SEEK_END) - 2**16))
        if b"%%EOF" not in stream.read().rstrip(b"\0 \r\n")[-1024:]:
            raise InputError(DAMAGED)


def _open(file: InputFile) -> PdfDocument:
    document = PdfDocument(file.content or file.path)
    try:
        require_page_count(len(document), "pages")
        if document.get_formtype() == raw.FORMTYPE_XFA_FULL:
            raise InputError("only Acrobat can show this dynamic XFA form: print it to a PDF")
        for index in range(document.count_attachments()):
            name = document.get_attachment(index).get_name()
            if PurePath(name).suffix.lower() not in DATA_SUFFIXES:
                raise InputError("the PDF has files attached: unpack them, and check each")
        if document.get_formtype() == raw.FORMTYPE_ACRO_FORM:
            document.init_forms()
    except BaseException:
        document.close()
        raise
    return document


def _flattened(document: PdfDocument, index: int) -> PdfPage:
    page = document[index]
    if not raw.FPDFPage_GetAnnotCount(page):
        return page
    with closing(page):
        raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY)
    return document[index]


def _page_frames(
    page: PdfPage, flat: PdfPage, name: str, seen: set[bytes], options: ReadOptions
) -> Iterator[Frame]:
    images = _embedded_pictures(flat, options.limits)
    survey = grey(_render(page, SURVEY_LONG_SIDE))
    judged: list[PixelBox] = []
    for number, image in enumerate(images, start=1):
        frame, box = _decode(image, options), _place(image, page, survey.shape)
        left, top, right, bottom = box
        shown = survey[top:bottom, left:right]
        is_unchanged = is_copy(shown, grey(frame.capture.rgb))
        if is_unchanged and _is_alone(survey, box):
            judged.append(box)
        # Looking for a face on a scanned page of text would take longer than reading it.
        is_text = is_unchanged and 2 * shown.size > survey.size and not _marks(shown).any()
        digest = hashlib.sha256(image.get_data()).digest() + repr(image.get_px_size()).encode()
        if not is_text and digest not in seen:
            seen.add(digest)
            yield replace(frame, label=f"picture {number} on {name}")
    if (rest := _rest_of_page(page, survey, judged, options.limits)) is not None:
        yield Frame(Capture(rest), f"{name} as shown")


def _embedded_pictures(page: PdfPage, limits: Limits) -> list[PdfImage]:
    images = []
    for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]):
        short, long = sorted(image.get_px_size())
        if short:
            limits.require_size(*image.get_px_size())
        if short >= MIN_PICTURE_SIDE and long <= MAX_ASPECT * short:
            images.append(image)
        if len(images) > MAX_PICTURES:
            raise OverLimitError(f"a page is over the limit of {MAX_PICTURES} pictures")
    return images


def _decode(image: PdfImage, options: ReadOptions) -> Frame:
    """A JPEG is read as its own file would be, unless it is CMYK, which PDF may invert."""
    if image.get_filters(skip_simple=True) == ["DCTDecode"]:
        jpeg = InputFile(bytes(image.get_data(decode_simple=True)))
        with open_picture(jpeg, options.limits) as header:
            is_plain = header.mode != "CMYK"
        if is_plain:
            return next(pictures.read_frames(jpeg, options))
    return Frame(Capture(to_rgb(image.get_bitmap().to_pil())))


def _place(image: PdfImage, page: PdfPage, shape: tuple[int, ...]) -> PixelBox:
    """The part of the survey that the picture covers."""
    bounds, form = image.get_bounds(), image.container
    while form is not None:
        bounds, form = form.get_matrix().on_rect(*bounds), form.container
    height, width = shape
    convert = PdfPosConv(page, (0, 0, width, height, 0)).to_bitmap
    corners = np.clip([convert(*bounds[:2]), convert(*bounds[2:])], 0, (width, height))
    left, top, right, bottom = np.sort(corners, axis=0).ravel().tolist()
    return left, top, right, bottom


def _is_alone(survey: Pixels, box: PixelBox) -> bool:
    """Whether only paper, lines and text surround a picture. A face may be cut into tiles."""
    left, top, right, bottom = box
    x, y = max(0, left - MARGIN), max(0, top - MARGIN)
    window = survey[y : bottom + MARGIN, x : right + MARGIN]
    return not _marks(window, [(left - x, top - y, right - x, bottom - y)]).any()


def _marks(survey: Pixels, left_out: Sequence[PixelBox] = ()) -> NDArray[np.bool_]:
    """Where an area is unlike the paper, and too solid to be lines or text."""
    within = np.full(survey.shape, 255, np.uint8)
    for left, top, right, bottom in left_out:
        within[top:bottom, left:right] = 0
    if not within.any():  # a scan fills its page
        return within.view(np.bool_)
    paper = int(cv2.calcHist([survey], [0], within, [256], [0, 256]).argmax())
    is_paper = cv2.inRange(survey, paper - PAPER_TOLERANCE, paper + PAPER_TOLERANCE)
    return solid_areas(within > is_paper, SOLID_SIDE)


def _rest_of_page(
    page: PdfPage, survey: Pixels, judged: list[PixelBox], limits: Limits
) -> Pixels | None:
    """The part of the page that may show a face, less the pictures that it shows unchanged."""
    marks = _marks(survey, judged)
    if not marks.any():
        return None
    long_side = min(SHOWN_LONG_SIDE, int(limits.max_pixels**0.5))
    shown = _render(page, long_side)
    scale = long_side / max(survey.shape)
    for box in judged:
        left, top, right, bottom = (round(scale * edge) for edge in box)
        shown[top:bottom, left:right] = 255
    # Face finding looks for a share of the picture's size, so bare paper is cut off.
    spans = [np.flatnonzero(marks.any(axis))[[0, -1]] for axis in (1, 0)]
    reach = 4 * MARGIN
    rows, columns = (
        slice(max(0, round(scale * (first - reach))), round(scale * (last + reach)))
        for first, last in spans
    )
    return np.ascontiguousarray(shown[rows, columns])


def _render(page: PdfPage, long_side: int) -> Pixels:
    if not 0 < min(page.get_size()) <= max(page.get_size()) < np.inf:
        raise InputError(DAMAGED)
    return page.render(long_side / max(page.get_size()), rev_byteorder=True).to_numpy()
