"""A row's key: what corrections and models know it by, from one export of the data to the next.

It comes from the row's id if that is a real one, and else from its raw text. Which cells are "its text" is
decided here without the `text` setting, so that changing that setting keeps the keys.
"""

import unicodedata
from itertools import filterfalse
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from pipeline.corpus.duplicates import first_alike
from pipeline.corpus.names import by_rank
from pipeline.corpus.read import Reading, Row
from pipeline.corpus.settings import as_list
from pipeline.corpus.values import as_text, is_code, is_structure

_LOWEST_REAL_NUMBER = 10
"""Row numbers start at 0 or 1, or a little higher if they count a sheet's header rows."""
_WORDS_OF_PROSE = 3
_NOT_A_NUMBER = -1

Hashes = NDArray[np.uint64]


class Identity(NamedTuple):
    """Hashes of what a row can be known by."""

    id: int
    """Of its id; 0 for none."""
    id_column: int
    id_number: int
    """The id as a number, capped at the lowest real one; -1 if it is no whole number."""
    content: int
    """Of its title and main text, whichever columns are read."""
    read_text: int
    """Of the text that is read, before cleaning."""
    cells: int
    """Of all its cells but the label, the id, the split and whole numbers."""


IDENTITY = np.dtype([(name, np.int8 if name == "id_number" else np.uint64) for name in Identity._fields])


class Identifier:
    """Gives the rows of one table their identities."""

    def __init__(self, reading: Reading) -> None:
        roles = reading.roles
        table = reading.table
        not_content = {*as_list(roles.label), roles.id, roles.split, table.folder_column}
        self.columns = [name for name in table.columns if name not in not_content]
        self.title = (
            roles.title if table.fixed else next(iter(by_rank(self.columns, "title", table.gathered)), None)
        )
        self.text = next(iter(by_rank(self.columns, "text", table.gathered)), None)
        # A document's file name holds its class folder, so correcting the label would change it.
        self.has_ids = not table.fixed
        [self.id_column] = _hashes([(roles.id or "").lower()])

    def __call__(self, rows: list[Row], ids: list[str]) -> list[Identity]:
        """The identities of some rows, whose id column holds `ids`."""
        cells = {name: _plain_texts(rows, name) for name in self.columns}
        by_row = list(zip(*cells.values(), strict=True)) or [()] * len(rows)
        others = ["".join(sorted(filterfalse(str.isdecimal, row))) for row in by_row]
        texts = [row.text for row in rows]
        contents = self._contents(cells, len(rows))
        read_text = _hashes(texts)
        id_hashes = _hashes(ids) if self.has_ids else [0] * len(ids)
        fields = zip(
            [hashed if id_ else 0 for id_, hashed in zip(ids, id_hashes, strict=True)],
            [self.id_column] * len(rows),
            [min(int(id_[-18:]), _LOWEST_REAL_NUMBER) if id_.isdecimal() else _NOT_A_NUMBER for id_ in ids],
            read_text if contents == texts else _hashes(contents),
            read_text,
            _hashes(others),
            strict=True,
        )
        return list(map(Identity._make, fields))

    def _contents(self, cells: dict[str, list[str]], rows: int) -> list[str]:
        """Each row's title and main text."""
        texts = list(cells[self.text]) if self.text else [""] * rows
        for row, text in enumerate(texts):
            if not text.strip():
                texts[row] = "".join(
                    _prose({name: column[row] for name, column in cells.items()}, self.title)
                )
        return list(map(str.__add__, cells[self.title], texts)) if self.title else texts


class RowKeys:
    """The key of every document, as `k` and 16 hex digits. Copies of a row add `-2`, `-3` and so on."""

    def __init__(self, identities: NDArray[Any], label_hashes: Hashes, kept: NDArray[np.bool_]) -> None:
        """Each array has a value for each document. A label's hash is 0 where there is none."""
        self.stems = key_stems(identities)
        # The plain key goes to a copy that is kept and labelled. Only identical rows are told by their order.
        order = np.lexsort((label_hashes, identities["cells"], label_hashes == 0, ~kept, self.stems))
        self.copy_numbers = np.empty(len(order), np.int32)
        self.copy_numbers[order] = np.arange(1, len(order) + 1) - first_alike(self.stems[order])

    def __getitem__(self, span: slice) -> list[str]:
        pairs = zip(self.stems[span].tolist(), self.copy_numbers[span].tolist(), strict=True)
        return [f"k{stem:016x}" if copy == 1 else f"k{stem:016x}-{copy}" for stem, copy in pairs]

    def of(self, row: int) -> str:
        """One document's key."""
        return self[row : row + 1][0]


def key_stems(identities: NDArray[Any]) -> Hashes:
    """[documents] the key without its copy number. It depends on neither labels nor the order of rows."""
    is_number = identities["id_number"] != _NOT_A_NUMBER
    counters = identities["id_column"][is_number & (identities["id_number"] < _LOWEST_REAL_NUMBER)]
    is_row_number = is_number & np.isin(identities["id_column"], counters)
    stems = np.where((identities["id"] == 0) | is_row_number, identities["content"], identities["id"])
    # Different rows with one stem all give it up, or a correction could pass from one to another.
    stems = _told_apart(stems, identities["content"], identities["content"])
    return _told_apart(stems, identities["read_text"], identities["cells"])


def _told_apart(stems: Hashes, meaning: Hashes, salt: Hashes) -> Hashes:
    """`stems`, with `salt` mixed into those that stand for more than one `meaning`."""
    first = first_alike(stems)
    shared = np.isin(first, first[meaning != meaning[first]])
    return np.where(shared, stems * np.uint64(0x9E3779B97F4A7C15) + salt, stems)


def _plain_texts(rows: list[Row], column: str) -> list[str]:
    """A column's cells as text. Nested data, such as a list of annotations, is no part of a row's text."""
    cells = [row.cells.get(column) for row in rows]
    return [cell if type(cell) is str else "" if is_structure(cell) else as_text(cell) for cell in cells]


def _prose(cells: dict[str, str], title: str | None) -> list[str]:
    """The text of a row without a column named for it: its cells of several words, or else its longest."""
    texts = sorted(text for name, text in cells.items() if name != title and not is_code(text))
    sentences = [text for text in texts if len(text.split(maxsplit=_WORDS_OF_PROSE)) >= _WORDS_OF_PROSE]
    return sentences or [max(texts, key=len, default="")]


def _hashes(texts: list[str]) -> list[int]:
    """Blind to spaces, line ends and Unicode composition, which saving a file again may change."""
    # No text is left with a line break, so one can part them while they are composed and encoded together.
    letters = "\n".join(map("".join, map(str.split, texts)))
    encoded = unicodedata.normalize("NFC", letters).encode("utf-8", "surrogatepass")
    return list(map(xxh3_64_intdigest, encoded.split(b"\n"))) if texts else []
