"""From a name in a workspace to a session."""

from collections.abc import Iterator
from pathlib import Path

from pipeline.base.console import log
from pipeline.base.errors import MunseoError, suggest
from pipeline.base.files import read_json
from pipeline.corpus.settings import DatasetSettings
from pipeline.models import MODELS
from pipeline.pretrained.cache import cached_in
from pipeline.review.advisor import Advisor
from pipeline.review.audit_queue import request_audit_queue
from pipeline.review.check_queue import Opinions, check_queue
from pipeline.review.dataset import Dataset
from pipeline.review.journal import JournalFile
from pipeline.review.label_queue import label_queue
from pipeline.review.session import Session
from pipeline.runtime.folder import TRAINING, Manifest
from pipeline.runtime.record import DataRows, HeldOut
from pipeline.workspace.layout import Workspace


def dataset_named(workspace: Workspace, name: str) -> str:
    """The data set that a model, an ensemble or a data set's own name stands for."""
    name = name.partition("@")[0]
    datasets = workspace.params.get("datasets") or {}
    if name in _models(workspace):
        return workspace.dataset_of(name)
    if name not in datasets:
        raise MunseoError(
            f"params.yaml has no model or data set '{name}'.", suggest(name, [*datasets, *_models(workspace)])
        )
    return name


def model_named(workspace: Workspace, name: str) -> str:
    """A model's own name; for a data set, its `best`, or else another of its trained classifiers."""
    if name.partition("@")[0] in _models(workspace):
        return name
    dataset = dataset_named(workspace, name)
    chosen = next(_trained_classifiers(workspace, dataset), None)
    if chosen is None:
        raise MunseoError(
            f"No classifier of the data set '{dataset}' is trained, and the queues come from one.",
            "Run `dvc repro`. A first model needs a few labelled rows of each class.",
        )
    log.info("Using the model %s.", chosen)
    return chosen + name.removeprefix(dataset)


def open_journal(workspace: Workspace, dataset: str) -> JournalFile:
    entry = workspace.entry("datasets", dataset)
    entry.pop("tokenizer", None)
    settings = DatasetSettings.parse(entry, f"datasets.{dataset}")
    return JournalFile(
        Dataset.load(dataset, settings, workspace.prepared(dataset)),
        workspace.corrections(dataset),
        workspace.state / f"corrections-{dataset}.lock",
    )


def start_session(workspace: Workspace, file: JournalFile, advisor: Advisor, size: int) -> Session:
    """Build the queues."""
    dataset = file.dataset
    if not _is_current(advisor.model.rows, dataset):
        log.warning("The model was trained on other labels than today's. `dvc repro` trains it again.")
    check = check_queue(dataset, _opinions(workspace, dataset, advisor))
    with cached_in(workspace.state / "cache"):
        audit = request_audit_queue(dataset)
        label = label_queue(dataset, advisor, {item.row.key for item in audit[:size]})
        return Session(file, check, label, size, audit)


def _is_current(trained_from: DataRows | None, dataset: Dataset) -> bool:
    if trained_from is None:
        return False
    then = {key: label for key, label in zip(trained_from.keys, trained_from.labels, strict=True) if label}
    return then == {key: row.label for key, row in dataset.rows.items() if row.label}


def _opinions(workspace: Workspace, dataset: Dataset, advisor: Advisor) -> Opinions:
    """The model's own out-of-fold predictions, or else another entry's, or else a linear model's."""
    if own := _stored_opinions(advisor.model.folder, dataset):
        return own
    lack = "The model has no out-of-fold predictions for today's labels"
    for name in _trained_classifiers(workspace, dataset.name):
        if stored := _stored_opinions(workspace.model(name), dataset):
            log.info("%s, so those of %s check them.", lack, name)
            return stored
    from pipeline.review.linear_opinions import linear_opinions

    log.info("%s, so a linear model is cross-validated here to check them.", lack)
    return linear_opinions(dataset, advisor.model.text.language, advisor.multilabel)


def _stored_opinions(folder: Path, dataset: Dataset) -> Opinions | None:
    """Read from a model's folder, without loading the model."""
    manifest = Manifest.read(folder)
    if f"{TRAINING}/held_out.npz" not in manifest.checksums:
        return None
    manifest.verify(folder, training=True)
    held_out = HeldOut.load(folder / TRAINING)
    if held_out.method != "out-of-fold" or not _is_current(DataRows.load(folder / TRAINING), dataset):
        return None
    stored = read_json(folder / "labels.json")
    return Opinions(held_out, stored["labels"], multilabel="thresholds" in stored)


def _models(workspace: Workspace) -> dict[str, dict]:
    return {**(workspace.params.get("models") or {}), **(workspace.params.get("ensembles") or {})}


def _trained_classifiers(workspace: Workspace, dataset: str) -> Iterator[str]:
    """`best` first, then ensembles, then `sentence`, then the others in the order of params.yaml."""
    entries = _models(workspace)

    def preference(name: str) -> tuple[bool, ...]:
        kind = entries[name].get("model")
        return name != f"{dataset}-best", kind != "best", "members" not in entries[name], kind != "sentence"

    for name in sorted(entries, key=preference):
        kind = MODELS.get(entries[name].get("model", ""))
        is_classifier = kind is None or kind.target == "label"
        if is_classifier and workspace.dataset_of(name) == dataset and workspace.model(name).exists():
            yield name
