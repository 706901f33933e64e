"""The sets on which titles are measured. The series tags here are model-written."""

import random
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from benchmarks.corpora import splits, tokenized
from pipeline.text.documents import Documents, Tokenize, Tokens
from pipeline.text.processor import TextProcessor

# As in a newspaper, a series goes with a topic, but most of the time nothing in the body announces it.
_SERIES = {
    "산림": "[주말 숲 교실] ",
    "장관": "[현장을 가다] ",
    "농업": "【들녘 편지】 ",
    "기업": "오늘의 기업 소식 | ",
    "안전": "안전 제일 365: ",
    "국제": "<지구촌 한 바퀴> ",
}
_ANY_TOPIC = ("[단독] ", "[기획] ", "뉴스 한입 ")
_SUFFIX = " (종합)"
ADDED_TAGS = [tag.strip(" |:") for tag in (*_SERIES.values(), *_ANY_TOPIC, _SUFFIX)]
_TAGGED_TRAIN = 6000
_REUTERS = {
    "source": "en/r52.jsonl.xz",
    "language": "en",
    "text": "body",
    "title": "title",
    "label": "none",
    "split": "split",
    "tokenizer": "simple",
}


@dataclass(frozen=True)
class TitleSet:
    train: Documents
    validation: Documents
    test: Documents
    text: TextProcessor


def _open(folder: Path) -> TitleSet:
    return TitleSet(*splits(folder, "title"), TextProcessor.load(folder))


def _retitled(documents: Documents, titles: list[str], tokenize: Tokenize) -> Documents:
    tokens = [list(chain.from_iterable(sentences)) for sentences in tokenize(titles)]
    return replace(documents, titles=[*titles], title_tokens=[*tokens])


def _with_tags(documents: Documents, tokenize: Tokenize, seed: int) -> Documents:
    """Six in ten titles on a series' topic get its tag, and a tenth of those bodies open with it."""
    rng, texts, sentences, titles = random.Random(seed), list(documents.texts), list(documents.tokens), []
    for i, title in enumerate(documents.titles):
        series = next((tag for topic, tag in _SERIES.items() if topic in texts[i][:300]), "")
        series = series if rng.random() < 0.6 else ""
        if series and rng.random() < 0.1:
            texts[i], sentences[i] = f"{series}\n{texts[i]}", tokenize([series])[0] + sentences[i]
        prefix = rng.choice(_ANY_TOPIC) if rng.random() < 0.15 else ""
        suffix = _SUFFIX if rng.random() < 0.1 else ""
        titles.append(f"{prefix}{series}{title}{suffix}")
    return _retitled(
        replace(documents, texts=texts, token_source=Tokens.from_lists(sentences)), titles, tokenize
    )


def press(data_dir: Path) -> TitleSet:
    return _open(tokenized("press", data_dir))


def tagged(data_dir: Path) -> TitleSet:
    """A third of the press releases, with tags added to about half of the titles."""
    whole = press(data_dir)
    train = whole.train.take(range(0, len(whole.train), len(whole.train) // _TAGGED_TRAIN))
    parts = enumerate((train, whole.validation, whole.test))
    train, validation, test = (_with_tags(part, whole.text.tokenizer.tokenize, seed) for seed, part in parts)
    return TitleSet(train, validation, test, whole.text)


def reuters(data_dir: Path) -> TitleSet:
    """R52's articles, with every fifth of its test part. Its headlines are all capitals, and are put in title case."""
    whole = _open(tokenized("reuters-titles", data_dir, _REUTERS))
    train, validation, test = (
        replace(part, titles=[(title or "").title().replace("'S", "'s") for title in part.titles])
        for part in (whole.train, whole.validation, whole.test.take(range(0, len(whole.test), 5)))
    )
    return TitleSet(train, validation, test, whole.text)


def bbc(data_dir: Path) -> TitleSet:
    return _open(tokenized("bbc-titles", data_dir, {"source": "sample:bbc", "title": "first-line"}))


SETS: dict[str, Callable[[Path], TitleSet]] = {
    "press": press,
    "tagged": tagged,
    "reuters": reuters,
    "bbc": bbc,
}
