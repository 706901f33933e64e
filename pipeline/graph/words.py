"""Which words become nodes."""

import numpy as np

from pipeline.base.errors import MunseoError
from pipeline.base.locate import Locator
from pipeline.graph.settings import GraphSettings
from pipeline.text.documents import Tokens
from pipeline.text.normalize import Language, normalize

_LONG_DOCUMENT = 50  # mean tokens; in shorter ones, such as reviews, "not" and "!" carry the label
_MIN_COUNTS = (5, 4, 3, 2)
_KEPT_SHARE = 0.95

# Grammar only. scikit-learn's English list also holds topical words, such as "interest" and "system".
_BUILTIN = {
    "en": """a an the this that these those each any all both few more most other some such own same
        i me my myself we us our ours ourselves you your yours yourself yourselves he him his himself
        she her hers herself it its itself they them their theirs themselves
        what which who whom when where why how here there then now once again further only just so too very
        am is are was were be been being have has had having do does did doing can will should
        and but or nor if because as until while than no not
        of at by for with about against between into through during before after above below
        to from up down in out on off over under 's 'm 'd 're 've 'll n't s t d m re ve ll""",
    "ko": """이 가 은 는 을 를 의 에 에서 에게 에는 에도 에서는 께 로 으로 로는 으로는 와 과 도 만 까지 부터 보다
        처럼 이나 나 이며 며 고 라고 이라고 이라는 라는 다 이다 인 들 적 것 수 등 및 그 저 또 또는 그리고 그러나
        하다 하는 한 할 하고 하여 해 했다 한다 합니다 되다 된 되는 됐다 된다 있다 있는 있습니다 입니다""",
}


def load_stop_words(settings: GraphSettings, locate: Locator) -> GraphSettings:
    """The same settings with a stop word file's contents in place of its name."""
    if not settings.side_files():
        return settings
    path = locate(settings.side_files()[0])
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except (UnicodeDecodeError, OSError) as error:
        raise MunseoError(
            f"The stop word file {path} can't be read ({error}).", "Save it as UTF-8, with a word a line."
        ) from None
    return settings.model_copy(update={"stop_words": [line.strip() for line in lines if line.strip()]})


def choose_words(tokens: Tokens, settings: GraphSettings, language: Language) -> list[str]:
    """The words of the graph, commonest first."""
    counts = np.where(_is_stop_word(tokens, settings, language), 0, tokens.counts())
    least = settings.min_count or _automatic_min_count(counts)
    kept = np.flatnonzero(counts >= least)
    if not len(kept):
        raise MunseoError(
            f"No word is left for the graph of {len(tokens):,} documents.",
            "Set `min_count: 1` or `stop_words: none`, or add documents.",
        )
    count_of = {tokens.words[i]: int(counts[i]) for i in kept.tolist()}
    ranked = sorted(count_of, key=lambda word: (-count_of[word], word))
    return ranked[: settings.max_words]


def _automatic_min_count(counts: np.ndarray) -> int:
    """The highest minimum count that keeps 95% of the tokens.

    Never 1: a word seen once joins no two documents, and only lets the network memorize its own.
    """
    enough = (least for least in _MIN_COUNTS if counts[counts >= least].sum() >= _KEPT_SHARE * counts.sum())
    return next(enough, _MIN_COUNTS[-1])


def _is_stop_word(tokens: Tokens, settings: GraphSettings, language: Language) -> list[bool]:
    """For each of `tokens.words`, whether it is a stop word, in any case. `builtin` includes punctuation."""
    named = settings.stop_words
    if settings.side_files():
        raise ValueError("call load_stop_words first")
    builtin = named == "builtin" or (named == "auto" and len(tokens.ids) >= _LONG_DOCUMENT * len(tokens))
    listed = named if isinstance(named, list) else []
    if builtin:
        listed = _BUILTIN[language].split()
    stop = {normalize(word).lower() for word in listed}
    return [word.lower() in stop or (builtin and not any(map(str.isalnum, word))) for word in tokens.words]
