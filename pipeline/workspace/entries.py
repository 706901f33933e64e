"""The keys of params.yaml that wire the stages. An entry's other keys are its component's settings."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from pipeline.base.settings import Settings


class Keys(Settings):
    @classmethod
    def divide(cls, entry: dict[str, Any], where: str) -> tuple[Self, dict[str, Any]]:
        """The entry's wiring, and the rest of its keys."""
        own = {key: value for key, value in entry.items() if key in cls.model_fields}
        return cls.parse(own, where), {key: value for key, value in entry.items() if key not in own}


class Wiring(Keys):
    dataset: str
    """An entry of `datasets`."""


class Promotion(Keys):
    promote: bool = True
    """Register each new version in MLflow, and make it `@champion` if it is as good as the last."""
    promotion_documents: int = Field(30, ge=1)
    """The champion stays unless each version can be judged on this many rows that it never trained on."""


class AfterTraining(Promotion):
    """The keys that train nothing again when they change."""

    precision: Annotated[float, Field(gt=0, lt=1)] | None = None
    """A classifier's default `--precision`: answers then have `needs_review`, and the others are right so often."""


class EnsembleWiring(AfterTraining):
    members: list[str]
    """Two or more entries of `models`: classifiers of one data set."""


class EmbeddingWiring(Wiring):
    method: str
    """How the vectors are made."""


class ModelWiring(AfterTraining, Wiring):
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
