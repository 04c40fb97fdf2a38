"""The description of the POST routes. FastAPI does not parse their forms: it would spool them."""

from typing import Any

from faceproof.service.forms import CHECK_FORM, VERIFY_FORM, UploadForm
from faceproof.service.uploads import MULTIPART
from faceproof.types import RESULT_SCHEMA, Code, Family, Kind, Mode, Verdict

Schema = dict[str, Any]


def _object(**properties: Schema) -> Schema:
    return {"type": "object", "required": list(properties), "properties": properties}


def _optional(schema: Schema) -> Schema:
    return schema | {"type": [schema["type"], "null"]}


def _array(items: Schema) -> Schema:
    return {"type": "array", "items": items}


def _by_name(values: Schema) -> Schema:
    return {"type": "object", "additionalProperties": values}


def _one_of(words: Any) -> Schema:
    return {"type": "string", "enum": list(words)}


TEXT, NUMBER, BOOLEAN = ({"type": name} for name in ("string", "number", "boolean"))
OUTCOME = {"verdict": _one_of(Verdict), "code": _one_of(Code), "reason": TEXT}
SCHEMA_VERSION = {"type": "integer", "const": RESULT_SCHEMA}
PROVENANCE = {
    "sha256": _optional(TEXT),
    "version": TEXT,
    "models": _by_name(TEXT) | {"description": "Each detector's model hash."},
    "profile": _optional(TEXT),
}
CHECK = _object(
    **OUTCOME,
    **dict.fromkeys(("score", "threshold", "clear_below"), _optional(NUMBER)),
    **dict.fromkeys(("detector", "model"), _optional(TEXT)),
)
MATCH = _object(
    **OUTCOME,
    same_person=_optional(BOOLEAN),
    **dict.fromkeys(("distance", "threshold"), _optional(NUMBER)),
)
FINDING = _object(
    detector=TEXT,
    family=_one_of(Family),
    model=TEXT,
    mode=_one_of(Mode),
    score=_optional(NUMBER),
    status=TEXT,
    limitation=_optional(TEXT),
    measures=_by_name({}),
    supporting=_array({"type": "object"}) | {"description": "Its findings in other modes."},
)
FACE = _object(
    box=_array({"type": "integer"}) | {"description": "Left, top, right, bottom."},
    confidence=NUMBER,
    eye_distance=NUMBER,
    verdict=OUTCOME["verdict"],
    code=OUTCOME["code"],
    quality=_by_name(_object(value=NUMBER, passed=BOOLEAN)),
    findings=_array(FINDING),
)
ASSESSMENT = _object(
    schema=SCHEMA_VERSION,
    path={"type": "null"},
    kind=_one_of(Kind),
    **OUTCOME,
    checks=_object(**dict.fromkeys(map(str, Family), CHECK)),
    match=_optional(MATCH),
    faces=_array(FACE),
    **PROVENANCE,
)
VERIFICATION = _object(
    schema=SCHEMA_VERSION,
    **OUTCOME,
    document=ASSESSMENT,
    capture=ASSESSMENT,
    match=MATCH,
    version=TEXT,
)
ERROR = _object(
    schema=SCHEMA_VERSION, **OUTCOME | {"verdict": _one_of([Verdict.ERROR])}, version=TEXT
)
REQUEST_ID = {
    "schema": TEXT,
    "description": "Returned in the reply. One that is missing or not a plain token is replaced.",
}


def _response(description: str, schema: Schema) -> Schema:
    return {
        "description": description,
        "headers": {"X-Request-ID": REQUEST_ID},
        "content": {"application/json": {"schema": schema}},
    }


def _operation(form: UploadForm, result: Schema) -> Schema:
    files = {
        name: TEXT | {"format": "binary", "description": text} for name, text in form.files.items()
    }
    # Without a blank example, Swagger UI fills in a field and sends it.
    fields = {name: TEXT | {"example": "", **details} for name, details in form.fields.items()}
    body = _object(**files, **fields) | {
        "required": list(form.required),
        "additionalProperties": False,
    }
    return {
        "parameters": [{"name": "X-Request-ID", "in": "header", **REQUEST_ID}],
        "requestBody": {"required": True, "content": {MULTIPART: {"schema": body}}},
        "responses": {
            "200": _response("The verdict: `clear`, `attack` or `inconclusive`.", result),
            "4XX": _response("The request or a file in it cannot be used; see `reason`.", ERROR),
            "503": _response("Overloaded or restarting; try again after `Retry-After`.", ERROR),
        },
    }


CHECK_OPERATION = _operation(CHECK_FORM, ASSESSMENT)
VERIFY_OPERATION = _operation(VERIFY_FORM, VERIFICATION)
