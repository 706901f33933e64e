"""The data in a page's scripts, read without running them: JSON, and JavaScript's string literals."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

_STRING = r""""[^"\\\n]*+(?:\\.[^"\\\n]*+)*+"|'[^'\\\n]*+(?:\\.[^'\\\n]*+)*+'"""
_NOT_JSON_ESCAPE = re.compile(r'\\x([0-9a-fA-F]{2})|\\(.)|"')
_OBJECT_START = re.compile(r'\{\s*"')
_UNDEFINED = re.compile(r"(?<=[:,\[])undefined(?=[,}\]])")
_MAX_FALSE_STARTS = 200  # each costs a pass over the script

# React streams a page's data as rows `id:JSON`, with long texts in rows `id:T<length in bytes>,text`.
_STREAM_CHUNK = re.compile(rf"\.push\(\[1, ?({_STRING})\]\)")
_TEXT_ROW = re.compile(rb"([0-9a-f]{1,6}):T([0-9a-f]{1,8}),")
_ANY_ROW = re.compile(rb'[0-9a-f]{1,6}:(?:T[0-9a-f]{1,8},|[A-Z]{0,2}[\[{"])|\Z')


def json_objects(scripts: list[str]) -> Iterator[dict[str, Any]]:
    """Every JSON object at any depth: written out, handed to `JSON.parse`, or streamed by React."""
    stream = "".join(_unquote(chunk) for script in scripts for chunk in _STREAM_CHUNK.findall(script))
    sources = [_with_texts_in_place(stream)]
    for script in scripts:
        if not _STREAM_CHUNK.search(script):
            sources.append(script)
            sources += map(_unquote, re.findall(rf"JSON\.parse\(\s*({_STRING})", script))
    for source in sources:
        yield from _objects_in(source)


def string_literals(script: str) -> list[str]:
    """The values of the script's quoted strings."""
    return [_unquote(literal) for literal in re.findall(_STRING, script)]


def _unquote(literal: str) -> str:
    """The value of a JavaScript string literal; empty if it is malformed."""

    def as_json(escape: re.Match[str]) -> str:
        if escape[1]:
            return rf"\u00{escape[1]}"
        if escape[2]:
            return escape[0] if escape[2] in '"\\/bfnrtu' else escape[2]
        return r"\""

    try:
        return json.loads(f'"{_NOT_JSON_ESCAPE.sub(as_json, literal[1:-1])}"', strict=False)
    except ValueError:
        return ""


def _objects_in(source: str) -> list[dict[str, Any]]:
    objects: list[dict[str, Any]] = []

    def collect(found: dict[str, Any]) -> dict[str, Any]:
        objects.append(found)
        return found

    decoder = json.JSONDecoder(object_hook=collect, strict=False)
    source = _UNDEFINED.sub("null", source)
    position = false_starts = 0
    while false_starts < _MAX_FALSE_STARTS and (start := _OBJECT_START.search(source, position)):
        position = start.end()
        with suppress(ValueError, RecursionError):
            _, position = decoder.raw_decode(source, start.start())
            continue
        false_starts += 1
    return objects


def _with_texts_in_place(stream: str) -> str:
    """React's rows of JSON, with each reference `"$id"` to a text row replaced by that text."""
    data = stream.encode("utf-8", "replace")
    texts: dict[bytes, bytes] = {}
    rows: list[bytes] = []
    position = 0
    while header := _TEXT_ROW.search(data, position):
        rows.append(data[position : header.start()])
        position = _end_of_text(data, header.end(), int(header[2], 16))
        texts[header[1]] = json.dumps(data[header.end() : position].decode("utf-8", "ignore")).encode()
    rows.append(data[position:])
    # A text is put in once, so that many references to it cannot multiply the page's size.
    joined = re.sub(rb'"\$([0-9a-f]+)"', lambda found: texts.pop(found[1], found[0]), b"\n".join(rows))
    return joined.decode("utf-8", "ignore")


def _end_of_text(data: bytes, start: int, length: int) -> int:
    """The start of the row nearest to the stated end, which is off if the page was normalized or edited."""
    stated = start + length
    if _ANY_ROW.match(data, stated):
        return min(stated, len(data))
    before = start
    for row in _ANY_ROW.finditer(data, start):
        if row.start() > stated:
            return before if before > start and stated - before < row.start() - stated else row.start()
        before = row.start()
    return len(data)
