"""Scoring a title model on test documents, beside two baselines that need no training."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader

from pipeline.base.errors import MunseoError
from pipeline.base.files import write_text
from pipeline.metrics.rouge import letters, repeats, rouge, words
from pipeline.report.phrases import excerpt
from pipeline.text.documents import Documents, Tokenize, offsets
from pipeline.titles.confidence import coverage_curve
from pipeline.titles.dangling import is_incomplete
from pipeline.titles.grounding import Body, Grounding
from pipeline.titles.predictions import BASELINES, cut, write_predictions
from pipeline.titles.spans import passage
from pipeline.titles.tags import Tags
from pipeline.titles.textrank import best_first
from pipeline.training.model import Model

Extracts = dict[str, list[tuple[str, list[str]]]]

_PAGE_DOCUMENTS, _PAGE_LETTERS = 200, 3000
_SAMPLES, _SAMPLE_LETTERS = 10, 300
_LONGEST_SENTENCE = 500  # tokens; text without full stops is one sentence


def baselines(documents: Documents) -> Extracts:
    """Each baseline's title for each document, as text and as tokens."""
    found: Extracts = {name: [] for name in BASELINES}
    for text, sentences in zip(documents.texts, documents.tokens, strict=True):
        central = int(best_first(sentences, "textrank")[0]) if sentences else 0
        for titles, number in zip(found.values(), (0, central), strict=True):
            tokens = sentences[number][:_LONGEST_SENTENCE] if sentences else []
            start = offsets([len(sentence) for sentence in sentences])[number]
            titles.append((passage(text, sentences, start + np.arange(len(tokens))), tokens))
    return found


class Yardstick:
    """Measures any system's titles for some documents. It asks no model: all that it knows is in the documents."""

    def __init__(self, documents: Documents) -> None:
        self.documents = documents
        self.tags = Tags.learn(documents)
        self.grounding = Grounding.learn(self.tags.strip_all(documents))

    def unsupported(self, title: str, row: int) -> tuple[list[str], list[str]]:
        """The title's tags, and its other numbers and words, that the body of this document lacks."""
        text = self.documents.texts[row]
        tags = [title[start:end].strip() for start, end in self.tags.ungrounded(title, text)]
        return tags, self.grounding.unsupported(self.tags.strip(title, text), Body(text))

    def measure(self, titles: Sequence[str], tokens: Sequence[list[str]]) -> dict[str, np.ndarray]:
        """Each metric's value for each document."""
        rows = []
        columns = (titles, tokens, self.documents.titles, self.documents.title_tokens)
        for row, (title, ours, true, theirs) in enumerate(zip(*columns, strict=True)):
            by_letter = rouge(letters(title), letters(true or ""))
            tags, lacking = self.unsupported(title, row)
            rows.append(
                {
                    **rouge(words(ours), words(theirs or [])),
                    **{f"{name}_letters": value for name, value in by_letter.items()},
                    "repetition_rate": repeats(ours),
                    "unsupported_rate": bool(lacking),
                    "unsupported_tag_rate": bool(tags),
                    "incomplete_rate": is_incomplete(title),
                }
            )
        return {name: np.array([row[name] for row in rows], float) for name in rows[0]}

    def score_baselines(self, found: Extracts) -> dict[str, dict[str, float]]:
        """The mean metrics of each baseline."""
        return {name: means(self.measure(*zip(*pairs, strict=True))) for name, pairs in found.items()}


def means(scores: dict[str, np.ndarray]) -> dict[str, float]:
    """Each metric's mean over the documents."""
    return {name: float(values.mean()) for name, values in scores.items()}


def interval(values: np.ndarray) -> list[float]:
    """The 95% percentile bootstrap interval of the mean."""
    rng = np.random.default_rng(0)
    return np.quantile([rng.choice(values, len(values)).mean() for _ in range(1000)], [0.025, 0.975]).tolist()


def retokenized(titles: Sequence[str], tokenize: Tokenize) -> list[list[str]]:
    """The titles' tokens. Users get text, and its spacing changes its morphemes, so the text is what is scored."""
    return [list(chain.from_iterable(sentences)) for sentences in tokenize(titles)]


def evaluate(model: Model, test: Documents, tokenize: Tokenize, folder: Path, unit: str) -> dict[str, Any]:
    """Write titles.html and predictions.parquet into `folder`, and return the scores.

    `unit` names the tokenizer, over whose tokens ROUGE is counted.
    """
    if not len(test):
        raise MunseoError("No test document has a title.", "Give the test split some.")
    answers = model.answer(test)
    titles = [answer["title"] for answer in answers]
    yardstick = Yardstick(test)
    scores = yardstick.measure(titles, retokenized(titles, tokenize))
    extracts = baselines(test)
    columns: dict[str, Sequence] = {
        "id": test.ids,
        "text": test.texts,
        "title": test.titles,
        "generated": titles,
        **{BASELINES[name]: [title for title, _ in pairs] for name, pairs in extracts.items()},
    }
    curves = {}
    if fitted := getattr(model, "confidence", None):
        columns["confidence"] = [answer["confidence"] for answer in answers]
        thresholds = [point.min_confidence for point in fitted.curve]
        on_test = coverage_curve(np.array(columns["confidence"]), scores["rougeL"], thresholds)
        curves = {"validation": list(map(asdict, fitted.curve)), "test": list(map(asdict, on_test))}
    write_predictions(folder / "predictions.parquet", columns)
    result: dict[str, Any] = {
        "metrics": means(scores),
        "rouge_unit": unit,
        "interval": interval(scores["rougeL"]),
        "baselines": yardstick.score_baselines(extracts),
        "confidence_curves": curves,
        "samples": [
            {"text": excerpt(text, _SAMPLE_LETTERS), "title": true, "generated": title}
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
            "unsupported": list(chain(*yardstick.unsupported(titles[i], i))),
            "incomplete": scores["incomplete_rate"][i],
        }
        for i, score in enumerate(scores["rougeL"][:_PAGE_DOCUMENTS])
    ]
    page = Environment(loader=PackageLoader("pipeline.titles", "."), autoescape=True).get_template(
        "titles.html.j2"
    )
    systems = {"model": result["metrics"], **result["baselines"]}
    html = page.render(systems=systems, curves=curves, documents=shown, total=len(test), unit=unit)
    write_text(folder / "titles.html", html)
    return result
