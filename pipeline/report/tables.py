"""The rows of the tables in a model's or an embedding's details."""

import base64
from typing import Any, NamedTuple

import numpy as np

from pipeline.base.files import read_json
from pipeline.base.messages import restore_messages
from pipeline.metrics.classification import confusion
from pipeline.report.confusion import ShownMatrix, shown_matrix
from pipeline.report.mistakes import weakest_classes
from pipeline.report.phrases import Phrase, say
from pipeline.report.scores import MIN_ROWS, Result, held_out_rows, is_multilabel

_OWN_MLFLOW = "http://127.0.0.1:5000/"
_MIN_OCCURRENCES = 5  # of a word in a class, for its attention to be shown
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
_EMBEDDING_SCORES = {
    "similarity": say(
        "Word similarity (Spearman's ρ; higher is better)", "단어 유사도(스피어만 ρ, 높을수록 좋음)"
    ),
    "similarity_coverage": say("Share of word pairs that it knows", "아는 단어 쌍의 비율"),
    "analogy_coverage": say("Share of analogies whose words it knows", "단어를 모두 아는 유추 문제의 비율"),
}


class Picture(NamedTuple):
    name: str
    caption: Phrase
    address: str
    """A data: URL that holds the PNG."""


class ClassAttention(NamedTuple):
    """A word's attention weights in the documents of one class."""

    label: str
    occurrences: int
    lower_quartile: float
    median: float
    upper_quartile: float


def run_link(model: Result) -> str | None:
    """The run's page on a team's server. None for the workspace's own MLflow, whose port `munseo ui` picks."""
    return None if model["link"].startswith(_OWN_MLFLOW) else model["link"]


def detail(result: Result, name: str) -> Any:
    """Read a JSON file that only some kinds of entry export. Empty if this one has none."""
    path = result["folder"] / "details" / name
    return read_json(path) if path.exists() else {}


def pictures(result: Result) -> list[Picture]:
    """The figures that the entry's own stage drew."""
    if result.get("test_documents", MIN_ROWS) < MIN_ROWS:
        return []
    return [
        Picture(name, caption, "data:image/png;base64," + base64.b64encode(path.read_bytes()).decode())
        for name, caption in _CAPTIONS.items()
        for path in result["folder"].glob(f"*/{name}.png")
    ]


def confusion_matrix(model: Result) -> ShownMatrix | None:
    """The held-out rows' matrix. None for multi-label data, or with too few rows."""
    if is_multilabel(model) or held_out_rows(model) < MIN_ROWS:
        return None
    answers = model["answers"]
    return shown_matrix(*confusion(np.array(answers.truth), np.array(answers.predicted)))


def class_order(model: Result) -> list[str]:
    """Every class, by rising F1 on the held-out rows. Those that only test has come last."""
    held_out = model.get("held_out", {}).get("classes", {})
    ordered = [*weakest_classes(held_out), *weakest_classes(model["classes"]), *held_out, *model["classes"]]
    return list(dict.fromkeys(ordered))


def candidates(model: Result) -> list[dict[str, Any]]:
    """What a `best` model tried."""
    return [restore_messages(candidate) for candidate in detail(model, "candidates.json")]


def attention_by_class(model: Result) -> list[ClassAttention]:
    """The attention on the word of word_attention.json, if two classes or more have it often enough."""
    by_class = detail(model, "word_attention.json").get("weights", {})
    classes = [
        ClassAttention(label, len(weights), *np.quantile(weights, [0.25, 0.5, 0.75]).tolist())
        for label, weights in sorted(by_class.items(), key=lambda item: -len(item[1]))
        if len(weights) >= _MIN_OCCURRENCES
    ]
    return classes if len(classes) > 1 else []


def embedding_scores(embedding: Result) -> list[tuple[Phrase | str, float]]:
    """An embedding's scores by name, without the analogy distances, which have a table of their own."""
    return [
        (_EMBEDDING_SCORES.get(key, key.replace("_", " ")), value)
        for key, value in embedding["metrics"].items()
        if key in _EMBEDDING_SCORES or not key.startswith("analogy_")
    ]
