"""Files of each format, built from their specifications' fields and not by our readers."""

import io
import struct
import zlib

import numpy as np
from PIL import Image


def encode(image, format="JPEG", **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def difference(first, second):
    return np.abs(np.asarray(first, int) - np.asarray(second, int)).mean()


def ber(tag, *children):
    value = b"".join(children)
    length = bytes([len(value)]) if len(value) < 128 else b"\x83" + len(value).to_bytes(3)
    return tag.to_bytes(2 if tag > 255 else 1) + length + value


def record_2005(*pictures, landmarks=2):
    blocks = b""
    for picture in pictures:
        rest = struct.pack(">H14x", landmarks) + bytes(8 * landmarks + 12) + picture
        blocks += struct.pack(">I", 4 + len(rest)) + rest
    return b"FAC\x00010\x00" + struct.pack(">IH", 14 + len(blocks), len(pictures)) + blocks


def record_2011(*pictures):
    blocks = b""
    for picture in pictures:
        # One quality block and three landmarks.
        rest = struct.pack(">14xB5xH15x24x11xI", 1, 3, len(picture)) + picture
        blocks += struct.pack(">I", 4 + len(rest)) + rest
    return b"FAC\x00030\x00" + struct.pack(">IH3x", 17 + len(blocks), len(pictures)) + blocks


def record_39794(*pictures):
    representations = (
        ber(0x30, ber(0x80, b"\0"), ber(0xA1, ber(0xA0, ber(0xA0, ber(0x80, picture)))))
        for picture in pictures
    )
    return ber(0x65, ber(0xA0, ber(0x80, b"\3")), ber(0xA1, *representations))


def dg2(*records):
    blocks = (
        ber(0x5F2E, record) if record.startswith(b"FAC") else ber(0x7F2E, ber(0xA1, record))
        for record in records
    )
    templates = (ber(0x7F60, ber(0xA1, ber(0x87, b"\1\1")), block) for block in blocks)
    return ber(0x75, ber(0x7F61, ber(0x02, bytes([len(records)])), *templates))


class Pdf:
    """A4 pages. Places are left, bottom, width and height in points."""

    TEXT = "".join(f"BT /F 11 Tf 40 {y} Td (Name of the applicant) Tj ET " for y in (760, 745, 90))

    def __init__(self):
        self.objects, self.pages, self.pictures = [b"", b""], [], []

    def add(self, entries, stream=None):
        if stream is None:
            self.objects.append(f"<<{entries}>>".encode())
        else:
            head = f"<<{entries}/Length {len(stream)}>>stream\n".encode()
            self.objects.append(head + stream + b"\nendstream")
        return f"{len(self.objects)} 0 R"

    def picture(self, source, entries=""):
        """From a JPEG's bytes, or losslessly from an image."""
        is_jpeg = isinstance(source, bytes)
        image = Image.open(io.BytesIO(source)) if is_jpeg else source
        return self.add(
            f"/Subtype/Image/Width {image.width}/Height {image.height}/BitsPerComponent 8"
            f"/ColorSpace/Device{'Gray' if image.mode == 'L' else image.mode}"
            f"/Filter/{'DCTDecode' if is_jpeg else 'FlateDecode'}{entries}",
            source if is_jpeg else zlib.compress(image.tobytes(), 1),
        )

    def draw(self, picture, place):
        self.pictures.append(picture)
        left, bottom, width, height = place
        return f"q {width} 0 0 {height} {left} {bottom} cm /P{len(self.pictures)} Do Q "

    def resources(self):
        names = "".join(f"/P{n} {picture}" for n, picture in enumerate(self.pictures, start=1))
        font = "/F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"
        return f"/Resources<</XObject<<{names}>>/Font<<{font}>>>>"

    def annotation(self, entries, picture, place):
        left, bottom, width, height = place
        content = self.draw(picture, (0, 0, width, height)).encode()
        look = self.add(f"/Subtype/Form/BBox[0 0 {width} {height}]{self.resources()}", content)
        rectangle = f"[{left} {bottom} {left + width} {bottom + height}]"
        return self.add(f"/Type/Annot{entries}/Rect{rectangle}/AP<</N {look}>>")

    def page(self, content="", entries=""):
        stream = self.add("", (self.TEXT + content).encode())
        box = "/Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]"
        self.pages.append(self.add(f"{box}/Contents {stream}{self.resources()}{entries}"))
        return self

    def bytes(self, catalogue="", trailer=""):
        self.objects[0] = f"<</Type/Catalog/Pages 2 0 R{catalogue}>>".encode()
        tree = f"<</Type/Pages/Count {len(self.pages)}/Kids[{' '.join(self.pages)}]>>"
        self.objects[1] = tree.encode()
        body, table = b"%PDF-1.7\n", f"xref\n0 {len(self.objects) + 1}\n{0:010} 65535 f \n"
        for number, content in enumerate(self.objects, start=1):
            table += f"{len(body):010} 00000 n \n"
            body += b"%d 0 obj\n%b\nendobj\n" % (number, content)
        end = f"trailer<</Size {len(self.objects) + 1}/Root 1 0 R{trailer}>>\n"
        return body + f"{table}{end}startxref\n{len(body)}\n%%EOF\n".encode()


PHOTO_PLACE = (400, 600, 110, 110)


def form(photo, pages=1):
    """A form with a photo on its first page, and text on the others."""
    pdf = Pdf()
    pdf.page(pdf.draw(pdf.picture(photo), PHOTO_PLACE))
    for _ in range(pages - 1):
        pdf.page()
    return pdf.bytes()
