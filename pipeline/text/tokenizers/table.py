"""The tokenizers by name."""

from typing import Any

from pipeline.base.errors import MunseoError
from pipeline.base.lazy import pick
from pipeline.text.normalize import Language
from pipeline.text.tokenizers.base import Tokenizer

TOKENIZERS = {
    "okt": "pipeline.text.tokenizers.okt:OktTokenizer",
    "kiwi": "pipeline.text.tokenizers.kiwi:KiwiTokenizer",
    "corenlp": "pipeline.text.tokenizers.corenlp:CoreNLPTokenizer",
    "simple": "pipeline.text.tokenizers.simple:SimpleTokenizer",
    "whitespace": "pipeline.text.tokenizers.whitespace:WhitespaceTokenizer",
}
DEFAULTS: dict[Language, str] = {"ko": "okt", "en": "simple"}


def make_tokenizer(
    given: str | dict[str, Any] | None, language: Language, where: str
) -> tuple[str, Tokenizer]:
    """From a data set's `tokenizer` key: absent, a name, or settings with a `name`."""
    if not isinstance(given, str | dict | None):
        raise MunseoError(
            f"{where} is {given!r}.", "Give a name, or settings such as {name: okt, stem: true}."
        )
    options = {"name": given} if isinstance(given, str) else dict(given or {})
    if options and "name" not in options:
        raise MunseoError(
            f"{where} has settings but no name.", f"Add one, such as `name: {DEFAULTS[language]}`."
        )
    name = options.pop("name", DEFAULTS[language])
    return name, pick(TOKENIZERS, name, "tokenizer").parse(options, where)
