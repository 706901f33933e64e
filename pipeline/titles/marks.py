"""A title's brackets, quotation marks and capital."""

import re

from pipeline.metrics.rouge import is_word

_CLOSERS = dict(zip("([{<「『〈《【〔｢‘“\"'", ")]}>」』〉》】〕｣’”\"'", strict=True))
_MARKS = {*_CLOSERS, *_CLOSERS.values()}
_MARK = re.compile(f"[{re.escape(''.join(sorted(_MARKS)))}]")
# Not quotation marks: it's, players' union (after s, with none open), and the year '25.
_APOSTROPHE = re.compile(r"(?<=[A-Za-z])['’](?=[A-Za-z])|(?<!\w)['’‘](?=\d\d(?:[년.~)]|$))")
LOOSE = " ,;:·ㆍ‧∙•/|~=&*※▲△▶□○ㅇ-–—…"


def enclosures(words: list[str], opens_sentence: list[bool]) -> list[int]:
    """For each token: 0 outside any marks, 1 in round brackets, 2 in quotes or other brackets, 3 in both."""
    awaited: list[str] = []
    found, state = [], 0
    for word, opens in zip(words, opens_sentence, strict=True):
        if opens:
            awaited, state = [], 0
        if not _MARKS.isdisjoint(word):
            for letter in word:
                if letter in awaited:
                    del awaited[awaited.index(letter) :]
                elif letter in _CLOSERS:
                    awaited.append(_CLOSERS[letter])
            state = 1 if ")" in awaited else 0
            if any(letter != ")" for letter in awaited):
                state += 2
        found.append(state)
    return found


def unmatched(title: str) -> set[int]:
    """The places of brackets and quotation marks that have no partner, or nothing between them."""
    apostrophes = {match.start() for match in _APOSTROPHE.finditer(title)}
    opened: list[int] = []
    alone: set[int] = set()
    for match in _MARK.finditer(title):
        place, mark = match.start(), match[0]
        if place in apostrophes:
            continue
        partners = [i for i, start in enumerate(opened) if _CLOSERS[title[start]] == mark]
        # A straight quote closes only what it touches, and opens only at the start of a word.
        before, straight = title[place - 1 : place], mark in "'\""
        if partners and not (straight and before.isspace()):
            start, *inner = opened[partners[-1] :]
            del opened[partners[-1] :]
            alone.update(inner if is_word(title[start:place]) else [start, *inner, place])
        elif mark in "'’" and before == "s":
            continue
        elif mark in _CLOSERS and not (
            straight and (before.isalnum() or title[place + 1 : place + 2] == " ")
        ):
            opened.append(place)
        else:
            alone.add(place)
    return alone.union(opened)


def closed(title: str) -> str:
    """With the closing marks of the brackets and quotations that it leaves open."""
    opened = [title[place] for place in sorted(unmatched(title), reverse=True)]
    return title + "".join(_CLOSERS.get(mark, "") for mark in opened)


def tidy(title: str) -> str:
    """Remove unmatched marks, doubled commas, and loose punctuation at either end."""
    while alone := unmatched(title):
        title = "".join(_replacement(title, i) if i in alone else letter for i, letter in enumerate(title))
    title = re.sub(r"\s*,(?:\s*,)*", ",", " ".join(title.split()))
    return re.sub(r"^[,;:·\s]+|[,;:·\s]+$", "", title)


def _replacement(title: str, place: int) -> str:
    # An opening bracket parts two words; a closing one is followed by a particle.
    return " " if title[place] in "([{<" else ""


def capitalized(title: str) -> str:
    """With a capital first letter, unless the first word has a case of its own, as iPod does."""
    first = re.match(r"\W*[^\W\d]+", title)
    return first[0].title() + title[first.end() :] if first and first[0].islower() else title
