"""The records that stages hand on: run.json from training, and result.json from evaluation."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from pipeline.base.errors import MunseoError
from pipeline.base.files import check_format, read_json, write_json

FORMAT = 1  # a record without the key is of this format too
FIRST_DAY = "first_day.json"


class StageRecord(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    format: int = FORMAT

    @classmethod
    def read(cls, path: Path) -> Self:
        """Load and check a record. One of a newer format is refused."""
        stored = read_json(path)
        check_format(stored.get("format", FORMAT), FORMAT, str(path))
        try:
            return cls.model_validate(stored)
        except ValidationError as error:
            raise MunseoError(f"{path} is damaged ({error}).", "Delete it, and run `dvc repro`.") from None

    def write(self, path: Path) -> None:
        """Save the record. Fields that this kind of entry doesn't have are left out."""
        write_json(path, {"format": self.format, **self.model_dump(mode="json", exclude_unset=True)})


class RunRecord(StageRecord):
    """How a model or an ensemble was trained."""

    run: str
    """The id of its MLflow run."""
    link: str = ""
    """That run in MLflow's UI."""
    params: dict[str, Any]
    curve: list[dict[str, int | float]]
    """A row for each epoch, or each candidate that was tried."""
    train_seconds: float
    train_documents: int
    folds: list[float]
    """Each fold's score, if the entry has `folds`."""
    fingerprint: str = ""
    """Of the data, features, settings and code."""

    def validation_scores(self) -> list[float]:
        """Of each epoch or candidate that has one."""
        return [row["validation_score"] for row in self.curve if "validation_score" in row]


class GroupSummary(BaseModel):
    """A group of similar texts."""

    size: int
    keywords: list[str]
    examples: list[str]
    classes: dict[str, int]
    """The number of its rows with each label, the commonest first."""
    uncovered: bool
    """Whether the data set has labels, and no class covers this group."""


class Discovery(StageRecord):
    """What `munseo discover` last found in a data set."""

    documents: str
    """The SHA-256 of the prepared documents that it grouped."""
    groups: list[GroupSummary]


class FirstDay(StageRecord):
    """Where an entry stands while its data set has too few random rows to measure a classifier."""

    dataset: str
    model: str
    """The kind of model."""
    trained: bool
    """False if it waits."""
    answers: int
    classes: int
    """Those that have an answer, or a name or description that texts can be matched to."""
    unmatchable: list[str]
    """The listed classes that have none of those."""
    audited: int
    audits_needed: int
    groups: list[GroupSummary] = []
    """Found only while no row has a label."""


class Result(StageRecord):
    name: str
    dataset: str
    model: str
    """The kind of model, or the embedding method."""
    metrics: dict[str, float]
    link: str
    """Its run in MLflow's UI."""


class EmbeddingResult(Result):
    train_seconds: float
    words: int
    width: int


class GraphResult(StageRecord):
    name: str
    dataset: str
    transductive: bool
    figures: dict[str, int | float]


class Spread(BaseModel):
    scores: list[float]
    mean: float
    std: float


class Costs(BaseModel):
    train_seconds: float
    documents_per_second: float
    """From raw text, with cleaning and tokenizing."""
    size_mb: float
    """Of the files that predicting needs."""


class HeldOutScores(BaseModel):
    """A classifier's scores on labelled rows outside test, each judged by a model that did not train on it."""

    method: Literal["validation", "out-of-fold"]
    rows: int
    queued: int
    """Further rows, which are left out since they were labelled from the review queue."""
    metrics: dict[str, float]
    interval: tuple[float, float]
    classes: dict[str, dict[str, int | float]]
    confused: list[dict[str, str | int]]
    """The commonest errors: `label`, `predicted` and `rows`."""
    learning_curve: list[tuple[int, float]]
    """The score by the number of labelled rows trained on."""


class ModelResult(Result):
    """A model's scores. Apart from `held_out` and `precision_curve`, they are of the test documents."""

    run: str
    caveat: str | None
    interval: tuple[float, float]
    """95%, of the headline metric."""
    spreads: dict[str, Spread]
    """Over `seeds` and `folds`."""
    costs: Costs
    test_documents: int

    # Classifiers
    classes: dict[str, dict[str, int | float]] = {}
    confusion: dict[str, Any] = {}
    accuracy_by_length: list[dict[str, int | float]] = []
    errors: list[dict[str, Any]] = []
    heat_maps: list[str] = []
    held_out: HeldOutScores | None = None
    precision_curve: dict[str, Any] = {}
    """The model's own, from held-out rows."""
    test_precision_curve: dict[str, Any] = {}
    """What its thresholds do on test."""
    test_levels: dict[str, dict[str, Any]] = {}
    """On a tree, by level: `accuracy`, and under `automated` the `coverage` and `precision` at some targets."""
    teacher: str | None = None
    """The entry that a student learned from."""

    # Title models
    rouge_unit: str | None = None
    """The tokenizer over whose tokens ROUGE is counted."""
    baselines: dict[str, dict[str, float]] = {}
    confidence_curves: dict[str, list[dict[str, float]]] = {}
    """For `validation` and `test`: the `coverage` and the `rougeL` of the titles that reach each `min_confidence`."""
    samples: list[dict[str, Any]] = []
