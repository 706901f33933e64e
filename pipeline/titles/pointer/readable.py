"""From tokens to a title that people can read: the body's own spelling, case and spacing."""

import re
from collections import defaultdict
from itertools import pairwise

from pipeline.titles.dangling import trimmed
from pipeline.titles.marks import tidy
from pipeline.titles.pointer.lexicon import RESERVED, TitleVocabulary, spelled
from pipeline.titles.pointer.search import Hypothesis
from pipeline.titles.pointer.source import SelectedBody
from pipeline.titles.ranking import Draft

_SYLLABLE = re.compile("[가-힣]")
# Particles and endings of one syllable, which a title may drop from a word.
_ENDINGS = frozenset("은는이가을를의에와과도로만서한할함해하된될됨인임적들등간별상다고며나")
# Endings that make a word modify a noun, and particles that tie one to a verb.
_LEANING = re.compile("[가-힣]*(?:한|하는|된|되는|있는)|에|에게")
_FITS_ANY_NOUN = ("위한", "대한", "통한", "관한")
_REACH = 6  # tokens
_FOOTNOTE = re.compile(r"(?<=\S)\*+(?![\dA-Za-z])")  # its note stays behind in the body
_TIGHT_AFTER = tuple("([{「『〈《【‘“")
_TIGHT_BEFORE = tuple(")]}」』〉》】”,!?%")


class Detokenizer:
    """Writes out the titles of one body."""

    def __init__(self, source: SelectedBody, lexicon: TitleVocabulary) -> None:
        self.source, self.lexicon = source, lexicon
        self.spans = source.spans.tolist()
        self.places: defaultdict[str, list[int]] = defaultdict(list)
        self.gaps: dict[tuple[str, str], bool] = {}
        self.joints: dict[tuple[str, str, bool], bool] = {}
        self.forms: dict[str, str] = {}
        for place, word in enumerate(source.words):
            self.places[word].append(place)
            gap = source.text[self.spans[place - 1][1] : self.spans[place][0]]
            if place and not gap.strip():
                self.gaps.setdefault((source.words[place - 1], word), bool(gap))
        self.never_first, self.never_last = self._find_fragments()

    def __call__(self, tokens: list[str], spaced: list[bool]) -> str:
        """Neighbours in the body keep its spacing; `spaced`, the network's guess, decides the rest."""
        parts: list[str] = []
        for place, token in enumerate(tokens):
            if token not in self.forms:
                self.forms[token] = self._form(token)
            if place and self._has_space(tokens[place - 1], token, spaced[place]):
                parts.append(" ")
            parts.append(self.forms[token])
        return _FOOTNOTE.sub("", "".join(parts))

    def breaks_a_word(self, tokens: list[str], spaced: list[bool]) -> bool:
        """Whether a name is cut (주박물관 from 영주박물관), or a number parted from its unit."""
        joints = zip(tokens, tokens[1:], spaced[1:], strict=False)
        apart = [True, *(self._has_space(*joint) for joint in joints), True]
        return any(
            (apart[i] and token in self.never_first) or (apart[i + 1] and token in self.never_last)
            for i, token in enumerate(tokens)
        )

    def strands_a_word(self, tokens: list[str]) -> bool:
        """Whether a word that leans on the next (가능한, 공관에) is cut off from what follows it in the body."""
        words = self.source.words
        for before, leaning, after in zip(["", *tokens], tokens, tokens[1:], strict=False):
            if _LEANING.fullmatch(leaning) and not (before + leaning).endswith(_FITS_ANY_NOUN):
                places = [p for p in self.places.get(leaning, ()) if p and words[p - 1] == before]
                if places and not any(after in words[p + 1 : p + 1 + _REACH] for p in places):
                    return True
        return False

    def _find_fragments(self) -> tuple[set[str], set[str]]:
        """Tokens that the body has only as the end of a word, and those that it has only as the start."""
        words = self.source.words
        tails, heads = [False] * len(words), [False] * len(words)
        for i, (left, right) in enumerate(pairwise(words)):
            if self.spans[i][1] == self.spans[i + 1][0]:
                syllable = bool(_SYLLABLE.fullmatch(left[-1]) and _SYLLABLE.fullmatch(right))
                tails[i + 1] = syllable or right in ("-", "'s")
                unit = left[-1].isdigit() and (right[0].isalpha() or right[0] == "%")
                heads[i] = unit or (syllable and right not in _ENDINGS)
        return (
            {word for word, places in self.places.items() if all(tails[p] for p in places)},
            {word for word, places in self.places.items() if all(heads[p] for p in places)},
        )

    def _has_space(self, left: str, right: str, guess: bool) -> bool:
        joint = left, right, guess
        if joint not in self.joints:  # the titles of one search share most of theirs
            self.joints[joint] = self._choose_space(*joint)
        return self.joints[joint]

    def _choose_space(self, left: str, right: str, guess: bool) -> bool:
        if left.endswith(_TIGHT_AFTER) or right.startswith(_TIGHT_BEFORE):
            return False
        # A straight quote opens or closes, so its spacing elsewhere says nothing of its spacing here.
        if (left, right) in self.gaps and not {left, right} & {"'", '"'}:
            return self.gaps[left, right]
        # Joined, these would make a number or a word that the body lacks.
        edges = left[-1] + right[0]
        return guess or (edges.isascii() and edges.isalnum() and right != "n't") or left == ","

    def _form(self, token: str) -> str:
        if places := self.places.get(token):
            # A capital that only opens a sentence is not the word's own.
            place = next((p for p in places if not self.source.opens_sentence[p]), places[0])
            start, end = self.spans[place]
            form = spelled(token, self.source.text[start:end])
            known = self.lexicon.index.get(token)
            if known and self.source.opens_sentence[place] and form.istitle():
                return self.lexicon.spellings[known - RESERVED]
            return form
        if token.upper() != token.lower():
            inside = re.search(rf"(?<=[\w,] ){re.escape(token)}\b", self.source.text, re.IGNORECASE)
            if inside:
                return inside[0]
        return self.lexicon.spellings[self.lexicon.index[token] - RESERVED]


def write_out(
    found: list[Hypothesis], source: SelectedBody, lexicon: TitleVocabulary, trim: bool
) -> list[Draft]:
    """Turn a search's hypotheses into readable titles. `trim` takes dangling words from their ends."""
    detokenize = Detokenizer(source, lexicon)
    drafts = []
    for title in found:
        tokens = lexicon.tokens(title.ids, source)
        kept = trimmed(tokens) if trim else slice(None)
        raw = detokenize(tokens[kept], title.spaced[kept])
        text = tidy(raw)
        mended = text != raw or len(tokens[kept]) < len(tokens)
        flawed = mended or detokenize.breaks_a_word(tokens, title.spaced) or detokenize.strands_a_word(tokens)
        drafts.append(Draft(text, tokens[kept], title.log_probability, flawed))
    return drafts
