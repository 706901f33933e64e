"""Text without columns: a document a line, fastText's lines, and a document a file."""

import re
from collections import Counter
from collections.abc import Iterator

from pipeline.corpus.readers.table import File, Record, Table, over_limit
from pipeline.corpus.readers.text_file import count_lines, find_encoding, line_blocks, read_lines
from pipeline.corpus.settings import ReadSettings

FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)(?:\s,(?=\s))?\s?")


def read_plain_lines(file: File, settings: ReadSettings, encoding: str) -> Iterator[Table]:
    """A document from each line."""
    lines = enumerate(read_lines(file, encoding, settings.limits), 1)
    records = (Record(number, {"text": line.rstrip("\r\n")}) for number, line in lines)
    table = Table(file.name, ["text"], records, {"format": "lines", "encoding": encoding}, fixed=True)
    table.count_lines = lambda: count_lines(file)
    table.regular_blocks = lambda: (
        {"text": block} if block else None for block in line_blocks(file, encoding, settings.limits)
    )
    yield table


def read_fasttext(file: File, settings: ReadSettings, encoding: str) -> Iterator[Table]:
    """A document from each line, with the labels that `__label__` marks in it."""

    def records() -> Iterator[Record]:
        for number, line in enumerate(read_lines(file, encoding, settings.limits), 1):
            labels = FASTTEXT_LABEL.findall(line)
            text = FASTTEXT_LABEL.sub("", line).strip()
            yield Record(number, {"label": labels if len(labels) > 1 else "".join(labels), "text": text})

    yield Table(
        file.name, ["label", "text"], records(), {"format": "fasttext", "encoding": encoding}, fixed=True
    )


def read_files(name: str, files: list[tuple[File, str]], settings: ReadSettings) -> Table:
    """A document from each file, with the label beside it. `title: first-line` moves that line out."""
    encodings: Counter[str] = Counter()
    titled = settings.title == "first-line"

    def records() -> Iterator[Record]:
        for file, label in files:
            if file.path.stat().st_size > 4 * settings.limits.cell_characters:
                raise over_limit(file.name, "cell_characters", settings.limits)
            encoding = find_encoding(file, settings.encoding)
            encodings[encoding] += 1
            text = file.path.read_text(encoding=encoding).lstrip("\ufeff")
            cells = {"id": file.name.removeprefix(f"{name}/"), "label": label, "text": text}
            if titled:
                cells["first-line"], _, cells["text"] = text.lstrip().partition("\n")
            yield Record(1, cells, file=file.name)

    columns = ["id", "label", "text"]
    if titled:
        columns.append("first-line")
    return Table(name, columns, records(), {"format": "files", "encodings": encodings}, fixed=True)
