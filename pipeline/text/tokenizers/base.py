"""The interface that every tokenizer shares."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import ClassVar, Self

from pipeline.base.settings import Settings
from pipeline.text.normalize import normalize

Sentences = list[list[str]]


class Tokenizer(Settings):
    """The base of every tokenizer. Its fields are its settings, and a subclass implements `split`."""

    FILES: ClassVar[tuple[str, ...]] = ()
    """The settings that name a file. Such files are stage dependencies, and are copied into models."""
    PACKAGES: ClassVar[tuple[str, ...]] = ()
    """The libraries whose version decides the tokens."""

    lowercase: bool = False
    """Lower-case every token."""

    @abstractmethod
    def split(self, texts: list[str]) -> list[Sentences]:
        """Tokenize a batch.

        Args:
            texts: Normalized texts. Any may be empty.

        Returns:
            For each text its sentences, each a list of tokens.
        """

    def tokenize(self, texts: Sequence[str]) -> list[Sentences]:
        """Normalize and `split` the texts, apply `lowercase`, and drop empty sentences."""
        documents = self.split([normalize(text) for text in texts])
        if self.lowercase:
            return [[[token.lower() for token in s] for s in document if s] for document in documents]
        return [[sentence for sentence in document if sentence] for document in documents]

    def side_files(self) -> dict[str, str]:
        """The path that each setting in `FILES` names, for those that are set."""
        return {key: getattr(self, key) for key in self.FILES if getattr(self, key)}

    def located(self, locate: Callable[[str], Path]) -> Self:
        """The same tokenizer, with its files at the paths that `locate` gives."""
        paths = {key: str(locate(source)) for key, source in self.side_files().items()}
        return self.model_validate({**self.model_dump(), **paths})
