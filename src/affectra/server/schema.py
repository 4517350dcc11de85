"""What a request holds, and the same for OpenAPI."""

from typing import Any, Literal

import msgspec


class Asked(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A JSON body, or the fields of a form beside its files. The query can hold the options too."""

    texts: list[str] = []
    model: str | None = None
    timeline: bool = False
    min_confidence: float = 0.0
    column: str | None = None
    """The column of an uploaded table that holds its texts."""
    rate: float | None = None
    unit: str | None = None
    format: Literal["json", "csv", "xlsx"] = "json"


def described(answer: str) -> dict[str, Any]:
    """For a route that reads its own body, and gives a list of rows under the key `answer`."""
    fields = msgspec.json.schema(Asked)["$defs"]["Asked"]
    files = {"type": "array", "items": {"type": "string", "format": "binary"}}
    form = {"type": "object", "properties": fields["properties"] | {"files": files}}
    bodies = {"application/json": {"schema": fields}, "multipart/form-data": {"schema": form}}
    rows = {
        "type": "object",
        "properties": {answer: {"type": "array", "items": {"type": "object"}}},
    }
    refusals = {
        "400": "A body that can't be read",
        "404": "No such model",
        "413": "Over a limit",
        "415": "A kind of file that isn't taken",
        "422": "Input that can't serve",
        "429": "Busy",
    }
    responses = {
        status: {"description": f"{why}. `detail` names the cause."}
        for status, why in refusals.items()
    }
    return {
        "requestBody": {"required": True, "content": bodies},
        "responses": {"200": {"content": {"application/json": {"schema": rows}}}, **responses},
    }
