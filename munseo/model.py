"""A trained model, over lists and pandas."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from munseo.texts import as_texts, is_pandas
from pipeline.runtime.model import TrainedModel
from pipeline.text.explanation import Explanation
from pipeline.text.labels import in_label_order


@dataclass(frozen=True)
class LoadedModel:
    trained: TrainedModel
    text_columns: list[str]
    """The columns of a DataFrame that it reads."""

    def __repr__(self) -> str:
        return f"<munseo.LoadedModel: {self.trained.kind}, from {self.trained.folder}>"

    @property
    def labels(self) -> list[Any]:
        """A classifier's classes. Those of a saved estimator have the order and the type of its `classes_`."""
        return list(self.trained.manifest.classes.values()) or self.trained.model.labels

    def predict(self, texts: Any, precision: float | None = None) -> Any:
        """An answer for each text: a list of dicts, or for a Series or DataFrame a DataFrame with its index."""
        answers = self.trained.predict(as_texts(texts, self.text_columns), precision)
        classes = self.trained.manifest.classes
        if any(name != label for name, label in classes.items()):
            answers = [_with_given_labels(answer, classes) for answer in answers]
        # An empty DataFrame has the columns too, which only an answer shows.
        shown = answers[:1] or self.trained.predict("", precision)
        columns = [name for name in shown[0] if name != "review_reason"]
        if "needs_review" in columns and "label" in columns:
            columns.append("review_reason")
        return _like(texts, answers, columns)

    def predict_proba(self, texts: Any) -> Any:
        """Probabilities, [texts, labels]: an array, or for a Series or DataFrame a DataFrame with its index."""
        scores = self.trained.predict_proba(as_texts(texts, self.text_columns))
        if classes := self.trained.manifest.classes:
            scores = in_label_order(scores, self.trained.model.labels, list(classes))
        return _like(texts, scores, self.labels)

    def explain(self, text: str) -> Explanation:
        """Which words and sentences drove a classifier's label."""
        return self.trained.explain(text)


def _with_given_labels(answer: Any, classes: dict[str, Any]) -> Any:
    """Replace each label's name by the value that the estimator was given for it."""
    answer["label"] = classes[answer["label"]]
    answer["scores"] = {label: answer["scores"].get(name, 0.0) for name, label in classes.items()}
    if "labels" in answer:
        answer["labels"] = [classes[name] for name in answer["labels"]]
    return answer


def _like(given: Any, rows: Any, columns: list[Any]) -> Any:
    if not is_pandas(given):
        return rows
    import pandas

    return pandas.DataFrame(rows, given.index, columns)


def load(
    name: str | Path, device: str = "cpu", precision: float | None = None, min_confidence: float | None = None
) -> LoadedModel:
    """Open a model's folder or, from within a workspace, `NAME`, `NAME@champion` or `NAME@3`.

    With a `precision` such as 0.95, answers have `needs_review`, and the others are right so often.
    A title model takes a `min_confidence` in its place.
    """
    from pipeline.cli.trained import find_model

    source = find_model(str(Path(name).expanduser()), None, device, precision, min_confidence)
    trained = source.load()
    return LoadedModel(trained, source.columns_of(trained))
