"""Arrange a data set's labels as a tree, from its `levels` or its `parents`."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pipeline.base.messages import list_some, message
from pipeline.corpus.corrections import Correction, renamed_label
from pipeline.corpus.index import ABSENT, DocumentIndex
from pipeline.corpus.parents import declared_paths
from pipeline.corpus.settings import DatasetSettings, as_list
from pipeline.text.tree import LabelPath, LabelTree, ancestors, join_path, split_path

MAX_LISTED = 10


@dataclass(frozen=True)
class Arrangement:
    """What `arrange_labels` found."""

    tree: LabelTree
    parent_only: dict[int, str]
    """The joined path of each row that is labelled down to a parent only, by its position in the index."""
    warnings: list[str]


def arrange_labels(
    index: DocumentIndex, settings: DatasetSettings, corrections: Sequence[Correction] = ()
) -> Arrangement:
    """Build the tree, and give each row of the index its leaf's label.

    A row that is labelled down to a parent only becomes unlabelled: its leaf is unknown.

    Args:
        index: Its labels are joined paths if the data set has `levels`, and names if it has `parents`.
        settings: The data set's.
        corrections: Their labels may add leaves, as those of `classes` may.
    """
    cells = list(index.labels)
    finder = _LevelPaths(settings, cells) if settings.levels else _ParentPaths(settings, cells)
    source_paths = {cell: finder.source_path(cell) for cell in cells}
    nodes = {*finder.declared, *filter(None, source_paths.values())}
    chosen = {*settings.listed_classes, *(each.label for each in corrections if each.label)}
    named_paths = _named_paths(chosen | {each.was for each in corrections if each.was}, nodes, finder)
    nodes.update(filter(None, map(named_paths.get, chosen)))

    tree = LabelTree.of(nodes, [name for name in as_list(settings.levels) if not name.isdecimal()])
    label_of = {path: label for label, path in tree.paths.items()}
    renamed = {cell: label_of[path] for cell, path in source_paths.items() if path in label_of}
    named = {name: label_of.get(path or ()) for name, path in named_paths.items()}
    tree = replace(tree, aliases={**renamed, **tree.aliases, **named})

    stops = {index.labels[cell]: path for cell, path in source_paths.items() if path and path not in label_of}
    codes = index.rows["label"]
    rows = np.flatnonzero(np.isin(codes, list(stops))).tolist()
    parent_only = {row: join_path(stops[codes[row]]) for row in rows}
    _relabel(index, [label_of.get(source_paths[cell] or ()) for cell in cells])
    return Arrangement(tree, parent_only, list(finder.warnings(chosen | set(settings.classes))))


class _LevelPaths:
    """Paths from columns of levels, under `rename`, which may name a parent, a leaf or a joined path."""

    def __init__(self, settings: DatasetSettings, cells: list[str]) -> None:
        self.declared: list[LabelPath] = []
        self._rename = settings.rename
        self._paths = [split_path(cell) for cell in cells]
        self._leaves = LabelTree.of(self._paths).paths

    def source_path(self, cell: str) -> LabelPath | None:
        """None if `rename` drops it."""
        path = split_path(cell)
        moved = self._under_renamed_parents(path)
        keys = [key for key in (cell, moved and join_path(moved), path[-1]) if key in self._rename]
        if not keys or not moved:
            return moved
        new_name = self._rename[keys[0] or ""]
        if new_name is None:
            return None
        is_leaf = path in self._leaves.values()
        if is_leaf and new_name in self._leaves and new_name not in self._rename:  # a merge, from any parent
            return self._under_renamed_parents(self._leaves[new_name])
        new_path = split_path(new_name)
        return new_path if len(new_path) > 1 else (*moved[:-1], new_name)

    def _under_renamed_parents(self, path: LabelPath) -> LabelPath | None:
        parents = [self._renamed_parent(name) for name in path[:-1]]
        return None if None in parents else (*filter(None, parents), path[-1])

    def _renamed_parent(self, name: str) -> str | None:
        """A rename to a path below the parent itself is meant for the rows that stop there, not for its leaves."""
        new_name = self._rename.get(name, name)
        return name if new_name and name in split_path(new_name)[:-1] else new_name

    def warnings(self, chosen: set[str]) -> Iterator[str]:
        paths = [*self._paths, *map(split_path, chosen)]
        moved = filter(None, map(self._under_renamed_parents, paths))
        known = {name for path in [*paths, *moved] for name in (*path, join_path(path))}
        if unused := [name for name in self._rename if name not in known]:
            yield _unused_warning("rename", unused)


class _ParentPaths:
    """Paths from the setting `parents`. A label that it doesn't name is a leaf at the top level."""

    def __init__(self, settings: DatasetSettings, cells: list[str]) -> None:
        self._by_name = declared_paths(settings.parents)
        self._rename = settings.rename
        self._cells = set(cells)
        self.declared = list(self._by_name.values())

    def source_path(self, cell: str) -> LabelPath | None:
        """The reader has applied `rename` to the source's labels, but not to those that people chose."""
        name = cell if cell in self._cells else renamed_label(cell, self._rename)
        if name is None or name in self._by_name:
            return self._by_name.get(name or "")
        path = split_path(name)
        return path if path[:-1] in self.declared or name not in self._cells else (name,)

    def warnings(self, chosen: set[str]) -> Iterator[str]:
        leaves = LabelTree.of(self.declared).paths
        used = {*self._cells, *(renamed_label(name, self._rename) for name in chosen)}
        if self._cells and (unused := [name for name in leaves if name not in used]):
            yield _unused_warning("parents", unused)


def _named_paths(
    names: Iterable[str], nodes: set[LabelPath], finder: _LevelPaths | _ParentPaths
) -> dict[str, LabelPath | None]:
    """The path of each class that people named: by its label, by its joined path, or as a new one."""
    tree = LabelTree.of(nodes)
    leaves = set(tree.paths.values())
    known = {**tree.paths, **{join_path(path): path for path in leaves}}
    paths: dict[str, LabelPath | None] = {}
    for name in names:
        path = known.get(name) or finder.source_path(name)
        if path and len(path) == 1:  # a leaf's name alone, which `rename` has changed
            path = known.get(path[0], path)
        if path and not leaves.isdisjoint(ancestors([path])):
            path = (*path[:-2], path[-1])  # beside that leaf: as a parent, it would lose its rows
        paths[name] = path
    return paths


def _relabel(index: DocumentIndex, labels: list[str | None]) -> None:
    """Replace the index's labels, which `labels` follows in order."""
    index.labels.clear()
    codes = np.array([*(index.labels[label] if label else ABSENT for label in labels), ABSENT], np.int32)
    index.rows["label"] = codes[index.rows["label"]]


def _unused_warning(setting: str, names: list[str]) -> str:
    return message(
        "names_without_rows",
        "`{setting}` names {names}, which no row of the source has.",
        setting=setting,
        names=list_some([f"'{name}'" for name in names], MAX_LISTED),
    )


def parent_only_warnings(parents: Iterable[str]) -> Iterator[str]:
    """One warning that counts the rows without a leaf, given each one's parent."""
    if counts := Counter(parents):
        yield message(
            "parent_only",
            "{rows:,} rows are labelled down to a parent only: {parents}. They count as unlabelled, and "
            "`munseo review` asks for their leaves.",
            rows=counts.total(),
            parents=list_some([f"'{name}' ({count:,})" for name, count in counts.most_common()], MAX_LISTED),
        )
