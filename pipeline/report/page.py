"""reports/index.html: one file that needs no network."""

import base64
from pathlib import Path
from typing import Any

import numpy as np

from pipeline.base.files import read_json
from pipeline.base.messages import restore_messages
from pipeline.report import advice, findings, lead, messages, plots, scores
from pipeline.report.confusion import most_confused
from pipeline.report.phrases import Phrase, page_language, say
from pipeline.report.scores import FEWEST_ROWS, Result
from pipeline.report.templating import render_page

_FEWEST_WEIGHTS = 5
# The figures that only their stage can draw. The page draws the others itself, in the reader's language.
_CAPTIONS = {
    "documents": say(
        "The test documents' embeddings, by class (t-SNE)", "테스트 문서의 임베딩 분포(클래스별, t-SNE)"
    ),
    "vectors": say(
        "Frequent words, near those of similar meaning (t-SNE)",
        "자주 나오는 단어의 분포. 뜻이 비슷할수록 가깝습니다(t-SNE)",
    ),
}


def _pictures(result: Result) -> list[tuple[str, Phrase, str]]:
    """Each figure's name, caption and data address."""
    if result.get("test_documents", FEWEST_ROWS) < FEWEST_ROWS:
        return []
    return [
        (name, caption, "data:image/png;base64," + base64.b64encode(path.read_bytes()).decode())
        for name, caption in _CAPTIONS.items()
        for path in result["folder"].glob(f"*/{name}.png")
    ]


def _confusion(model: Result) -> dict[str, list[tuple[int, float]]]:
    """For each true class that is shown, each predicted one's count and share. Empty with too few documents."""
    confusion = model.get("confusion")
    if not confusion or model["test_documents"] < max(FEWEST_ROWS, 2 * len(confusion["labels"])):
        return {}
    shown, shares = most_confused(np.array(confusion["counts"]))
    return {
        confusion["labels"][true]: [
            (confusion["counts"][true][predicted], share) for predicted, share in zip(shown, row, strict=True)
        ]
        for true, row in zip(shown, shares.tolist(), strict=True)
    }


def _attention(model: Result) -> tuple[str, list[tuple[str, int, list[float]]]] | None:
    """A word, and for each class that has it often enough, its count and the quartiles of its attention."""
    found = _detail(model["folder"], "word_attention.json")
    classes = [
        (label, len(weights), np.quantile(weights, [0.25, 0.5, 0.75]).tolist())
        for label, weights in sorted(found.get("weights", {}).items(), key=lambda item: -len(item[1]))
        if len(weights) >= _FEWEST_WEIGHTS
    ]
    return (found["word"], classes) if len(classes) > 1 else None


def _detail(folder: Path, name: str) -> Any:
    """A file that only some kinds of model export."""
    path = folder / "details" / name
    return read_json(path) if path.exists() else {}


def render_report(cards: dict[str, dict[str, Any]], results: dict[str, list[Result]]) -> str:
    """The page, from the data cards by name and what `gather` returned."""
    # Templates are named in code, not in one another, since that is where fingerprints find them.
    parts = {
        "lead_part": "lead.html.j2",
        "model_part": "model.html.j2",
        "classifiers_part": "classifiers.html.j2",
        "titlers_part": "titlers.html.j2",
        "charts_part": "charts.html.j2",
        "card_part": "card.html.j2",
    }
    return render_page(
        "report.html.j2",
        say("Munseo report", "Munseo 보고서"),
        page_language([card["language"] for card in cards.values()]),
        cards=cards,
        pictures=_pictures,
        confusion=_confusion,
        attention=_attention,
        detail=_detail,
        restore_messages=restore_messages,
        advice=advice,
        findings=findings,
        lead=lead,
        plots=plots,
        scores=scores,
        term=messages.term,
        translated=messages.translated,
        **parts,
        **results,
    )
