"""An article's body where a page holds it only as data: in JSON-LD, or in a framework's state.

A page's data also holds other articles, comments and legal notices. So a text counts only if it lies beside
the headline, or is the page's one `articleBody`.
"""

import html
import re
from typing import Any

from lxml.html import HtmlElement

from pipeline.crawl.markup import as_html, letters, schema_items
from pipeline.crawl.scripts import json_objects, string_literals

_TITLE_KEY = re.compile(r"(?<!sub)(?<!sub_)(title|headline|subject)s?$", re.I)
_BODY_KEY = re.compile(r"body|content|text|html|paragraph|block|rendered|^value$", re.I)
_ASIDE_KEY = re.compile(
    r"comment|repl(y|ies)|relat|recommend|summary|excerpt|caption|image|photo|author|writer|copyright|sub_?t",
    re.I,
)
_PLACEHOLDER = re.compile(r"(?:\$\$|\{\{|\[\[|%%|##)[A-Z][A-Z\d_]*(?:\$\$|\}\}|\]\]|%%|##)")  # of an advert
_DEEPEST = 8


def embedded_body(tree: HtmlElement, headlines: list[str]) -> str:
    """The HTML of the body that the page's scripts hold for one of `headlines`; empty if there is none."""
    scripts = [script.text for script in tree.iter("script") if script.text]
    wanted = {letters(headline) for headline in headlines}
    bodies = [_body_in(item) for item in json_objects(scripts) if wanted & _titles(item)]
    declared = [item["articleBody"] for item in schema_items(tree) if item.get("articleBody")]
    if len(declared) == 1:
        bodies.append(_as_body(declared[0]))
    if not any(bodies):
        bodies = [_lone_markup(script, wanted) for script in scripts]
    return _PLACEHOLDER.sub(" ", max(bodies, key=len, default=""))


def _titles(item: dict[str, Any]) -> set[str]:
    """The letters of each title that the object gives itself, as `title: …` or as `title: {basic: …}`."""
    values: list[Any] = []
    for key, value in item.items():
        if _TITLE_KEY.search(key):
            values += value.values() if isinstance(value, dict) else [value]
    return {letters(html.unescape(value)) for value in values if isinstance(value, str)} - {""}


def _body_in(item: dict[str, Any], depth: int = 0) -> str:
    """The longest text under a key that names a body, here or in the objects within."""
    bodies = [
        _as_body(value, depth + 1)
        for key, value in item.items()
        if (_BODY_KEY.search(key) or isinstance(value, dict)) and not _ASIDE_KEY.search(key)
    ]
    return max(bodies, key=len, default="")


def _as_body(value: Any, depth: int = 0) -> str:
    """The HTML of a text, or of a list of blocks. A block with a title of its own is another article."""
    if isinstance(value, str):
        return "" if value.startswith(("{", '["', "[{")) else as_html(value)
    if depth > _DEEPEST:
        return ""
    if isinstance(value, list):
        blocks = (_as_body(block, depth + 1) for block in value)
        return "".join(f"<div>{block}</div>" for block in blocks if block)
    if isinstance(value, dict) and not _titles(value) and not _ASIDE_KEY.search(str(value.get("type"))):
        return _body_in(value, depth)
    return ""


def _lone_markup(script: str, headlines: set[str]) -> str:
    """Where the state is code or a flat table: the script's one string of paragraphs, if it has the headline."""
    if not re.search(r"(<|\\u003c|\\x3c)(p|br)\b", script, re.I):
        return ""
    strings = set(string_literals(script))
    marked_up = [string for string in strings if len(re.findall(r"<(?:p|br)\b", string, re.I)) >= 2]
    if len(marked_up) == 1 and headlines & set(map(letters, strings)):
        return marked_up[0]
    return ""
