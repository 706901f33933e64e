"""The base of every settings class: strict keys, and errors that say how to fix them."""

from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from pipeline.base.errors import MunseoError, suggest

DeviceName = Annotated[str, Field(pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")]


class Settings(BaseModel):
    """A docstring under a field is that setting's entry in docs/settings.md."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, dict):
            for key in given:
                if key not in cls.model_fields:
                    raise ValueError(f"unknown key '{key}'. {suggest(key, cls.model_fields)}")
        return given

    @classmethod
    def parse(cls, given: Any, where: str) -> Self:
        """Validate `given`, which the user wrote at `where` (such as `models.news-han`)."""
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            raise MunseoError(_describe(error, where)) from None


def _describe(error: ValidationError, where: str) -> str:
    # A union fails once per branch; the branch that got furthest is the one that the user meant.
    problem = max(error.errors(), key=lambda e: (e["type"] == "value_error", len(e["loc"])))
    keys = [str(key) for key in problem["loc"] if not _names_a_branch(key)]
    place = ".".join([where, *keys])
    if problem["type"] == "value_error":
        return f"{place}: {problem['ctx']['error']}"
    if problem["type"] == "missing":
        return f"{place} is missing. Add it."
    if problem["type"] == "literal_error":
        choices = [c.strip("'") for c in problem["ctx"]["expected"].replace(" or ", ", ").split(", ")]
        return f"{place}: unknown value {problem['input']!r}. {suggest(problem['input'], choices)}"
    return f"{place}: {problem['msg']}, not {problem['input']!r}. Correct the value."


def _names_a_branch(key: str | int) -> bool:
    return isinstance(key, str) and (
        "[" in key
        or key[:1].isupper()
        or key in {"str", "int", "float", "bool"}
        or key.startswith("constrained-")
    )
