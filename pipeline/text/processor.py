"""The way from raw text to tokens, stored with a tokenized data set and with every model made from it."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pipeline.base.files import read_versioned, write_json
from pipeline.text.clean import clean
from pipeline.text.documents import Documents
from pipeline.text.normalize import Language
from pipeline.text.settings import CleanSettings
from pipeline.text.tokenizers.base import Tokenizer
from pipeline.text.tokenizers.table import make_tokenizer

FORMAT = 1


@dataclass(frozen=True)
class TextProcessor:
    language: Language
    cleaning: CleanSettings
    tokenizer_name: str
    tokenizer: Tokenizer

    def __call__(self, texts: Sequence[str]) -> Documents:
        cleaned = [clean(text, self.cleaning) for text in texts]
        return Documents.of(cleaned, self.tokenizer.tokenize(cleaned))

    def save(self, folder: Path) -> None:
        """Write `text.json`, with a copy of the tokenizer's files beside it."""
        folder.mkdir(parents=True, exist_ok=True)
        options = self.tokenizer.model_dump()
        for key, source in self.tokenizer.side_files().items():
            options[key] = key + Path(source).suffix
            shutil.copyfile(source, folder / options[key])
        stored = {
            "format": FORMAT,
            "language": self.language,
            "clean": self.cleaning.model_dump(mode="json"),
            "tokenizer": {"name": self.tokenizer_name, **options},
        }
        write_json(folder / "text.json", stored)

    @classmethod
    def load(cls, folder: Path) -> "TextProcessor":
        path = folder / "text.json"
        stored = read_versioned(path, FORMAT)
        name, tokenizer = make_tokenizer(stored["tokenizer"], stored["language"], str(path))
        cleaning = CleanSettings.parse(stored["clean"], str(path))
        return cls(
            stored["language"], cleaning, name, tokenizer.located(lambda file: folder.resolve() / file)
        )
