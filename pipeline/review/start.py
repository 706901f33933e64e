"""Start a review: find the data set and the model that a name stands for, and build the queues."""

from collections.abc import Iterator
from pathlib import Path

from pipeline.base.console import log
from pipeline.base.errors import MunseoError, suggest
from pipeline.base.files import read_json
from pipeline.corpus.settings import DatasetSettings
from pipeline.models import MODELS
from pipeline.pretrained.cache import cached_in
from pipeline.review.advisor import Advisor
from pipeline.review.audit_queue import own_audit_queue, request_audit_queue
from pipeline.review.check_queue import OutOfFoldPredictions, check_queue
from pipeline.review.correction_log import CorrectionsFile
from pipeline.review.dataset import Dataset
from pipeline.review.item import Item
from pipeline.review.label_queue import label_queue, unlabelled_rows
from pipeline.review.session import Session
from pipeline.runtime.decisions import StoredLabels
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


def model_named(workspace: Workspace, name: str, optional: bool = False) -> str | None:
    """A model's own name; for a data set, its `best`, or else another of its trained classifiers.

    If the model is `optional`, the lack of one gives None.
    """
    if name.partition("@")[0] in _models(workspace):
        is_missing = "@" not in name and not workspace.is_trained(name)
        return None if optional and is_missing else name
    dataset = dataset_named(workspace, name)
    chosen = next(_trained_classifiers(workspace, dataset), None)
    if chosen is None and optional:
        return None
    if chosen is None:
        raise MunseoError(
            f"No classifier of the data set '{dataset}' is trained, and the queues come from one.",
            "Run `dvc repro`.",
        )
    log.info("Using the model %s.", chosen)
    return chosen + name.removeprefix(dataset)


def dataset_settings(workspace: Workspace, dataset: str) -> DatasetSettings:
    """Parse the data set's entry in params.yaml."""
    entry = workspace.entry("datasets", dataset)
    entry.pop("tokenizer", None)
    return DatasetSettings.parse(entry, f"datasets.{dataset}")


def open_corrections(workspace: Workspace, dataset: str) -> CorrectionsFile:
    """Load a prepared data set, together with its corrections file."""
    settings = dataset_settings(workspace, dataset)
    return CorrectionsFile(
        Dataset.load(dataset, settings, workspace.prepared(dataset)),
        workspace.corrections(dataset),
        workspace.state / f"corrections-{dataset}.lock",
    )


def refuse_own_file(path: Path, workspace: Workspace, dataset: str) -> None:
    """Refuse to write where the data set reads: a source, a source's folder, or the corrections file."""
    for source in dataset_settings(workspace, dataset).sources():
        if path.resolve().is_relative_to((workspace.home / Path(source).expanduser()).resolve()):
            raise MunseoError(
                f"{path} would be read as data, since {source} is a source.", "Write it elsewhere."
            )
    if path.resolve() == workspace.corrections(dataset).resolve():
        raise MunseoError(f"{path} is the corrections file.", "Choose another name.")


def start_session(workspace: Workspace, file: CorrectionsFile, advisor: Advisor | None, size: int) -> Session:
    """Build the queues.

    Args:
        workspace: Holds the models and the cache.
        file: The data set and its corrections, from `open_corrections`.
        advisor: The model that ranks the rows. It may be None only while the data set has no validation rows.
        size: How many rows are drawn from a queue at a time.
    """
    dataset = file.dataset
    if advisor and not _is_current(advisor.model.rows, dataset):
        log.warning("The model was trained on other labels than today's. `dvc repro` trains it again.")
    own_audit = own_audit_queue(dataset, file.read(), size)
    request_audit = request_audit_queue(dataset)
    audited = {item.row.key for item in own_audit + request_audit[:size]}
    if dataset.is_on_first_day:
        # The audit's rows are kept out of the label queue from the start, and offered once there is a model.
        label = _typical_rows(workspace, dataset, advisor, size, audited)
        has_started = advisor or dataset.class_sizes or dataset.listed_classes
        return Session(
            file, check_queue(dataset), label, size, own_audit + request_audit if has_started else []
        )
    assert advisor
    check = check_queue(dataset, _out_of_fold_predictions(workspace, dataset, advisor))
    with cached_in(workspace.state / "cache"):
        label = label_queue(dataset, advisor, audited)
        return Session(file, check, label, size, own_audit + request_audit)


def _typical_rows(
    workspace: Workspace, dataset: Dataset, advisor: Advisor | None, size: int, audited: set[str]
) -> Iterator[Item]:
    """The label queue of the first day."""
    from pipeline.discover.neighbours import sample_by_key
    from pipeline.review.group_queue import group_queue
    from pipeline.review.vectors import best_settings, row_vectors

    eligible = {row.key for row in unlabelled_rows(dataset, audited)}
    if not eligible:
        return iter(())
    outside_test = [row for row in dataset.rows.values() if row.split != "test"]
    rows = [outside_test[position] for position in sample_by_key([row.key for row in outside_test])]
    log.info("Grouping %s texts.", f"{len(rows):,}")
    language = read_json(workspace.prepared(dataset.name) / "card.json")["language"]
    settings = best_settings(workspace, dataset.name)
    vectors = row_vectors(workspace, dataset.name, rows, language, settings)
    return group_queue(rows, vectors, eligible, size, advisor, len(outside_test) / len(rows), settings.seed)


def _is_current(trained_from: DataRows | None, dataset: Dataset) -> bool:
    if trained_from is None:
        return False
    then = {key: label for key, label in zip(trained_from.keys, trained_from.labels, strict=True) if label}
    return then == {key: row.label for key, row in dataset.rows.items() if row.label}


def _out_of_fold_predictions(
    workspace: Workspace, dataset: Dataset, advisor: Advisor
) -> OutOfFoldPredictions:
    """The model's own out-of-fold predictions, or else another entry's, or else a linear model's."""
    if own := _stored_predictions(advisor.model.folder, dataset):
        return own
    lack = "The model has no out-of-fold predictions for today's labels"
    for name in _trained_classifiers(workspace, dataset.name):
        if stored := _stored_predictions(workspace.model(name), dataset):
            log.info("%s, so those of %s check them.", lack, name)
            return stored
    from pipeline.review.linear_predictions import linear_predictions

    log.info("%s, so a linear model is cross-validated here to check them.", lack)
    return linear_predictions(dataset, advisor.model.text.language, advisor.multilabel)


def _stored_predictions(folder: Path, dataset: Dataset) -> OutOfFoldPredictions | None:
    """Read from a model's folder, without loading the model."""
    manifest = Manifest.read(folder)
    if f"{TRAINING}/held_out.npz" not in manifest.checksums:
        return None
    manifest.verify(folder, training=True)
    held_out = HeldOut.load(folder / TRAINING)
    if held_out.method != "out-of-fold" or not _is_current(DataRows.load(folder / TRAINING), dataset):
        return None
    stored = StoredLabels.load(folder)
    return OutOfFoldPredictions(held_out, stored.labels, stored.decisions.multilabel)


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
        if is_classifier and workspace.dataset_of(name) == dataset and workspace.is_trained(name):
            yield name
