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
    """From 0 to 1: the probability of the answer, lowered for text unlike any that the model learned from.
    For a title, the ROUGE-L that it is expected to have, lowered if it has a fault."""
    needs_review: bool
    """Only with a target precision, and then the other answers are right that often. For titles, only with a
    `min_confidence`."""
    review_reason: ReviewReason
    """Only where a classifier's `needs_review` is true."""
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
