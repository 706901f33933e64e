"""Changing a user's YAML file, with its comments, quotes and line ends kept."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, CommentedMap

from pipeline.base.files import atomic_file


def read_yaml(path: Path) -> Any:
    """Read a YAML file as plain dicts and lists."""
    return YAML(typ="safe").load(path.read_text(encoding="utf-8"))


@contextmanager
def edited_yaml(path: Path) -> Iterator[Any]:
    """Yield a YAML file's contents to change. They are written back if the block ends well."""
    yaml = YAML()
    yaml.preserve_quotes = True
    yaml.width = 10_000
    yaml.indent(mapping=2, sequence=4, offset=2)
    text = path.read_bytes().decode("utf-8-sig")
    document = yaml.load(text.replace("\r\n", "\n"))
    yield document
    written = io.StringIO()
    yaml.dump(document, written)
    with atomic_file(path) as draft:
        draft.write_text(written.getvalue(), encoding="utf-8", newline="\r\n" if "\r\n" in text else "\n")


def set_keys(path: Path, section: str, name: str, values: dict[str, Any], removed: list[str]) -> None:
    """Change one entry of params.yaml and no other, even where YAML's anchors make others share its keys."""
    wanted = read_yaml(path)[section][name]
    with edited_yaml(path) as params:
        entry = params[section][name]
        if entry.anchor.value or entry.merge:
            entry = params[section][name] = CommentedMap(wanted)
            entry.fa.set_flow_style()
        for key in removed:
            entry.pop(key, None)
        entry.update(values)
