"""What a search may try: the model's own space or grid, or the user's."""

from collections.abc import Iterable
from itertools import product
from typing import Any

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from ruamel.yaml import YAML, YAMLError

from pipeline.base.errors import MunseoError
from pipeline.training.model import ModelSettings
from pipeline.training.search import Span

_WIDE = 8  # a span whose ends differ by this factor is searched on a log scale


class Space:
    def __init__(self, kind: type[ModelSettings], varied: Iterable[str], grid: bool) -> None:
        """`varied` holds the user's `KEY=[A, B]` and `KEY=LOW..HIGH`, which replace the model's own keys."""
        self.keys: dict[str, Any] = dict(map(_parse, varied)) or dict(kind.GRID if grid else kind.SPACE)
        for key, values in self.keys.items():
            if grid and isinstance(values, Span):
                raise MunseoError(f"A grid can't hold the span of '{key}'.", f"List values: {key}=[A,B].")
            if key not in kind.model_fields:
                kind.parse({key: None}, "--vary")

    def grid(self) -> list[dict[str, Any]]:
        return [dict(zip(self.keys, values, strict=True)) for values in product(*self.keys.values())]

    def distributions(self) -> dict[str, BaseDistribution]:
        """A choice is drawn as its position in the list, since Optuna stores only plain values."""
        return {key: _distribution(values) for key, values in self.keys.items()}

    def values(self, drawn: dict[str, Any]) -> dict[str, Any]:
        def value(key: str) -> Any:
            if not isinstance(self.keys[key], Span):
                return self.keys[key][drawn[key]]
            return float(f"{drawn[key]:.3g}") if isinstance(drawn[key], float) else drawn[key]

        return {key: value(key) for key in self.keys}


def _distribution(values: Span | list[Any]) -> BaseDistribution:
    if not isinstance(values, Span):
        return CategoricalDistribution(range(len(values)))
    low, high = values
    log = low > 0 and high >= _WIDE * low
    if isinstance(low, int) and isinstance(high, int):
        return IntDistribution(low, high, log=log)
    return FloatDistribution(low, high, log=log)


def _parse(given: str) -> tuple[str, Span | list[Any]]:
    key, _, text = (part.strip() for part in given.partition("="))
    is_span = ".." in text and not text.startswith("[")
    try:
        inside = text.replace("..", ",") if is_span else text
        values = YAML(typ="safe").load(inside if inside.startswith("[") else f"[{inside}]")
    except YAMLError:
        values = []
    if is_span and len(values) == 2 and {*map(type, values)} <= {int, float} and values[0] < values[1]:
        return key, Span(*values)
    if is_span or not values:
        raise MunseoError(f"--vary can't read '{given}'.", "Write KEY=LOW..HIGH or KEY=A,B,C.")
    return key, values
