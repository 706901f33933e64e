"""From what a person typed to classes."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from pipeline.corpus.labels import label_names
from pipeline.corpus.typos import similar_labels
from pipeline.corpus.values import as_name, as_text, fold
from pipeline.corpus.write import spreadsheet_text
from pipeline.review.correction_log import CorrectionLog
from pipeline.text.tree import LabelPath, ancestors, join_path, split_path, typed_path

# What people write to agree, to object or to pass, where a class is asked for.
REMARKS = {
    *("o", "x", "v", "y", "n", "ok", "yes", "no", "true", "false", "same", "na"),
    *("correct", "wrong", "notsure", "unsure", "dontknow", "idk"),
    *("예", "네", "아니오", "아니요", "맞음", "맞아요", "맞습니다", "틀림", "동일", "그대로", "보류"),
    *("모름", "몰라요", "모르겠음", "모르겠습니다", "잘모르겠음"),
}
WORD_GAP = re.compile(r"[\s_]|-(?!\d)")
"""What may stand between the words of one name. The page's search.js has the same rule."""


class ClassNames:
    """The classes that a reviewer may choose, under every spelling that they may come back in."""

    def __init__(self, corrections: CorrectionLog, added: Sequence[str] = ()) -> None:
        self.offered = [*corrections.classes(), *map(as_name, added)]
        self.known = {*self.offered, *corrections.dataset.class_sizes}
        self._separator = corrections.dataset.settings.label_separator
        self._is_multi_label = corrections.dataset.settings.multi_label
        self._full_name = corrections.dataset.full_name
        self._is_tree = corrections.dataset.tree is not None
        self._paths = [split_path(self._full_name(name)) for name in self.offered] if self._is_tree else []
        self._parents = {_plain(join_path(path)): path for path in ancestors(self._paths)}
        spellings = [
            (spelling, name)
            for name in set(self.offered)
            for spelling in _spellings(name) | _spellings(self._full_name(name))
        ]
        uses = Counter(spelling for spelling, _ in spellings)
        self._by_spelling = {spelling: name for spelling, name in spellings if uses[spelling] == 1}
        for old, new in self._former_names(corrections.dataset.new_names):
            self._by_spelling.setdefault(_plain(old), new)
        self._new_by_spelling: dict[str, str] = {}

    def find(self, typed: str) -> str | None:
        """The class with this name, whatever its case, spaces and underscores. None for a new one."""
        return typed if typed in self.known else self._by_spelling.get(_plain(typed))

    def parse(self, answer: Any) -> list[str]:
        """The classes in a cell or a search box, known and new, each once.

        Line breaks, commas and the data set's `label_separator` divide classes, unless they are part of a known
        name. Where a row takes one label, a comma divides only known classes.
        """
        if whole := self.find(as_name(as_text(answer))):
            return [whole]
        lines = answer.splitlines() if isinstance(answer, str) else [answer]
        parts = [part for line in lines for part in self._split(line, self._separator)]
        names = []
        for part in parts:
            pieces = self._split(part, ",")
            names += pieces if self._is_multi_label or all(map(self.find, pieces)) else [part]
        return list(dict.fromkeys(map(self._spelled_once, names)))

    def objection(self, new: str, is_checking: bool) -> str | None:
        """Why a name that is no class is probably not meant as a new one.

        Args:
            new: The name.
            is_checking: Whether the row has a label already. Such rows draw remarks and abbreviations of every
                kind, so they take only known classes.
        """
        if not any(map(str.isalnum, new)) or new.startswith("#"):
            return f"'{new}' is no class."
        if reason := self.why_no_leaf(new):
            return reason
        spellings = dict.fromkeys([*self.offered, *map(self._full_name, self.offered)])
        near = [name for name in spellings if similar_labels({name: 1000, new: 1})]
        path = split_path(new)
        if path[:-1] in self._parents.values():  # a known leaf may have been put under the wrong parent
            near += [join_path(known) for known in self._paths if known[-1] == path[-1]]
        if is_checking:
            near += [name for name in spellings if _plain(new) in _plain(name)]
        if near:
            return f"'{new}' is no class. Did you mean '{near[0]}'?"
        if is_checking:
            return f"'{new}' is no class. Write a class, `keep` or `skip`."
        if self.offered and fold(new) in REMARKS:
            return f"'{new}' is no class. Write a class or `skip`."
        return None

    def why_no_leaf(self, new: str) -> str | None:
        """On a tree, why a name that is no class can't become one: it is a parent, or needs its parent."""
        if meant := [path for path in self._paths if _plain(new) in _names_within(path)]:
            return f"'{new}' is not a whole path. Write one such as '{join_path(meant[0])}'."
        if leaves := ancestors([split_path(new)]).intersection(self._paths):
            return f"'{new}' is below the class '{join_path(leaves.pop())}', which has rows of its own."
        return None

    def _former_names(self, new_names: dict[str, str | None]) -> Iterator[tuple[str, str]]:
        """What a sheet from before a `rename` calls each class: its old name, alone or under its parent."""
        leaves = Counter(_plain(path[-1]) for path in self._paths)
        for old, new in new_names.items():
            if new in self.known and not leaves[_plain(old)]:
                yield old, new
                yield join_path([*split_path(self._full_name(new))[:-1], old]), new

    def _split(self, text: Any, separator: str | None) -> list[str]:
        whole = self.find(as_name(as_text(text)))
        return [whole] if whole else label_names(text, separator)

    def _spelled_once(self, name: str) -> str:
        """A known class's own name; for a new one, its first spelling."""
        if known := self.find(name):
            return known
        if self._is_tree and (path := typed_path(name)):
            parent = self._parents.get(_plain(join_path(path[:-1])), path[:-1])
            name = join_path([*parent, path[-1]])
        return self._new_by_spelling.setdefault(_plain(name), name)


def _names_within(path: LabelPath) -> set[str]:
    """Each name of a path, and each start of it."""
    return {_plain(name) for name in [*path, *map(join_path, ancestors([path]))]}


def _plain(name: str) -> str:
    return WORD_GAP.sub("", name).casefold() or name


def _spellings(name: str) -> set[str]:
    """How a name may come back: as it stands, as a CSV shields it from Excel, or as Excel's number."""
    forms = {name, spreadsheet_text(name), name.lstrip("0") if name.isdecimal() else name}
    return set(map(_plain, forms))
