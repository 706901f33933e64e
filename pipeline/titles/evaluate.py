"""Scoring a title model on test documents, beside two baselines that need no training."""

from collections.abc import Callable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader

from pipeline.base.errors import MunseoError
from pipeline.base.files import write_text
from pipeline.metrics.rouge import letters, repeats, rouge, words
from pipeline.text.documents import Documents, Sentences
from pipeline.titles.grounding import Body, unsupported
from pipeline.titles.predictions import BASELINES, cut, write_predictions
from pipeline.titles.source import locate
from pipeline.titles.textrank import best_first
from pipeline.training.model import Model

Tokenize = Callable[[Sequence[str]], list[Sentences]]

_PAGE_DOCUMENTS, _PAGE_LETTERS = 200, 3000
_SAMPLES, _SAMPLE_LETTERS = 10, 300
_LONGEST_SENTENCE = 500  # tokens; text without full stops is one sentence


def sentence_text(text: str, sentences: Sentences, number: int) -> str:
    """One sentence of a document, as the text spells it."""
    if not sentences:
        return ""
    before = list(chain.from_iterable(sentences[:number]))
    sentence = sentences[number][:_LONGEST_SENTENCE]
    spans = locate(text, before + sentence)
    return text[spans[len(before), 0] : spans[-1, 1]]


def baselines(documents: Documents) -> dict[str, list[tuple[str, list[str]]]]:
    """Each baseline's title for each document, as text and as tokens."""
    found: dict[str, list[tuple[str, list[str]]]] = {name: [] for name in BASELINES}
    for text, sentences in zip(documents.texts, documents.tokens, strict=True):
        central = int(best_first(sentences, "textrank")[0]) if sentences else 0
        for titles, number in zip(found.values(), (0, central), strict=True):
            tokens = sentences[number][:_LONGEST_SENTENCE] if sentences else []
            titles.append((sentence_text(text, sentences, number), tokens))
    return found


def measure(
    titles: Sequence[str], tokens: Sequence[list[str]], documents: Documents, flagged: Sequence[bool]
) -> dict[str, np.ndarray]:
    """Each metric's value for each document."""
    rows = []
    columns = (titles, tokens, documents.titles, documents.title_tokens, flagged)
    for title, ours, true, theirs, flag in zip(*columns, strict=True):
        by_letter = rouge(letters(title), letters(true or ""))
        rows.append(
            {
                **rouge(words(ours), words(theirs or [])),
                **{f"{name}_letters": value for name, value in by_letter.items()},
                "repetition_rate": repeats(ours),
                "unsupported_rate": flag,
            }
        )
    return {name: np.array([row[name] for row in rows], float) for name in rows[0]}


def means(scores: dict[str, np.ndarray]) -> dict[str, float]:
    """Each metric's mean over the documents."""
    return {name: float(values.mean()) for name, values in scores.items()}


def interval(values: np.ndarray) -> list[float]:
    """The 95% percentile bootstrap interval of the mean."""
    rng = np.random.default_rng(0)
    return np.quantile([rng.choice(values, len(values)).mean() for _ in range(1000)], [0.025, 0.975]).tolist()


def score_baselines(found: dict[str, list[tuple[str, list[str]]]], documents: Documents) -> dict[str, Any]:
    """The mean metrics of each baseline, given what `baselines` returned."""
    scores = {}
    for name, pairs in found.items():
        titles = [title for title, _ in pairs]
        flagged = [
            bool(unsupported(t, [], Body(body))) for t, body in zip(titles, documents.texts, strict=True)
        ]
        scores[name] = means(measure(titles, [tokens for _, tokens in pairs], documents, flagged))
    return scores


def retokenized(titles: Sequence[str], tokenize: Tokenize) -> list[list[str]]:
    """The titles' tokens. Users get text, and its spacing changes its morphemes, so the text is what is scored."""
    return [list(chain.from_iterable(sentences)) for sentences in tokenize(titles)]


def evaluate(model: Model, test: Documents, tokenize: Tokenize, folder: Path) -> dict[str, Any]:
    """Write titles.html and predictions.parquet into `folder`, and return the scores."""
    if not len(test):
        raise MunseoError("No test document has a title.", "Give the test split some.")
    answers = model.answer(test)
    titles = [answer["title"] for answer in answers]
    scores = measure(titles, retokenized(titles, tokenize), test, ["unsupported" in a for a in answers])
    extracts = baselines(test)
    columns: dict[str, Sequence[str | None]] = {
        "id": test.ids,
        "text": test.texts,
        "title": test.titles,
        "generated": titles,
        **{BASELINES[name]: [title for title, _ in pairs] for name, pairs in extracts.items()},
    }
    write_predictions(folder / "predictions.parquet", columns)
    result: dict[str, Any] = {
        "metrics": means(scores),
        "interval": interval(scores["rougeL"]),
        "baselines": score_baselines(extracts, test),
        "samples": [
            {"text": cut(text, _SAMPLE_LETTERS), "title": true, "generated": title}
            for text, true, title in zip(test.texts[:_SAMPLES], test.titles, titles, strict=False)
        ],
    }
    shown = [
        {
            "id": test.ids[i],
            "text": cut(test.texts[i], _PAGE_LETTERS),
            "true": test.titles[i],
            "score": score,
            **answers[i],
        }
        for i, score in enumerate(scores["rougeL"][:_PAGE_DOCUMENTS])
    ]
    page = Environment(loader=PackageLoader("pipeline.titles", "."), autoescape=True).get_template(
        "titles.html.j2"
    )
    systems = {"model": result["metrics"], **result["baselines"]}
    write_text(folder / "titles.html", page.render(systems=systems, documents=shown, total=len(test)))
    return result
