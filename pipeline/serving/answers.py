"""The columns that `munseo predict` gives for a batch of texts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from json.encoder import encode_basestring
from pathlib import Path

import numpy as np

from pipeline.base.columns import ABSENT, Columns, JsonColumn, cell_text, float_texts, to_columns
from pipeline.base.console import log
from pipeline.base.errors import MunseoError
from pipeline.runtime.model import TrainedModel
from pipeline.runtime.prediction import Prediction

_LONG_SCORE = 1.2345678901234567e-10


@dataclass(frozen=True)
class Detail:
    """What is given of each answer."""

    top: int | None = None
    scores: bool = True
    as_table: bool = False
    """Whether it is for --out. There every row has the same columns, with `score` and one for each level."""

    @classmethod
    def choose(cls, model: TrainedModel, top: int | None, scores: bool | None, out: Path | None) -> "Detail":
        """From --top and --scores. What could not be written is found out here, before the work."""
        if model.model.target != "label":
            if top:
                raise MunseoError("--top is for classifiers.", "A title model has the setting `top`.")
            return cls()
        full = top is None if scores is None else scores
        if full and out and out.suffix.lower() == ".xlsx" and not _fit_in_a_cell(model.model.labels):
            cause = f"The scores of {len(model.model.labels):,} classes don't fit in an Excel cell."
            if scores:
                raise MunseoError(cause, "Use --top without --scores, or write .csv, .jsonl or .parquet.")
            log.warning("%s They are left out; --top K gives the best K.", cause)
            full = False
        return cls(top, full, as_table=out is not None)


@dataclass(frozen=True)
class Answers:
    """The answers to a batch of texts."""

    columns: Columns
    empty: int
    """How many of the texts were empty after cleaning."""


def answer_texts(model: TrainedModel, detail: Detail, texts: Sequence[str]) -> Answers:
    """Answer raw texts. The scores stay an array until they are written as text."""
    documents = model.text(texts)
    empty = documents.texts.count("")
    if model.model.target != "label":
        return Answers(to_columns(model.answer(documents)), empty)

    scores, confidence = model.assess(documents)
    columns = to_columns(model.conclude(scores, confidence, with_scores=False))
    labels = model.model.labels
    all_scores = {"scores": _scores_as_json(scores, labels)} if detail.scores else {}
    if detail == Detail():  # printed in full, an answer is a `Prediction`: its scores follow its confidence
        first: Columns = {
            name: columns[name] for name in ("label", "labels", "confidence") if name in columns
        }
        return Answers({**first, **all_scores, **columns}, empty)

    last: Columns = {}
    if detail.as_table and "needs_review" in columns:
        reasons = columns.pop("review_reason", [ABSENT] * len(texts))
        last["review_reason"] = ["" if reason is ABSENT else reason for reason in reasons]
    if detail.as_table and model.levels:
        columns |= level_columns(columns, model.levels.tree.levels)
    columns["score"] = scores.max(1).tolist()
    columns |= _runners_up(scores, labels, detail.top or 1)
    return Answers({**columns, **all_scores, **last}, empty)


def level_columns(columns: Columns, levels: Sequence[str]) -> Columns:
    """Spread `path` over a column for each level, and `sure_path` likewise over `sure_LEVEL`.

    A level that is named like one of an answer's own columns, such as `label`, is `level_N` instead.
    """
    taken = {*Prediction.__annotations__, "score"}
    spread: Columns = {}
    for prefix in ("", "sure_"):
        paths = columns.get(f"{prefix}path")
        for depth, level in enumerate(levels if paths else ()):
            name = f"level_{depth + 1}" if re.sub(r"_\d+$", "", level.casefold()) in taken else level
            spread[prefix + name] = [path[depth] if depth < len(path) else "" for path in paths or ()]
    return spread


def _runners_up(scores: np.ndarray, labels: list[str], top: int) -> Columns:
    """`label_2`, `score_2` and so on, up to `top`."""
    if top == 1:
        return {}
    ranked = np.argsort(-scores, axis=1, kind="stable")[:, :top]  # [texts, top]
    ranked_scores = np.take_along_axis(scores, ranked, axis=1)
    columns: Columns = {}
    for place in range(1, ranked.shape[1]):
        columns[f"label_{place + 1}"] = [labels[index] for index in ranked[:, place].tolist()]
        columns[f"score_{place + 1}"] = ranked_scores[:, place].tolist()
    return columns


def _scores_as_json(scores: np.ndarray, labels: list[str]) -> JsonColumn:
    """Each row as `{"label": probability, ...}`, without making a dict of it."""
    keys = (encode_basestring(label).replace("%", "%%") for label in labels)
    pattern = "{" + ", ".join(f"{key}: %s" for key in keys) + "}"
    if not np.isfinite(scores).all():  # JSON has no NaN
        return JsonColumn(cell_text(dict(zip(labels, row, strict=True))) for row in scores.tolist())
    texts = float_texts(scores)
    starts = range(0, len(texts), len(labels))
    return JsonColumn(pattern % tuple(texts[start : start + len(labels)]) for start in starts)


def _fit_in_a_cell(labels: list[str]) -> bool:
    from pipeline.corpus.write import EXCEL_CELL

    return len(cell_text(dict.fromkeys(labels, _LONG_SCORE))) <= EXCEL_CELL
