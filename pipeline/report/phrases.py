"""The report's words. Each is written in English and Korean side by side, and a page holds both."""

from dataclasses import dataclass
from html import escape
from typing import Any


@dataclass(frozen=True)
class Phrase:
    """Plain text. In a page it is escaped, and the style sheet shows the reader's language."""

    english: str
    korean: str

    def __str__(self) -> str:
        return self.english

    def __add__(self, other: "Phrase") -> "Phrase":
        """Put one sentence after another."""
        return Phrase(f"{self.english} {other.english}", f"{self.korean} {other.korean}")

    def capitalized(self) -> "Phrase":
        """Start the English with a capital, as in a heading."""
        return Phrase(self.english[:1].upper() + self.english[1:], self.korean)

    def __html__(self) -> str:
        return self.markup("span")

    def markup(self, tag: str) -> str:
        """Give escaped HTML that holds both languages. `tag` is `span`, or in SVG `tspan`."""
        if self.english == self.korean:
            return escape(self.english)
        return (
            f'<{tag} lang="en">{escape(self.english)}</{tag}><{tag} lang="ko">{escape(self.korean)}</{tag}>'
        )


def say(english: str, korean: str, *values: Any) -> Phrase:
    """Fill in both patterns, as `str.format` does. A value may itself be a phrase."""
    return Phrase(
        english.format(*(each.english if isinstance(each, Phrase) else each for each in values)),
        korean.format(*(each.korean if isinstance(each, Phrase) else each for each in values)),
    )


def listed(phrases: list[Phrase]) -> Phrase:
    """Join phrases with commas."""
    return Phrase(", ".join(each.english for each in phrases), ", ".join(each.korean for each in phrases))


def excerpt(text: str, max_length: int) -> str:
    """Put a text on one line. If it is too long, cut it after a whole word, and add an ellipsis."""
    line = " ".join(text.split())
    if len(line) <= max_length:
        return line
    last_space = line.rfind(" ", max_length // 2, max_length)  # -1 in text without spaces
    return line[: last_space if last_space > 0 else max_length - 1] + "…"


def page_language(data_languages: list[str]) -> str:
    """The language that a page opens in: Korean if most of its data sets are."""
    return "ko" if 2 * data_languages.count("ko") > len(data_languages) else "en"
