"""Words that no title starts or ends with: a fixed yardstick, where `completeness` is a learned one."""

import re

from pipeline.metrics.rouge import is_word
from pipeline.titles.marks import LOOSE, unmatched

# Only words that are never a noun as well: 은 is silver, 과 a department, 도 a province.
_LAST_KOREAN = (
    "및 을 를 의 와 에 는 위한 위해 대한 통해 통한 따른 하는 하고 하여 하며 한다고 했다고 된다고"
    " 했 됐 었 았 였 겠"  # Kiwi parts these from the ending that must follow them
)
_LAST_ENGLISH = (
    "a an the and or but of to for with at by from as in into that which its his their 's "
    "is are was were be been has have had could would $ £ €"
)
_NEVER_LAST = frozenset(f"{_LAST_KOREAN} {_LAST_ENGLISH}".split())
_NEVER_FIRST = frozenset({"및", "을", "를", "의", "와", "에", "는", "에서", "으로", "등", "'s", "n't"})
# A particle or an ending that asks for more, on a written word; or a modifier with no noun after it.
_OPEN_ENDED = re.compile(
    r".+(?:[를는]|(?<![마가고노])을|에서|에게|하고|하여|하며|하면|지만|면서|다고|라고|[하되]기|[된될])"
    r"|[할될갈올볼줄낼한된]|관한|따라|대해"
)
_BARE_QUOTATION = re.compile(r"""[“"][^“”"]*[”"]""")
_MIN_QUOTED = 4  # words; a shorter quotation, with no speaker, says nothing
_MARKS = "'\"’”)]>」』 .!?" + LOOSE


def trimmed(tokens: list[str]) -> slice:
    """The tokens that remain when particles and loose punctuation are taken from both ends."""
    start, end = 0, len(tokens)
    while end - start > 1 and (
        tokens[start].lower() in _NEVER_FIRST or not tokens[start].strip(LOOSE + ".!?")
    ):
        start += 1
    while end - start > 1 and (tokens[end - 1] in _NEVER_LAST or not tokens[end - 1].strip(LOOSE)):
        end -= 1
    return slice(start, end)


def is_incomplete(title: str) -> bool:
    """Whether it has no word, leaves a mark open, starts or ends on a dangling word, or is a short bare quotation."""
    words = title.rstrip(_MARKS).lower().split()
    if not is_word(title) or unmatched(title) or title.rstrip().endswith((",", ":", ";", "·")):
        return True
    if _BARE_QUOTATION.fullmatch(title) and len(words) < _MIN_QUOTED:
        return True
    open_ended = words[-1] in _NEVER_LAST or bool(_OPEN_ENDED.fullmatch(words[-1]))
    return words[0] in _NEVER_FIRST or (open_ended and "?" not in title[-2:])
