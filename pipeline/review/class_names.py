"""From what a person typed to classes."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from pipeline.corpus.labels import label_names
from pipeline.corpus.typos import similar_labels
from pipeline.corpus.values import as_name, as_text, fold
from pipeline.corpus.write import spreadsheet_text
from pipeline.review.journal import CorrectionLog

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

    def __init__(self, journal: CorrectionLog, added: Sequence[str] = ()) -> None:
        self.offered = [*journal.classes(), *map(as_name, added)]
        self.known = {*self.offered, *journal.dataset.class_sizes}
        self._separator = journal.dataset.settings.label_separator
        self._is_multi_label = journal.dataset.settings.multi_label
        spellings = [(spelling, name) for name in set(self.offered) for spelling in _spellings(name)]
        uses = Counter(spelling for spelling, _ in spellings)
        self._by_spelling = {spelling: name for spelling, name in spellings if uses[spelling] == 1}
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
        near = [name for name in self.offered if similar_labels({name: 1000, new: 1})]
        if is_checking:
            near += [name for name in self.offered if _plain(new) in _plain(name)]
        if near:
            return f"'{new}' is no class. Did you mean '{near[0]}'?"
        if is_checking:
            return f"'{new}' is no class. Write a class, `keep` or `skip`."
        if self.offered and fold(new) in REMARKS:
            return f"'{new}' is no class. Write a class or `skip`."
        return None

    def _split(self, text: Any, separator: str | None) -> list[str]:
        whole = self.find(as_name(as_text(text)))
        return [whole] if whole else label_names(text, separator)

    def _spelled_once(self, name: str) -> str:
        """A known class's own name; for a new one, its first spelling."""
        return self.find(name) or self._new_by_spelling.setdefault(_plain(name), name)


def _plain(name: str) -> str:
    return WORD_GAP.sub("", name).casefold() or name


def _spellings(name: str) -> set[str]:
    """How a name may come back: as it stands, as a CSV shields it from Excel, or as Excel's number."""
    forms = {name, spreadsheet_text(name), name.lstrip("0") if name.isdecimal() else name}
    return set(map(_plain, forms))
