"""Prepare a file and train on it as the stages do, but in this process, without DVC or MLflow."""

import csv
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from benchmarks.corpora import WORK
from pipeline.base.locate import Locator
from pipeline.classify.base import Classifier
from pipeline.classify.ensemble import Ensemble, EnsembleSettings, TrainedMember
from pipeline.corpus.prepare import prepare
from pipeline.corpus.settings import DatasetSettings
from pipeline.models import ENSEMBLE, model_class
from pipeline.text.parquet import read_columns, read_documents
from pipeline.text.processor import TextProcessor
from pipeline.text.tokenize_file import tokenize_file
from pipeline.training.model import FitContext
from pipeline.training.saving import Provenance, save_model


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[str]]) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


class Team:
    """One prepared file, which has the columns `text` and `label`, and the models that are trained on it."""

    def __init__(
        self,
        folder: Path,
        source: Path,
        split: str = "hash",
        encoder: str = "none",
        language: str | None = None,
    ) -> None:
        self.folder = folder
        self.encoder = encoder
        self.models: dict[str, Classifier] = {}
        entry = {
            "source": str(source),
            "text": "text",
            "label": "label",
            "split": split,
            "language": language,
        }
        settings = DatasetSettings.parse(entry, "team")
        card = prepare(settings, Locator(folder, folder), folder)
        path = folder / "tokenized.parquet"
        tokenize_file(folder / "documents.parquet", path, None)
        self.text = TextProcessor(card["language"], settings.clean)
        self.train = read_documents(path, ["train"], "label", tokenized=False)
        self.validation = read_documents(path, ["validation"], "label", tokenized=False)
        self.test_rows = read_columns(path, ["test"], ("key", "text", "label", "split"))
        rows = read_documents(path, ["train"], tokenized=False)
        unlabelled = rows.take([row for row, label in enumerate(rows.labels) if label is None])
        self.context = FitContext(card["language"], unlabelled=lambda: unlabelled, cache=WORK / "cache")

    def trained(self, kind: str) -> Classifier:
        """The model of this kind, trained and saved in `folder / kind` at the first call.

        The ensemble is of `best` and `linear`, and the student's teacher is `best`.
        """
        if kind in self.models:
            return self.models[kind]
        model = self._untrained(kind)
        teacher = None
        if kind == "student":
            self.trained("best")
            teacher = self.folder / "best"
        model.fit(self.train, self.validation, replace(self.context, features=teacher))
        (folder := self.folder / kind).mkdir()
        provenance = Provenance(self.test_rows, teacher=teacher)
        save_model(folder, kind, model, self.text, self.train, self.validation, provenance)
        self.models[kind] = model
        return model

    def _untrained(self, kind: str) -> Classifier:
        if kind == ENSEMBLE:
            ensemble = Ensemble(EnsembleSettings())
            ensemble.members = [TrainedMember(name, name, self.trained(name)) for name in ("best", "linear")]
            return ensemble
        settings = {"encoder": self.encoder} if kind == "best" else {}
        model = model_class(kind)(model_class(kind).settings_class.parse(settings, kind))
        assert isinstance(model, Classifier)
        return model
