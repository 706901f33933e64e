"""Stanford CoreNLP's PTBTokenizer and sentence splitter, from the user's jar. They need no model files."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from pipeline.base.compute import cores
from pipeline.base.errors import MunseoError
from pipeline.text.tokenizers.base import Sentences, Tokenizer
from pipeline.text.tokenizers.jvm import start_jvm

_REMEDY = "Set `jar` to stanford-corenlp-<version>.jar from https://stanfordnlp.github.io/CoreNLP/."


class CoreNLPTokenizer(Tokenizer):
    """English, by real Stanford CoreNLP."""

    FILES: ClassVar[tuple[str, ...]] = ("jar",)

    jar: str
    """The path of `stanford-corenlp-<version>.jar`, or its URL with `#sha256=`."""
    options: str = "untokenizable=noneDelete"
    """PTBTokenizer's options."""
    lowercase: bool = True
    """Lower-case every token."""

    @cached_property
    def _split_one(self) -> Callable[[str], Sentences]:
        if not Path(self.jar).is_file():
            raise MunseoError(f"The CoreNLP jar {self.jar} does not exist.", _REMEDY)
        start_jvm()
        import jpype

        url = jpype.java.io.File(str(Path(self.jar).resolve())).toURI().toURL()
        loader = jpype.java.net.URLClassLoader(jpype.java.net.URL[:]([url]))

        def find(*names: str) -> jpype.JClass:
            for name in (f"edu.stanford.nlp.{name}" for name in names):
                if loader.findResource(name.replace(".", "/") + ".class") is not None:
                    return jpype.JClass(name, loader=loader)
            raise MunseoError(f"{self.jar} is not a CoreNLP jar: it has no class {names[0]}.", _REMEDY)

        tokenizer, words = find("process.PTBTokenizer"), find("process.CoreLabelTokenFactory")()
        splitter = find("process.WordToSentenceProcessor")()
        join = find("ling.SentenceUtils", "ling.Sentence").listToString  # renamed in 3.7
        reader = jpype.java.io.StringReader
        try:
            tokenizer(reader(""), words, self.options)
        except jpype.java.lang.IllegalArgumentException as error:
            raise MunseoError(
                f"CoreNLP refused its options: {error.message()}.", "Correct `options`."
            ) from None

        def split_one(text: str) -> Sentences:
            sentences = splitter.process(tokenizer(reader(text), words, self.options).tokenize())
            # Joined in Java, since a call per token is slow. Only " " divides: a token may hold NBSP.
            return [[token for token in join(sentence).split(" ") if token] for sentence in sentences]

        return split_one

    def split(self, texts: list[str]) -> list[Sentences]:
        split_one = self._split_one
        if len(texts) < 64:
            return [split_one(text) for text in texts]
        with ThreadPoolExecutor(cores()) as pool:
            return list(pool.map(split_one, texts))
