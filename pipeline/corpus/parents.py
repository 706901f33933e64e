"""The setting `parents`: a tree of classes, written as `{parent: [child, ...]}`."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from pipeline.corpus.values import as_name, as_text
from pipeline.text.tree import LabelPath, ancestors, join_path, split_path

USAGE = "write {PARENT: [CHILD, CHILD]}. A child may be a parent too."


def declared_paths(parents: Any) -> dict[str, LabelPath]:
    """The path of every name in `parents`. A name that is both a leaf and a parent gets the leaf's.

    A deeper level is a nested mapping, or a child that is also a key of its own. A leaf whose name is not its
    own alone is written as its joined path.

    Raises:
        ValueError: If it is no tree, or a leaf has two parents.
    """
    if not isinstance(parents, dict):
        raise ValueError(USAGE)
    children = _by_name(parents)
    below_another = {name for parent, group in children.items() for name in _names(group) if name != parent}

    def walk(path: LabelPath, group: Any) -> Iterator[LabelPath]:
        for name, nested in _members(group):
            # A parent may have a child of its own name, which is a leaf.
            below = children.get(name) if nested is None and name != path[-1] else nested
            if below is None:
                yield (*path, name)
            elif nested is None and name in path:
                raise ValueError(f"'{name}' is below itself.")
            else:
                yield from walk((*path, name), below)

    walked = {parent: list(walk((parent,), group)) for parent, group in children.items()}
    leaves = [path for parent, paths in walked.items() if parent not in below_another for path in paths]
    paths: dict[str, LabelPath] = {}
    for leaf in leaves:
        first = paths.setdefault(leaf[-1], leaf)
        if first != leaf:
            raise ValueError(
                f"'{leaf[-1]}' is under both '{join_path(first[:-1])}' and '{join_path(leaf[:-1])}', and one "
                "label column can't tell which is meant. Give it one parent, or use `levels`, or write it as "
                f"'{join_path(leaf)}' here and in the data."
            )
    for name, leaf in paths.items():
        if split_path(name)[:-1] == leaf[:-1]:
            paths[name] = split_path(name)
    return {**{path[-1]: path for path in sorted(ancestors(leaves))}, **paths}


def parents_of(paths: Iterable[LabelPath]) -> dict[str, list[Any]]:
    """The setting that declares these paths. It is empty if none has a parent."""
    nodes = dict.fromkeys(path[:length] for path in paths for length in range(1, len(path) + 1))
    parents = ancestors(nodes)
    uses = Counter(path[-1] for path in nodes)

    def children(parent: LabelPath) -> list[Any]:
        return [member(path) for path in nodes if path[:-1] == parent]

    def member(path: LabelPath) -> Any:
        if path in parents:
            return {path[-1]: children(path)}
        return path[-1] if uses[path[-1]] == 1 else join_path(path)

    return {path[0]: children(path) for path in nodes if len(path) == 1 and path in parents}


def _by_name(mapping: dict[Any, Any]) -> dict[str, Any]:
    if len({isinstance(name, str) for name in mapping}) > 1:
        raise ValueError("DVC needs the parents to be all text or all numbers. Write numbers in quotes.")
    if any(group in (None, [], {}) for group in mapping.values()):
        raise ValueError(f"a parent has no children; {USAGE}")
    return {_name(name): group for name, group in mapping.items()}


def _members(group: Any) -> Iterator[tuple[str, Any]]:
    """Each child's name, with its own children if they are nested under it."""
    for member in group if isinstance(group, list) else [group]:
        if isinstance(member, dict):
            yield from _by_name(member).items()
        else:
            yield _name(member), None


def _names(group: Any) -> Iterator[str]:
    """The names at any depth that have no children nested under them."""
    for name, nested in _members(group):
        yield from [name] if nested is None else _names(nested)


def _name(given: Any) -> str:
    name = "" if isinstance(given, list) else as_name(as_text(given))
    if not name:
        raise ValueError(USAGE)
    return name
