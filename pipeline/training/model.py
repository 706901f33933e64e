"""The training half of every model: its settings, and fit, save and load."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np
from pydantic import Field, model_validator

from pipeline.base.errors import suggest
from pipeline.base.settings import Settings
from pipeline.runtime.predictor import Predictor
from pipeline.text.documents import Documents
from pipeline.text.labels import in_label_order
from pipeline.text.normalize import Language


class ModelSettings(Settings):
    PRESETS: ClassVar[dict[str, dict[str, Any]]] = {}
    SPACE: ClassVar[dict[str, Any]] = {}
    """What `munseo tune` searches: a list or a `Span` for each key."""
    GRID: ClassVar[dict[str, list[Any]]] = {}
    """What `munseo tune --grid` tries: the paper's own search, where it made one."""

    INERT: ClassVar[frozenset[str]] = frozenset({"checkpoint_seconds"})
    """Keys that can't change the model, so that changing them trains nothing again."""

    preset: str | None = None
    """A named group of settings, such as `paper`. Keys that you give beside it win."""
    seed: int = Field(0, ge=0, lt=2**31)
    """Seeds the weights, dropout and the order of batches."""

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, given: Any) -> Any:
        name = given.get("preset") if isinstance(given, dict) else None
        if name is None:
            return given
        if not isinstance(name, str) or name not in cls.PRESETS:
            raise ValueError(f"this model has no preset '{name}'. {suggest(name, cls.PRESETS)}")
        return {**cls.PRESETS[name], **given}

    def side_folders(self) -> list[str]:
        """List the setting values that may name a folder. Training depends on the files of those that do."""
        return []

    def picked_modules(self) -> list[str]:
        """List the modules that training imports by name with these settings. Their code joins the fingerprint."""
        return []

    def reads_tokens(self, named_tokenizer: bool) -> bool:
        """Whether training needs the data set's tokenizer. `named_tokenizer`: the data set's entry names one."""
        return True

    def reads_unlabelled(self) -> bool:
        """Whether training may call `FitContext.unlabelled`. If no entry does, new such rows train nothing again."""
        return True


@dataclass(frozen=True, eq=False)
class SoftTargets:
    """Documents to learn from by a teacher's probabilities, and not by labels."""

    documents: Documents
    labels: list[str]
    scores: np.ndarray
    """[documents, labels]"""

    def for_labels(self, labels: list[str]) -> np.ndarray:
        """The probabilities of `labels`, [documents, labels]. One that the teacher lacks gets 0."""
        return in_label_order(self.scores, self.labels, labels)


def no_documents() -> Documents:
    return Documents.of([], [])


@dataclass(frozen=True)
class FitContext:
    """What a model may use while it learns, apart from its documents."""

    language: Language
    features: Path | None = None
    """The folder of the vectors, the graph or the teacher that the entry names."""
    checkpoints: Path | None = None
    """A folder that outlives a crash. Without one, nothing is checkpointed."""
    fingerprint: str = ""
    """Stands for the data, settings and code. A checkpoint with another one is never resumed."""
    report: Callable[[dict[str, float]], None] = lambda metrics: None
    """Takes one row of the learning curve, with `train_loss` and `validation_score` where they exist."""
    note: Callable[[str, str], None] = lambda name, text: None
    """Takes a file name and a text to keep with the run, such as sample output."""
    base: Path = Path()
    """The folder that relative paths in settings start from."""
    multilabel: bool = False
    """The data set is multi-label, even if these documents happen to have one label each."""
    named_tokenizer: bool = False
    """The data set's entry names a tokenizer."""
    unlabelled: Callable[[], Documents] = no_documents
    """Loads the documents outside test that have no label."""
    classes: dict[str, str] = field(default_factory=dict)
    """The data set's listed classes, with their descriptions. They may have no documents."""
    answers: int = 0
    """How many of the labelled documents got their label in `munseo review`."""
    soft_targets: SoftTargets | None = None
    """Further documents to train on, with a teacher's probabilities."""
    cache: Path | None = None
    """A folder that outlives runs, for what is costly to compute and can be computed again."""
    refit: bool = False
    """Once it has its held-out predictions, a model that can should train on the validation documents too."""
    pretrained: dict[str, Any] = field(default_factory=dict)
    """What was learned from the text alone, without labels. Folds and the members of `best` share it."""

    def quiet(self) -> "FitContext":
        """The same context for a copy of the model, whose learning curve and notes nobody keeps."""
        return replace(self, report=FitContext.report, note=FitContext.note)


S = TypeVar("S", bound=ModelSettings)


class Model(Predictor, Generic[S]):
    """The base of every model. A subclass implements `fit`, `save` and `load`, and `Predictor`'s `answer` and `score`.

    It also names its `settings_class`, whose fields are the keys that params.yaml may give it.
    """

    settings_class: ClassVar[type[ModelSettings]]
    settings: S
    data_parallel: ClassVar[bool] = False
    """Whether it learns on the shared trainer, whose batches several processes can divide."""
    refits: ClassVar[bool] = False
    """Whether its final weights are fitted on the validation documents too."""

    def __init__(self, settings: S) -> None:
        self.settings = settings

    @abstractmethod
    def fit(self, train: Documents, validation: Documents, context: FitContext) -> None:
        """Train the model.

        Args:
            train: The documents to learn from. All have the model's `target`.
            validation: Documents for early stopping, a search or calibration. All have the `target` too.
            context: The language, features and other resources of this run.
        """

    def validation_score(self, validation: Documents) -> float:
        """Score the fitted model on documents that it did not train on.

        Args:
            validation: The validation documents that `fit` was given.

        Returns:
            The same metric as `score`.
        """
        return self.score(validation)

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write all that `load` needs, apart from the settings.

        Args:
            folder: An existing folder.
        """

    @classmethod
    @abstractmethod
    def load(cls, folder: Path, settings: S) -> Self:
        """Open a saved model, on the CPU.

        Args:
            folder: The folder that `save` wrote to.
            settings: The settings that it was trained with.

        Returns:
            A model that predicts as the saved one did.
        """

    @classmethod
    def open(cls, folder: Path, settings: dict[str, Any]) -> Self:
        return cls.load(folder, cls.settings_class.parse(settings, str(folder)))  # type: ignore[arg-type]
