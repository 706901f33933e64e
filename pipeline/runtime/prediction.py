"""What a model answers for one text."""

import math
import re
from collections.abc import Sequence
from itertools import zip_longest
from typing import Literal, TypedDict

from pipeline.text.labels import join_labels

Target = Literal["label", "title"]
ReviewReason = Literal["unfamiliar", "torn", "no_threshold"]


class Prediction(TypedDict, total=False):
    """A classifier always gives `label`, `confidence` and `scores`, and a title model `title`."""

    label: str
    """The most probable class."""
    labels: list[str]
    """Multi-label only: every class over its threshold, the most probable first."""
    confidence: float
    """From 0 to 1: the probability of the answer, lowered for text unlike any that the model learned from."""
    needs_review: bool
    """Only with a target precision. The answers for which it is false are right that often."""
    review_reason: ReviewReason
    """Only where `needs_review` is true."""
    path: list[str]
    """Only if the labels form a tree: the names from the top level down to `label`."""
    sure_path: list[str]
    """Only with a target precision too: the longest start of `path` that meets it, perhaps empty."""
    scores: dict[str, float]
    """Each class's calibrated probability."""
    title: str
    alternatives: list[str]
    """The next best titles, with the setting `top`."""
    unsupported: list[str]
    """Names and numbers in a title that its body lacks."""
    problem: str
    """Why a row of a file could not be read."""


def review_reason(probability: float, confidence: float, threshold: float) -> ReviewReason:
    """Say why an answer's confidence, which is its probability times its text's familiarity, is too low.

    `unfamiliar`: the text is unlike the training data. `torn`: no class stands out. `no_threshold`: the model
    can't promise the target precision for any answer.
    """
    if math.isinf(threshold):
        return "no_threshold"
    familiarity = confidence / probability if probability else 1.0
    return "unfamiliar" if probability >= threshold or familiarity < probability else "torn"


def required_fields(target: Target, multilabel: bool, has_tree: bool = False) -> list[str]:
    """The keys that every prediction of such a model has, in order."""
    if target == "title":
        return ["title"]
    if multilabel:
        return ["label", "labels", "confidence", "scores"]
    return ["label", "confidence", "scores", "path"] if has_tree else ["label", "confidence", "scores"]


def label_cell(prediction: Prediction) -> str:
    """A classifier's labels in the form of `Documents.labels`."""
    return join_labels(prediction.get("labels") or [prediction["label"]])


def as_columns(prediction: Prediction, levels: Sequence[str] = ()) -> dict[str, object]:
    """The cells that a prediction adds to a table. The label's own `score` stands before the full `scores`.

    `levels` names the levels of the model's tree. Each gets a column, and with a precision `sure_LEVEL` too.
    """
    columns = {key: value for key, value in prediction.items() if key not in ("scores", "review_reason")}
    for prefix, path in (("", prediction.get("path")), ("sure_", prediction.get("sure_path"))):
        if path is not None and levels:
            columns.update(zip_longest(_level_columns(levels, prefix), path, fillvalue=""))
    if "scores" in prediction:
        columns["score"] = prediction["scores"][prediction["label"]]
        columns["scores"] = prediction["scores"]
    if "needs_review" in prediction:
        columns["review_reason"] = prediction.get("review_reason", "")
    return columns


def _level_columns(levels: Sequence[str], prefix: str) -> list[str]:
    """A level that is named like one of an answer's own columns, such as `label`, is `level_N` instead."""
    taken = {*Prediction.__annotations__, "score"}
    return [
        prefix + (f"level_{number}" if re.sub(r"_\d+$", "", name.casefold()) in taken else name)
        for number, name in enumerate(levels, 1)
    ]
