"""Munseo's classifiers as a scikit-learn estimator."""

import shutil
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self, get_args

import numpy as np
import pandas
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from munseo.labels import class_names, read_labels
from munseo.texts import as_texts, is_pandas, text_columns
from munseo.training import train_folder
from munseo.weights import checked_weights, repeated_rows
from pipeline.base.console import log
from pipeline.base.errors import MunseoError, suggest
from pipeline.base.files import atomic_folder
from pipeline.corpus.groups import group_texts
from pipeline.runtime.model import TrainedModel
from pipeline.text.labels import in_label_order
from pipeline.text.normalize import Language, guess_language
from pipeline.text.processor import TextProcessor
from pipeline.text.settings import CleanSettings


class TextClassifier(ClassifierMixin, BaseEstimator):
    """A classifier of raw text that needs no workspace.

    `model` is any classifier of params.yaml, and `settings` its keys there. `language` is guessed if absent.
    `tokenizer` is a data set's key of that name. `cache` is a folder that keeps sentence vectors between fits.
    """

    def __init__(
        self,
        model: str = "best",
        settings: dict[str, Any] | None = None,
        language: Language | None = None,
        tokenizer: str | dict[str, Any] | None = None,
        cache: str | Path | None = None,
    ) -> None:
        self.model = model
        self.settings = settings
        self.language = language
        self.tokenizer = tokenizer
        self.cache = cache

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Train the model.

        Args:
            X: The texts.
            y: A label for each text, None or NaN if it is unlabelled; or, multi-label, a 0/1 matrix.
            groups: For each text, what it shares with related ones, such as its article or its customer.
                A group is held out as a whole. Copies and near-copies are grouped without being named.
            sample_weight: How much each text counts against the others. 0 leaves it out.
        """
        texts = as_texts(X)
        self._text_columns = text_columns(X)
        self.classes_, cells, self._multilabel = read_labels(y)
        if len(texts) != len(cells):
            raise MunseoError(f"There are {len(texts)} texts and {len(cells)} labels.", "Give one for each.")
        if self.language is not None and self.language not in get_args(Language):
            raise MunseoError(
                f"There is no language '{self.language}'.", suggest(self.language, get_args(Language))
            )
        text = TextProcessor(
            self.language or guess_language(texts[:: len(texts) // 1000 + 1]), CleanSettings()
        )
        documents = text(texts)
        found = group_texts(documents.texts, _group_names(groups, len(texts)))
        for warning in found.warnings:
            log.warning("%s", warning)
        documents = replace(documents, labels=cells, stored_groups=found.ids)
        if sample_weight is not None:
            documents = documents.take(repeated_rows(checked_weights(sample_weight, len(texts))))
            documents = replace(documents, keys=[f"{key}-{copy}" for copy, key in enumerate(documents.keys)])
        self._scratch = TemporaryDirectory(ignore_cleanup_errors=True)
        self.model_ = TrainedModel.load(
            train_folder(
                Path(self._scratch.name),
                self.model,
                self.settings or {},
                documents,
                text,
                self.tokenizer,
                self._multilabel,
                Path(self.cache).expanduser() if self.cache else None,
                self._text_columns,
            ),
            (self.settings or {}).get("device", "auto"),
        )
        return self

    def predict_proba(self, X: Any) -> Any:
        """[texts, classes], in the order of `classes_`. It is an array, as scikit-learn's scorers need."""
        return self._in_class_order(self._scores(X))

    def predict(self, X: Any) -> Any:
        """A label for each text, or a 0/1 matrix if multi-label. A Series or DataFrame keeps its index."""
        scores = self._scores(X)
        chosen = self._in_class_order(self.model_.model.decisions.chosen(scores))
        said = chosen.astype(int) if self._multilabel else self.classes_[chosen.argmax(1)]
        if not is_pandas(X):
            return said
        return (
            pandas.DataFrame(said, X.index, self.classes_)
            if self._multilabel
            else pandas.Series(said, X.index)
        )

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy on the labelled rows. If multi-label, all of a row's labels must be right."""
        # A 0/1 matrix is compared by position, whether or not its columns have names.
        tables = (each.to_numpy() if is_pandas(each) else each for each in (self.predict(X), y))
        said, truth = (read_labels(table).cells for table in tables)
        if len(said) != len(truth):
            raise MunseoError(f"There are {len(said)} texts and {len(truth)} labels.", "Give one for each.")
        weights = checked_weights(sample_weight, len(truth)) * [label is not None for label in truth]
        if not weights.any():
            raise MunseoError("No row has a label to score against.", "Give labelled rows.")
        return float(np.average(np.array(said, object) == np.array(truth, object), weights=weights))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the arguments. With `deep`, each key of `settings` is also there as `settings__KEY`."""
        nested = {f"settings__{key}": value for key, value in (self.settings or {}).items()}
        return super().get_params(deep) | (nested if deep else {})

    def set_params(self, **params: Any) -> Self:
        """Set arguments. `settings__c=1` sets one key of `settings`, as a grid search needs."""
        nested = [name for name in params if name.startswith("settings__")]
        changed = {name.removeprefix("settings__"): params.pop(name) for name in nested}
        super().set_params(**params)
        if changed:
            self.settings = {**(self.settings or {}), **changed}
        return self

    def _scores(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "model_")
        return self.model_.predict_proba(as_texts(X, self._text_columns))

    def _in_class_order(self, table: np.ndarray) -> np.ndarray:
        """A class that the model never trained on gets zeros."""
        return in_label_order(table, self.model_.model.labels, class_names(self.classes_))

    def save(self, folder: str | Path) -> None:
        """Write a model's folder, which `munseo.load`, `munseo predict`, `serve` and `package` take."""
        check_is_fitted(self, "model_")
        folder = Path(folder).expanduser()
        if folder.is_file():
            raise MunseoError(f"{folder} is a file, and a model is a folder.", "Name a new or empty one.")
        if folder.exists() and any(folder.iterdir()) and not (folder / "munseo.json").exists():
            raise MunseoError(f"{folder} holds files, and is no model's folder.", "Name a new or empty one.")
        with atomic_folder(folder) as draft:
            shutil.copytree(self.model_.folder, draft, dirs_exist_ok=True)
            classes = self.classes_.tolist()
            if all(isinstance(label, str | int | float) for label in classes):
                named = dict(zip(class_names(self.classes_), classes, strict=True))
                replace(self.model_.manifest, classes=named).seal(draft)

    def __getstate__(self) -> dict[str, Any]:
        """For joblib and copying: the model travels as its files."""
        state = {key: value for key, value in vars(self).items() if key not in ("model_", "_scratch")}
        if hasattr(self, "model_"):
            root = self.model_.folder
            files = (path for path in root.rglob("*") if path.is_file())
            state["files"] = {path.relative_to(root).as_posix(): path.read_bytes() for path in files}
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        files = state.pop("files", None)
        for name, value in state.items():
            setattr(self, name, value)
        if files:
            self._scratch = TemporaryDirectory(ignore_cleanup_errors=True)
            root = Path(self._scratch.name)
            for name, content in files.items():
                (root / name).parent.mkdir(parents=True, exist_ok=True)
                (root / name).write_bytes(content)
            self.model_ = TrainedModel.load(root)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        tags.classifier_tags.multi_label = True
        return tags


def _group_names(groups: Any, texts: int) -> list[str | None] | None:
    """Each text's group as a string. A missing value is no group."""
    if groups is None:
        return None
    values = np.asarray(groups, dtype=object)
    if values.shape != (texts,):
        raise MunseoError(
            f"There are {texts} texts, and `groups` has the shape {values.shape}.",
            "Give one group for each text.",
        )
    return [None if pandas.isna(value) else str(value) for value in values]
