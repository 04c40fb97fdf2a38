"""The fixed words that say why a result is what it is."""

from enum import StrEnum


class Code(StrEnum):
    """Programs may branch on these: a later release adds words but renames none."""

    OK = "ok"
    NOT_APPLICABLE = "not_applicable"

    # With `attack`.
    MORPH = "morph"
    FACE_ON_GARMENT = "face_on_garment"
    PRINT_OR_SCREEN = "print_or_screen"
    PRESENTATION_ATTACK = "presentation_attack"

    # With `inconclusive`: the photo.
    NO_FACE = "no_face"
    FACE_TOO_SMALL = "face_too_small"
    TOO_DARK = "too_dark"
    TOO_BRIGHT = "too_bright"
    LOW_CONTRAST = "low_contrast"
    FACE_CROPPED = "face_cropped"
    HEAD_TURNED = "head_turned"
    TOO_NOISY = "too_noisy"
    PIXELATED = "pixelated"
    PATTERNED = "patterned"
    EYES_COVERED = "eyes_covered"
    MOUTH_COVERED = "mouth_covered"
    FACE_COVERED = "face_covered"
    BLURRED = "blurred"
    NOT_A_PHOTOGRAPH = "not_a_photograph"
    TOO_COMPRESSED = "too_compressed"

    # With `inconclusive`: the capture.
    UNCERTAIN = "uncertain"
    NEEDS_DEPTH = "needs_depth"
    UNUSABLE_DEPTH = "unusable_depth"
    STILL_CLIP = "still_clip"
    PERSON_CHANGED = "person_changed"
    FRAMES_DISAGREE = "frames_disagree"

    # With `inconclusive`: the comparison.
    DIFFERENT_PERSON = "different_person"
    UNUSABLE_REFERENCE = "unusable_reference"
    SAME_PHOTO = "same_photo"
    NOT_COMPARED = "not_compared"

    # With `inconclusive`: the detector.
    NO_THRESHOLD = "no_threshold"
    NOT_JUDGED = "not_judged"
    DETECTOR_FAILED = "detector_failed"

    # With `error`.
    UNREADABLE = "unreadable"
    TOO_LARGE = "too_large"
    FAILED = "failed"

    # With `error`, from the HTTP service only.
    BAD_REQUEST = "bad_request"
    ACCESS_DENIED = "access_denied"
    SLOW_UPLOAD = "slow_upload"
    BUSY = "busy"
