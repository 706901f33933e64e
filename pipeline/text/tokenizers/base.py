"""The interface that every tokenizer shares."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import ClassVar, Self

from pipeline.base.settings import Settings
from pipeline.text.normalize import normalize

Sentences = list[list[str]]


class Tokenizer(Settings):
    """A tokenizer is its own settings. A new one writes `split`."""

    FILES: ClassVar[tuple[str, ...]] = ()
    """The settings that name a file. Such files are stage dependencies, and are copied into models."""
    PACKAGES: ClassVar[tuple[str, ...]] = ()
    """The libraries whose version decides the tokens."""

    lowercase: bool = False
    """Lower-case every token."""

    @abstractmethod
    def split(self, texts: list[str]) -> list[Sentences]:
        """The sentences of tokens of each normalized text."""

    def tokenize(self, texts: Sequence[str]) -> list[Sentences]:
        documents = self.split([normalize(text) for text in texts])
        if self.lowercase:
            return [[[token.lower() for token in s] for s in document if s] for document in documents]
        return [[sentence for sentence in document if sentence] for document in documents]

    def side_files(self) -> dict[str, str]:
        return {key: getattr(self, key) for key in self.FILES if getattr(self, key)}

    def located(self, locate: Callable[[str], Path]) -> Self:
        """The same tokenizer, with its files at the paths that `locate` gives."""
        paths = {key: str(locate(source)) for key, source in self.side_files().items()}
        return self.model_validate({**self.model_dump(), **paths})
