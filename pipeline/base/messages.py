"""Sentences that one stage writes and the report shows, in English or in Korean.

A message is an English string that remembers its id and its values. Logs, tags and JSON fields hold the
English. The report finds the Korean by the id, in `pipeline/report/korean/`.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

JOINED = "joined"
"""The id of a message that consists of several others."""


class Message(str):
    """An English sentence, or part of one. String operations give a plain `str`, so use `join_messages`."""

    id: str
    values: dict[str, Any]


def message(message_id: str, english: str, /, **values: Any) -> Message:
    """Make a message.

    Args:
        message_id: The key of its Korean. The English may be reworded freely, but other values need a new id.
        english: A pattern for `str.format`, with named fields.
        values: Numbers, strings, or other messages.
    """
    plain = {name: value.item() if hasattr(value, "item") else value for name, value in values.items()}
    return _build(english.format(**plain), message_id, plain)


def join_messages(parts: Iterable[str], separator: str = " ") -> Message:
    """Join messages and plain strings as `str.join` does, keeping each message's id."""
    parts = list(parts)
    return _build(separator.join(parts), JOINED, {"parts": parts, "separator": separator})


def list_some(items: Sequence[str], limit: int) -> Message:
    """List the first `limit` items with commas, and count the rest: "a, b and 3 more"."""
    listed = join_messages(items[:limit], ", ")
    if len(items) <= limit:
        return listed
    return message("and_more", "{listed} and {more:,} more", listed=listed, more=len(items) - limit)


def message_ids(text: str) -> set[str]:
    """The ids of a message and of those within it. A plain string has none."""
    return {found.id for found in _find_messages(text)}


def with_messages(record: dict[str, Any]) -> dict[str, Any]:
    """Prepare a record for JSON: add the key `messages`, with the id and values of each message in it."""
    table = {str(found): {"id": found.id, "values": found.values} for found in _find_messages(record)}
    return {**record, "messages": table}


def restore_messages(record: dict[str, Any]) -> dict[str, Any]:
    """Undo `with_messages`. A record that was stored without them keeps its plain English strings."""
    table = record.get("messages", {})

    def restore(value: Any, within: tuple[str, ...] = ()) -> Any:
        if isinstance(value, dict):
            return {key: restore(item, within) for key, item in value.items()}
        if isinstance(value, list):
            return [restore(item, within) for item in value]
        if isinstance(value, str) and value in table and value not in within:
            return _build(value, table[value]["id"], restore(table[value]["values"], (*within, value)))
        return value

    return {key: restore(value) for key, value in record.items() if key != "messages"}


def add_to_table(table: str, *sentences: str) -> str:
    """Add messages to a `messages` table that is kept as JSON text, as in a tag of MLflow's."""
    added = with_messages({"sentences": sentences})["messages"]
    return json.dumps(json.loads(table) | added, ensure_ascii=False)


def _build(english: str, message_id: str, values: dict[str, Any]) -> Message:
    built = Message(english)
    built.id = message_id
    built.values = values
    return built


def _find_messages(value: Any) -> Iterator[Message]:
    """Yield every message in nested dicts and lists, and in other messages. Joined plain strings need no entry."""
    if isinstance(value, Message):
        if value.id != JOINED or any(isinstance(part, Message) for part in value.values["parts"]):
            yield value
        yield from _find_messages(value.values)
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _find_messages(item)
