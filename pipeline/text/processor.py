"""The way from raw text to documents, stored with a tokenized data set and with every model made from it."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from pipeline.base.files import read_versioned, write_json
from pipeline.text.clean import clean_all
from pipeline.text.documents import Documents
from pipeline.text.normalize import Language
from pipeline.text.words import split_words

FORMAT = 1
NO_TOKENIZER = "none"


class _PlainWords:
    tokenize = staticmethod(split_words)


_PLAIN_WORDS = _PlainWords()


@dataclass(frozen=True)
class TextProcessor:
    """Cleans and tokenizes raw text, in the same way for training and for predicting."""

    language: Language
    cleaning: Any
    """`CleanSettings`, or once loaded an object with the same fields: predicting needs no pydantic."""
    tokenizer_name: str = NO_TOKENIZER
    tokenizer: Any = _PLAIN_WORDS
    """A `Tokenizer`. With none, plain words stand in for tokens."""

    def __call__(self, texts: Sequence[str]) -> Documents:
        """Clean the texts. They are tokenized only if a model asks for their tokens."""
        return Documents.of(clean_all(texts, self.cleaning), self.tokenizer.tokenize)

    def without_tokenizer(self) -> "TextProcessor":
        """The processor of a model that reads raw text."""
        return replace(self, tokenizer_name=NO_TOKENIZER, tokenizer=_PLAIN_WORDS)

    def save(self, folder: Path) -> None:
        """Write `text.json`, with a copy of the tokenizer's files beside it."""
        folder.mkdir(parents=True, exist_ok=True)
        options = {}
        if self.tokenizer_name != NO_TOKENIZER:
            options = self.tokenizer.model_dump()
            for key, source in self.tokenizer.side_files().items():
                options[key] = key + Path(source).suffix
                shutil.copyfile(source, folder / options[key])
        stored = {
            "format": FORMAT,
            "language": self.language,
            "clean": vars(self.cleaning),
            "tokenizer": {"name": self.tokenizer_name, **options},
        }
        write_json(folder / "text.json", stored)

    @classmethod
    def load(cls, folder: Path, with_tokenizer: bool = True) -> "TextProcessor":
        """Read what `save` wrote. Without `with_tokenizer`, plain words stand in for tokens."""
        path = folder / "text.json"
        stored = read_versioned(path, FORMAT)
        processor = cls(stored["language"], SimpleNamespace(**stored["clean"]))
        if not with_tokenizer or stored["tokenizer"]["name"] == NO_TOKENIZER:
            return processor
        from pipeline.text.tokenizers.table import make_tokenizer

        name, tokenizer = make_tokenizer(stored["tokenizer"], stored["language"], str(path))
        located = tokenizer.located(lambda file: folder.resolve() / file)
        return replace(processor, tokenizer_name=name, tokenizer=located)
