"""Cleaning. Training and prediction run this same code."""

from pipeline.base.settings import Settings
from pipeline.text.normalize import normalize


class CleanSettings(Settings):
    whitespace: bool = True
    """Collapse runs of spaces and drop empty lines."""


def clean(text: str, settings: CleanSettings) -> str:
    text = normalize(text)
    if settings.whitespace:
        text = "\n".join(filter(None, (" ".join(line.split()) for line in text.split("\n"))))
    return text
