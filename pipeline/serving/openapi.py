"""The OpenAPI description of the server, for the model that it holds."""

from typing import Any, get_args

from pipeline.runtime.prediction import ReviewReason, required_fields
from pipeline.serving.served import Served

VERSION_HEADER = "X-Model-Version"
ERROR_CODES = {
    400: "BAD_REQUEST",
    401: "UNAUTHENTICATED",
    404: "ENDPOINT_NOT_FOUND",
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
_ID = {"type": ["string", "number"]}
_TOP = {"type": "integer", "minimum": 1, "description": "Give the scores of only this many classes."}

Schema = dict[str, Any]


def describe(name: str, served: Served, has_key: bool, has_log: bool) -> Schema:
    error = _object({"error_code": _STRING, "message": _STRING}, ["error_code", "message"])
    answers = _object(
        {
            "predictions": _array(_prediction(served, has_log)),
            "model": _object({"name": _STRING, "version": _STRING}, ["name", "version"]),
            "warnings": _array(_STRING),
        },
        ["predictions", "model"],
    )
    invocations = {
        "operationId": "predict",
        "summary": "An answer for each text, in order.",
        "parameters": [{"name": "top", "in": "query", "schema": _TOP}],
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
    posts = {"/invocations": {"post": invocations}}
    if has_log and served.model.model.target == "label":
        posts["/feedback"] = {"post": _feedback(error)}
    ready = {"get": {"security": [], "responses": {"200": {"description": "The model is loaded and warm."}}}}
    schemes = {
        "bearer": {"type": "http", "scheme": "bearer"},
        "header": {"type": "apiKey", "in": "header", "name": "X-API-Key"},
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": name, "version": served.version},
        "paths": {
            **posts,
            "/ping": ready,
            "/health": ready,
            "/metrics": {"get": {"responses": {"200": {"description": "Prometheus's text format."}}}},
        },
        "components": {"securitySchemes": schemes},
        "security": [{scheme: []} for scheme in schemes] if has_key else [],
    }


def _feedback(error: Schema) -> Schema:
    item = _object({"id": _ID, "label": {"anyOf": [_STRING, _array(_STRING)]}}, ["id", "label"])
    body = _object({"feedback": _array(item)}, ["feedback"])
    kept = _object({"accepted": {"type": "integer"}, "warnings": _array(_STRING)}, ["accepted"])
    meanings = _MEANINGS | {415: "The body is not JSON.", 503: "The log can't be written. Try again."}
    return {
        "operationId": "feedback",
        "summary": "The true labels of earlier requests.",
        "requestBody": {"required": True, "content": {"application/json": {"schema": body}}},
        "responses": {
            "200": _response("The labels are in the log.", kept),
            **{str(status): _response(meaning, error) for status, meaning in meanings.items()},
        },
    }


def _request(columns: list[str]) -> Schema:
    cells: dict[str, Schema] = {**{name: {"type": ["string", "null"]} for name in columns}, "text": _STRING}
    row = {**_object({**cells, "id": _ID}, []), "anyOf": [{"required": [name]} for name in cells]}
    rows = _array({"anyOf": [_STRING, row]})
    by_column = _object({name: _array(cell) for name, cell in cells.items()}, [])
    forms = {
        "dataframe_records": _array(row),
        "dataframe_split": _object({"columns": _array(_STRING), "data": _array(_array({}))}, ["data"]),
        "instances": rows,
        "inputs": {"anyOf": [rows, by_column]},
    }
    params = _object({"top": _TOP}, [])
    return {"oneOf": [_object({key: form, "params": params}, [key]) for key, form in forms.items()]}


def _prediction(served: Served, has_log: bool) -> Schema:
    predictor = served.model.model
    always = ["id"] if has_log else []
    if predictor.target == "title":
        texts = _array(_STRING)
        fields = {"id": _ID, "title": _STRING, "confidence": _SHARE, "needs_review": _BOOLEAN}
        return _object(fields | {"alternatives": texts, "unsupported": texts}, [*always, "title"])
    label = {**_STRING, "enum": predictor.labels}
    known = {
        "label": label,
        "labels": _array(label),
        "confidence": _SHARE,
        "scores": {"type": "object", "additionalProperties": _SHARE},
        "needs_review": _BOOLEAN,
        "path": _array(_STRING),
        "sure_path": _array(_STRING),
    }
    has_tree = served.model.levels is not None
    given = required_fields("label", predictor.decisions.multilabel, has_tree)
    optional: dict[str, Schema] = {"id": _ID}
    if served.model.precision is not None:
        given += ["needs_review", "sure_path"] if has_tree else ["needs_review"]
        optional["review_reason"] = {**_STRING, "enum": list(get_args(ReviewReason))}
    return _object(optional | {name: known[name] for name in given}, [*always, *given])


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
