"""The body of `POST /feedback`: the true labels of earlier requests."""

import json
from dataclasses import dataclass, field
from typing import Any

from pipeline.serving.protocol import MAX_ID_CHARACTERS, Refusal, RowId, is_id
from pipeline.text.normalize import normalize
from pipeline.text.tree import LabelTree, join_path

_EXAMPLE = 'Send {"feedback": [{"id": "...", "label": "..."}]}.'
_MAX_LABEL_CHARACTERS = 1000
_MAX_EXAMPLES = 5


@dataclass
class FeedbackBatch:
    """The items that can be stored, and a warning for each kind of fault."""

    ids: list[RowId] = field(default_factory=list)
    labels: list[list[str]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def read_feedback(
    body: bytes, content_type: str, classes: list[str], max_rows: int, tree: LabelTree | None = None
) -> FeedbackBatch:
    """Parse a batch. A faulty item is left out with a warning, and the batch is refused only if all are.

    With a `tree`, a label may be a path: joined, or as a list with a name for each level.
    """
    items = _items(body, content_type)
    if len(items) > max_rows:
        raise Refusal(f"The request has over {max_rows:,} items. Send fewer, or raise --max-rows.", 413)
    batch = FeedbackBatch()
    faulty = []
    for number, item in enumerate(items):
        if isinstance(item, dict) and is_id(item.get("id")) and (labels := _labels(item)):
            batch.ids.append(item["id"])
            batch.labels.append([join_path(labels)] if tree else labels)
        else:
            faulty.append(number)
    needs = f"Each needs an `id` of at most {MAX_ID_CHARACTERS} characters, and a `label`."
    if not batch.ids:
        raise Refusal(f"The request has no item that can be kept. {needs} {_EXAMPLE}")
    if faulty:
        batch.warnings.append(
            f"{len(faulty):,} of the items were left out (first: item {faulty[0]}). {needs}"
        )
    known = {*classes, *(tree.aliases if tree else ())}
    if unknown := sorted({label for labels in batch.labels for label in labels} - known):
        batch.warnings.append(
            f"The model has no class {', '.join(map(repr, unknown[:_MAX_EXAMPLES]))}. "
            "That feedback is kept, and the next `prepare` lists it."
        )
    return batch


def _items(body: bytes, content_type: str) -> list[Any]:
    if content_type != "application/json":
        raise Refusal("The Content-Type must be application/json.", 415)
    try:
        request = json.loads(body.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise Refusal(f"The body is not valid UTF-8 JSON ({str(error)[:200]}). {_EXAMPLE}") from None
    if not isinstance(request, dict) or not isinstance(request.get("feedback"), list):
        raise Refusal(f"The body must be an object with the list `feedback`. {_EXAMPLE}")
    return request["feedback"]


def _labels(item: dict[str, Any]) -> list[str]:
    """The item's `labels` or `label`, which may be a list too. Empty if any is no name."""
    given = item.get("labels") or item.get("label")
    labels = given if isinstance(given, list) else [given]
    if not all(type(label) in (str, int) for label in labels):
        return []
    names = [" ".join(normalize(str(label)).split()) for label in labels]
    return names if all(0 < len(name) <= _MAX_LABEL_CHARACTERS for name in names) else []
