"""Reading the evaluation files: scored word pairs, analogies, and labelled texts."""

import csv
import io
import math
from pathlib import Path

from pipeline.base.errors import MunseoError, suggest
from pipeline.embeddings.opening import read_text


def _lines(path: Path) -> list[tuple[int, str]]:
    numbered = enumerate(map(str.strip, read_text(path).split("\n")), 1)
    return [(number, line) for number, line in numbered if line and not line.startswith("#")]


def read_pairs(path: Path) -> list[tuple[str, str, float]]:
    """Rows of word, word and score, split by tabs, commas or spaces. The first may be a header."""
    pairs = []
    for index, (number, line) in enumerate(_lines(path)):
        delimiter = next((mark for mark in "\t," if mark in line), None)
        fields = next(csv.reader([line], delimiter=delimiter)) if delimiter else line.split()
        try:
            score = float(fields[2])
        except (IndexError, ValueError):
            score = math.nan
        if math.isfinite(score):
            pairs.append((fields[0].strip(), fields[1].strip(), score))
        elif index:
            raise MunseoError(f"{path}, line {number}, is not `word, word, score`.", "Correct the line.")
    if len({score for *_, score in pairs}) < 2:
        raise MunseoError(f"{path} has no two pairs with different scores.", "Add `word, word, score` rows.")
    return pairs


def read_analogies(path: Path) -> dict[str, list[list[str]]]:
    """For each `: group`, its rows `a b c d`, which say that a is to b as c is to d."""
    groups: dict[str, list[list[str]]] = {}
    group = "all"
    for number, line in _lines(path):
        if line.startswith(":"):
            group = line[1:].strip() or "all"
        elif len(words := line.split()) == 4:
            groups.setdefault(group, []).append(words)
        else:
            raise MunseoError(f"{path}, line {number}, is neither four words nor `: group`.", "Correct it.")
    if not groups:
        raise MunseoError(f"{path} holds no analogies.", "Add rows of four words.")
    return groups


def read_labelled(path: Path, text: str, label: str) -> tuple[list[str], list[str]]:
    """The distinct non-empty texts of a TSV or CSV file, and their labels."""
    content = read_text(path)
    if "\t" in content.partition("\n")[0]:  # NSMC has stray quotes, so TSV is read without quoting
        rows = iter([line.split("\t") for line in content.split("\n") if line])
    else:
        rows = csv.reader(io.StringIO(content))
    labelled: dict[str, str] = {}
    try:
        header = [name.strip() for name in next(rows, [])]
        for key, column in {"text": text, "label": label}.items():
            if column not in header:
                raise MunseoError(
                    f"{path} has no column '{column}' (`probe.{key}`).", suggest(column, header)
                )
        text_at, label_at = header.index(text), header.index(label)
        for number, row in enumerate(filter(None, rows), 2):
            if len(row) != len(header):
                raise MunseoError(f"{path}, row {number}, does not have {len(header)} fields.", "Correct it.")
            if row[text_at].strip() and row[label_at].strip():
                labelled.setdefault(row[text_at].strip(), row[label_at].strip())
    except csv.Error as error:
        raise MunseoError(f"{path} is not valid CSV ({error}).", "Look for an unclosed quote.") from None
    return list(labelled), list(labelled.values())
