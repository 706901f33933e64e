"""What a model answers for one text."""

from typing import Literal, TypedDict

from pipeline.text.labels import join_labels

Target = Literal["label", "title"]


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
    scores: dict[str, float]
    """Each class's calibrated probability."""
    title: str
    alternatives: list[str]
    """The next best titles, with the setting `top`."""
    unsupported: list[str]
    """Names and numbers in a title that its body lacks."""
    problem: str
    """Why a row of a file could not be read."""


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
    columns = {key: value for key, value in prediction.items() if key != "scores"}
    if "scores" in prediction:
        columns["score"] = prediction["scores"][prediction["label"]]
        columns["scores"] = prediction["scores"]
    return columns
