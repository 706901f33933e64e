"""What a model answers for one text."""

import math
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


def required_fields(target: Target, multilabel: bool) -> list[str]:
    """The keys that every prediction of such a model has, in order."""
    if target == "title":
        return ["title"]
    return ["label", "labels", "confidence", "scores"] if multilabel else ["label", "confidence", "scores"]


def label_cell(prediction: Prediction) -> str:
    """A classifier's labels in the form of `Documents.labels`."""
    return join_labels(prediction.get("labels") or [prediction["label"]])


def as_columns(prediction: Prediction) -> dict[str, object]:
    """The cells that a prediction adds to a table. The label's own `score` stands before the full `scores`."""
    columns = {key: value for key, value in prediction.items() if key not in ("scores", "review_reason")}
    if "scores" in prediction:
        columns["score"] = prediction["scores"][prediction["label"]]
        columns["scores"] = prediction["scores"]
    if "needs_review" in prediction:
        columns["review_reason"] = prediction.get("review_reason", "")
    return columns
