"""Find where tokens stand in the text that they came from."""

from collections.abc import Sequence
from itertools import groupby

Span = tuple[int, int]

_MAX_SKIPPED = 40  # letters between one token and the next, beyond which a match is a coincidence


def align(text: str, tokens: Sequence[str]) -> list[Span]:
    """A `(start, end)` for each token, in order and without overlap.

    Case is ignored. Tokens that the tokenizer rewrote (a stem, a bracket's name) share the text
    between their neighbours: a word each where the counts agree, else all of it to the first.
    """
    folded = "".join(letter.lower()[0] for letter in text)
    found: list[Span | None] = []
    position = missed = 0
    for token in tokens:
        wanted = "".join(letter.lower()[0] for letter in token)
        while position < len(text) and text[position].isspace():
            position += 1
        reach = _MAX_SKIPPED * missed if missed else 0
        start = folded.find(wanted, position, position + reach + len(wanted))
        if start < 0:
            found.append(None)
            missed += 1
        else:
            position, missed = start + len(wanted), 0
            found.append((start, position))
    return _fill_gaps(text, found)


def _fill_gaps(text: str, found: list[Span | None]) -> list[Span]:
    spans: list[Span] = []
    for missing, group in groupby(found, key=lambda span: span is None):
        run = list(group)
        if not missing:
            spans.extend(span for span in run if span)
            continue
        after = found[len(spans) + len(run)] if len(spans) + len(run) < len(found) else None
        start = spans[-1][1] if spans else 0
        end = after[0] if after else len(text)
        words = []
        for word in text[start:end].split():
            start = text.index(word, start) + len(word)
            words.append((start - len(word), start))
        if len(words) != len(run):
            last = words[-1][1] if words else start
            first = words[0][0] if words else last
            words = [(first, last)] + [(last, last)] * (len(run) - 1)
        spans.extend(words)
    return spans
