"""The OpenAPI description of the server, for the model that it holds."""

from typing import Any

from pipeline.runtime.prediction import required_fields
from pipeline.serving.served import Served

VERSION_HEADER = "X-Model-Version"
ERROR_CODES = {
    400: "BAD_REQUEST",
    401: "UNAUTHENTICATED",
    408: "DEADLINE_EXCEEDED",
    413: "BAD_REQUEST",
    415: "BAD_REQUEST",
    500: "INTERNAL_ERROR",
    503: "TEMPORARILY_UNAVAILABLE",
}
"""MLflow's name for each status."""
_MEANINGS = {
    400: "The body is empty or malformed.",
    401: "The API key is missing or wrong.",
    408: "The body did not arrive in time.",
    413: "The request is too large.",
    415: "The body is neither JSON nor CSV.",
    500: "The model failed.",
    503: "The server is full, or is stopping. Try again.",
}
_STRING, _BOOLEAN = {"type": "string"}, {"type": "boolean"}
_SHARE = {"type": "number", "minimum": 0, "maximum": 1}

Schema = dict[str, Any]


def describe(name: str, served: Served, has_key: bool) -> Schema:
    error = _object({"error_code": _STRING, "message": _STRING}, ["error_code", "message"])
    answers = _object(
        {
            "predictions": _array(_prediction(served)),
            "model": _object({"name": _STRING, "version": _STRING}, ["name", "version"]),
            "warnings": _array(_STRING),
        },
        ["predictions", "model"],
    )
    invocations = {
        "operationId": "predict",
        "summary": "An answer for each text, in order.",
        "requestBody": {
            "required": True,
            "content": {
                "application/json": {
                    "schema": _request(served.columns),
                    "example": {"dataframe_records": [{"text": "..."}]},
                },
                "text/csv": {"schema": _STRING},
            },
        },
        "responses": {
            "200": _response("The answers.", answers),
            **{str(status): _response(meaning, error) for status, meaning in _MEANINGS.items()},
        },
    }
    ready = {"get": {"security": [], "responses": {"200": {"description": "The model is loaded and warm."}}}}
    schemes = {
        "bearer": {"type": "http", "scheme": "bearer"},
        "header": {"type": "apiKey", "in": "header", "name": "X-API-Key"},
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": name, "version": served.version},
        "paths": {
            "/invocations": {"post": invocations},
            "/ping": ready,
            "/health": ready,
            "/metrics": {"get": {"responses": {"200": {"description": "Prometheus's text format."}}}},
        },
        "components": {"securitySchemes": schemes},
        "security": [{scheme: []} for scheme in schemes] if has_key else [],
    }


def _request(columns: list[str]) -> Schema:
    cells: dict[str, Schema] = {**{name: {"type": ["string", "null"]} for name in columns}, "text": _STRING}
    row = {**_object(cells, []), "anyOf": [{"required": [name]} for name in cells]}
    rows = _array({"anyOf": [_STRING, row]})
    by_column = _object({name: _array(cell) for name, cell in cells.items()}, [])
    forms = {
        "dataframe_records": _array(row),
        "dataframe_split": _object({"columns": _array(_STRING), "data": _array(_array({}))}, ["data"]),
        "instances": rows,
        "inputs": {"anyOf": [rows, by_column]},
    }
    return {"oneOf": [_object({key: form}, [key]) for key, form in forms.items()]}


def _prediction(served: Served) -> Schema:
    predictor = served.model.model
    if predictor.target == "title":
        texts = _array(_STRING)
        return _object({"title": _STRING, "alternatives": texts, "unsupported": texts}, ["title"])
    label = {**_STRING, "enum": predictor.labels}
    known = {
        "label": label,
        "labels": _array(label),
        "confidence": _SHARE,
        "scores": {"type": "object", "additionalProperties": _SHARE},
        "needs_review": _BOOLEAN,
    }
    given = required_fields("label", predictor.decisions.multilabel)
    if served.model.precision is not None:
        given.append("needs_review")
    return _object({name: known[name] for name in given}, given)


def _object(properties: dict[str, Any], required: list[str]) -> Schema:
    return {"type": "object", "properties": properties, "required": required}


def _array(items: Schema) -> Schema:
    return {"type": "array", "items": items}


def _response(description: str, schema: Schema) -> Schema:
    return {
        "description": description,
        "headers": {VERSION_HEADER: {"schema": _STRING}},
        "content": {"application/json": {"schema": schema}},
    }
