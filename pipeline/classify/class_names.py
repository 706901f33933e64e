"""A class's name as one more example of it."""

import re
from collections.abc import Sequence

from pipeline.text.documents import Documents
from pipeline.text.words import split_words


def name_as_words(label: str) -> str | None:
    """`card_arrival` and `CardArrival` as `card arrival`. None for a code, such as `3`, `B` or `LABEL_0`."""
    words = _spaced(label)
    return words if re.search(r"[가-힣]{2}|[a-z]{3}", words) and not re.search(r"\d", words) else None


def class_text(name: str, description: str) -> str:
    """What texts are matched to, for a listed class. Empty for a code, such as `C12`, with no description."""
    has_words = re.search(r"[가-힣]|[A-Za-z]{3}", name) and not re.fullmatch(
        r"(?i)(label|class)\W?_?\d+", name
    )
    words = _spaced(name) if has_words else ""
    return ": ".join(filter(None, [words, description]))


def _spaced(label: str) -> str:
    return re.sub(r"[\W_]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label)).strip().lower()


def class_name_documents(labels: Sequence[str]) -> Documents:
    """A labelled document for each class whose name is words."""
    names = {label: words for label in labels if (words := name_as_words(label))}
    return Documents.of(list(names.values()), split_words, list(names))
