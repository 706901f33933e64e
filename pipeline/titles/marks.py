"""Brackets, quotation marks, and what may not stand at either end of a title."""

import re

from pipeline.metrics.rouge import is_word

_CLOSERS = dict(zip("([{<「『〈《【〔｢‘“\"'", ")]}>」』〉》】〕｣’”\"'", strict=True))
_MARKS = {*_CLOSERS, *_CLOSERS.values()}
_MARK = re.compile(f"[{re.escape(''.join(sorted(_MARKS)))}]")
# Not quotation marks: it's, players' union (after s, with none open), and the year '25.
_APOSTROPHE = re.compile(r"(?<=[A-Za-z])['’](?=[A-Za-z])|(?<!\w)['’‘](?=\d\d(?:[년.~)]|$))")
_LOOSE = " ,;:·ㆍ‧∙•/|~=&*※▲△▶□○ㅇ-–—…"
# Only words that are never a noun as well: 은 is silver, 과 a department, 도 a province.
_DANGLING_KOREAN = (
    "및 을 를 의 와 에 는 위한 위해 대한 통해 통한 따른 하는 하고 하여 하며 한다고 했다고 된다고"
    " 했 됐 었 았 였 겠"  # Kiwi parts these from the ending that must follow them
)
_DANGLING_ENGLISH = (
    "a an the and or but of to for with at by from as in into that which its his their 's "
    "is are was were be been has have had could would $ £ €"
)
_DANGLING = frozenset(f"{_DANGLING_KOREAN} {_DANGLING_ENGLISH}".split())
_NEVER_FIRST = frozenset({"및", "을", "를", "의", "와", "에", "는", "에서", "으로", "등", "'s", "n't"})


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


def trimmed(tokens: list[str]) -> slice:
    """The tokens that remain when particles and loose punctuation are taken from both ends."""
    start, end = 0, len(tokens)
    while end - start > 1 and (
        tokens[start].lower() in _NEVER_FIRST or not tokens[start].strip(_LOOSE + ".!?")
    ):
        start += 1
    while end - start > 1 and (tokens[end - 1] in _DANGLING or not tokens[end - 1].strip(_LOOSE)):
        end -= 1
    return slice(start, end)


def tidy(title: str) -> str:
    """Remove unmatched marks, doubled commas, and loose punctuation at either end."""
    while alone := unmatched(title):
        title = "".join(_replacement(title, i) if i in alone else letter for i, letter in enumerate(title))
    title = re.sub(r"\s*,(?:\s*,)*", ",", " ".join(title.split()))
    return re.sub(r"^[,;:·\s]+|[,;:·\s]+$", "", title)


def _replacement(title: str, place: int) -> str:
    # An opening bracket parts two words; a closing one is followed by a particle.
    return " " if title[place] in "([{<" else ""
