"""The fields that each route takes."""

from dataclasses import dataclass
from typing import Any

from faceproof.types import Kind


@dataclass(frozen=True)
class UploadForm:
    """Files with their descriptions, and text fields with their JSON Schema."""

    required: dict[str, str]
    optional: dict[str, str]
    fields: dict[str, dict[str, Any]]

    @property
    def files(self) -> dict[str, str]:
        return self.required | self.optional


SENSOR_FIELDS: dict[str, dict[str, Any]] = {
    "depth_unit": {"description": "`mm`, `cm`, `m`, `0.1mm`, or the millimetres in one step."},
    "depth_near": {"enum": ["bright", "dark"], "description": "For 8-bit depth: its near end."},
    "intrinsics": {"description": "`fx,fy,cx,cy` in pixels of the picture that has the depth."},
}
CHECK_FORM = UploadForm(
    required={"image": "A picture, a PDF, a passport chip's record or a short clip."},
    optional={
        "depth": "Depth registered to the picture, such as a 16-bit PNG in millimetres.",
        "reference": "A trusted photo or short clip of the document's holder.",
    },
    fields={
        "kind": {
            "enum": list(Kind),
            "description": "Default: `live` with depth, `selfie` for a clip, else `document`.",
        },
        **SENSOR_FIELDS,
    },
)
VERIFY_FORM = UploadForm(
    required={
        "document": "The document's photo: a picture, a PDF or a passport chip's record.",
        "capture": "A picture or short clip of the person who presents it.",
    },
    optional={"depth": "Depth registered to the capture, such as a 16-bit PNG in millimetres."},
    fields={
        "kind": {
            "enum": [Kind.SELFIE, Kind.LIVE],
            "description": "The capture's. Default: `live` with depth, else `selfie`.",
        },
        **SENSOR_FIELDS,
    },
)
