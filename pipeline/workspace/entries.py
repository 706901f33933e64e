"""The keys of params.yaml that wire the stages. An entry's other keys are its component's settings."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from pipeline.base.settings import Settings


class Keys(Settings):
    """Some of an entry's keys."""

    @classmethod
    def divide(cls, entry: dict[str, Any], where: str) -> tuple[Self, dict[str, Any]]:
        """Split an entry into this class's keys, which are checked, and the rest. `where` names it in errors."""
        own = {key: value for key, value in entry.items() if key in cls.model_fields}
        return cls.parse(own, where), {key: value for key, value in entry.items() if key not in own}


class Wiring(Keys):
    """The key of any entry that reads a data set."""

    dataset: str
    """An entry of `datasets`."""


class Promotion(Keys):
    """The keys that the `promote` stage reads."""

    promote: bool = True
    """Register each new version in MLflow, and make it `@champion` if it is as good as the last."""
    promotion_documents: int = Field(30, ge=1)
    """The champion stays unless each version can be judged on this many rows that it never trained on."""


class AfterTraining(Promotion):
    """The keys that train nothing again when they change."""

    precision: Annotated[float, Field(gt=0, lt=1)] | None = None
    """A classifier's default `--precision`: answers then have `needs_review`, and the others are right so often."""
    min_confidence: Annotated[float, Field(ge=0, le=1)] | None = None
    """A title model's default `--min-confidence`: answers then have `needs_review`, which is true below it."""


class EnsembleWiring(AfterTraining):
    """The wiring of an `ensembles` entry."""

    members: list[str]
    """Two or more entries of `models`: classifiers of one data set."""


class EmbeddingWiring(Wiring):
    """The wiring of an `embeddings` entry."""

    method: str
    """How the vectors are made."""


class ModelWiring(AfterTraining, Wiring):
    """The wiring of a `models` entry."""

    model: str
    """The kind of model."""
    features: str
    """An entry of `embeddings` (of any data set) or of `graphs`, or `none`."""
    seeds: Annotated[int, Field(ge=1, le=100)] = 1
    """Train with this many seeds, counting up from `seed`, for a mean and spread. The first is the one kept."""
    folds: Annotated[int, Field(ge=2, le=100)] | None = None
    """Also cross-validate in this many folds of the train and validation documents."""

    @model_validator(mode="before")
    @classmethod
    def _null_is_not_none(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("features", "") is None:
            raise ValueError("`features` is empty. Write `features: none` for no features.")
        return given
