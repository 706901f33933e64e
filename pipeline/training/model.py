"""What every model is: settings, and fit, answer, save and load over documents."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Generic, Literal, Self, TypeVar

from pydantic import Field, model_validator

from pipeline.base.errors import suggest
from pipeline.base.settings import Settings
from pipeline.text.documents import Documents
from pipeline.text.normalize import Language


class ModelSettings(Settings):
    PRESETS: ClassVar[dict[str, dict[str, Any]]] = {}
    SPACE: ClassVar[dict[str, Any]] = {}
    """What `munseo tune` searches: a list or a `Span` for each key."""
    GRID: ClassVar[dict[str, list[Any]]] = {}
    """What `munseo tune --grid` tries: the paper's own search, where it made one."""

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
        """Settings' values that may name a folder. Where one does, training depends on its files."""
        return []


@dataclass(frozen=True)
class FitContext:
    """What a model may use while it learns, apart from its documents."""

    language: Language
    features: Path | None = None
    """The folder of the vectors or the graph that the entry names."""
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


S = TypeVar("S", bound=ModelSettings)


class Model(ABC, Generic[S]):
    settings_class: ClassVar[type[ModelSettings]]
    target: ClassVar[Literal["label", "title"]]
    """The column that it learns. `fit` gets only documents that have it."""
    data_parallel: ClassVar[bool] = False
    """Whether it learns on the shared trainer, whose batches several processes can divide."""

    def __init__(self, settings: S) -> None:
        self.settings = settings

    @abstractmethod
    def fit(self, train: Documents, validation: Documents, context: FitContext) -> None: ...

    @abstractmethod
    def answer(self, documents: Documents) -> list[dict[str, Any]]:
        """One object per document, as `munseo predict` prints it. It never depends on the other documents."""

    @abstractmethod
    def score(self, documents: Documents) -> float:
        """The one figure by which versions of a model are compared; higher is better."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write all that `load` needs into an existing folder."""

    @classmethod
    @abstractmethod
    def load(cls, folder: Path, settings: S) -> Self:
        """Open a saved model, on the CPU."""

    def use_device(self, name: str) -> None:
        """Predict on `auto`, `cpu`, `cuda` or `mps` from now on. Models without a network have nothing to move."""

    def export(self, folder: Path, test: Documents) -> None:
        """Write this kind of model's own analyses, if it has any: PNG figures, tables, pages."""

    def caveat(self) -> str | None:
        """A word that must stand beside this model's scores wherever they show, such as `transductive`."""
        return None
