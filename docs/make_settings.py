"""Write docs/settings.md from the settings classes: python docs/make_settings.py"""

import ast
import inspect
import json
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from pipeline.base.lazy import pick
from pipeline.base.settings import Settings
from pipeline.classify.ensemble import EnsembleSettings
from pipeline.cluster.settings import ClusterSettings
from pipeline.config import DatasetEntry
from pipeline.crawl.settings import CrawlSettings
from pipeline.embeddings.methods import METHODS, method_class
from pipeline.graph.settings import GraphSettings
from pipeline.models import MODELS, model_class
from pipeline.text.tokenizers.table import TOKENIZERS
from pipeline.training.search import Span
from pipeline.workspace.entries import EmbeddingWiring, EnsembleWiring, ModelWiring, Wiring

PAGE = Path(__file__).with_name("settings.md")
Fields = dict[str, FieldInfo]


INTRO = """\
This page lists every key of `params.yaml`. To change a setting, write its key into the entry, and run `dvc repro`:

```yaml
models:
  news-han: {model: han, dataset: news, features: news-word2vec, epochs: 5, class_weights: balanced}
```

A key that several tokenizers, methods or models have is explained once, under "Shared keys" in their section.
`python docs/make_settings.py` writes this page from the code."""


def _types(annotation: Any) -> Iterator[Any]:
    """Yield a type, and all the types inside it."""
    yield annotation
    for argument in get_args(annotation):
        yield from _types(argument)


def _value(value: Any) -> str:
    return json.dumps(to_jsonable_python(value), ensure_ascii=False).replace('"', "")


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    default = field.get_default(call_default_factory=True)
    return "" if isinstance(default, Settings | None) else f"`{_value(default)}`"


def _meaning(field: FieldInfo) -> str:
    literals = [kind for kind in _types(field.annotation) if get_origin(kind) is Literal]
    choices = [f"`{choice}`" for kind in literals for choice in get_args(kind) if isinstance(choice, str)]
    description = " ".join((field.description or "").split())
    return f"{description} One of {', '.join(choices)}." if choices else description


def _nested_settings(field: FieldInfo) -> list[type[Settings]]:
    classes = [kind for kind in _types(field.annotation) if get_origin(kind) is None]
    return [kind for kind in classes if isinstance(kind, type) and issubclass(kind, Settings)]


def _rows(fields: Fields, prefix: str, listed: dict[type, str]) -> Iterator[str]:
    """Yield a row for each key and the keys under it. `listed` says where a nested class has its rows already."""
    for key, field in fields.items():
        nested = _nested_settings(field)
        references = [f"Its keys are those of `{listed[kind]}`." for kind in nested if kind in listed]
        yield f"| `{prefix}{key}` | {_default(field)} | {' '.join([_meaning(field), *references])} |"
        parent = f"{prefix}{key}.<host>" if get_origin(field.annotation) is dict else f"{prefix}{key}"
        for kind in nested:
            if kind not in listed:
                listed[kind] = parent
                yield from _rows(kind.model_fields, f"{parent}.", listed)


def _section(heading: str, fields: Fields, intro: str = "") -> Iterator[str]:
    yield from [heading, ""]
    if intro:
        yield from [intro, ""]
    if fields:
        yield from ["| Key | Default | Meaning |", "|---|---|---|", *_rows(fields, "", {}), ""]


def _presets_and_searches(kind: type[Settings]) -> Iterator[str]:
    for name, preset in getattr(kind, "PRESETS", {}).items():
        yield from [f"Preset `{name}`: `{_value(preset)}`", ""]
    for command, attribute in (("tune", "SPACE"), ("tune --grid", "GRID")):
        searched = [f"`{key}` {_range(values)}" for key, values in getattr(kind, attribute, {}).items()]
        if searched:
            yield from [f"`munseo {command}` searches {'; '.join(searched)}.", ""]


def _range(values: Any) -> str:
    return "{} to {}".format(*values) if isinstance(values, Span) else _value(values)


def _shared_fields(kinds: list[type[Settings]]) -> Fields:
    """Find the keys that mean the same in two classes or more. Each comes with its commonest default."""
    shared = {}
    for key in dict.fromkeys(key for kind in kinds for key in kind.model_fields):
        fields = [kind.model_fields[key] for kind in kinds if key in kind.model_fields]
        [(meaning, count)] = Counter(map(_meaning, fields)).most_common(1)
        if count > 1:
            alike = [field for field in fields if _meaning(field) == meaning]
            [(default, _)] = Counter(map(_default, alike)).most_common(1)
            shared[key] = next(field for field in alike if _default(field) == default)
    return shared


def _components(noun: str, classes: Mapping[str, type[Settings]]) -> Iterator[str]:
    """Yield the table of shared keys, and then a section for each class with what is particular to it."""
    names: dict[type[Settings], list[str]] = {}
    for name, kind in classes.items():
        names.setdefault(kind, []).append(f"`{name}`")
    shared = _shared_fields(list(names))
    if shared:
        intro = f"Each of the {noun} below says which of these it takes, and where it has another default."
        yield from _section(f"### Shared keys of {noun}", shared, intro)
    for kind, group in names.items():
        own, taken = {}, []
        for key, field in kind.model_fields.items():
            if key not in shared or _meaning(field) != _meaning(shared[key]):
                own[key] = field
            elif _default(field) == _default(shared[key]):
                taken.append(f"`{key}`")
            else:
                taken.append(f"`{key}` (default {_default(field) or '`null`'})")
        intro = f"Shared keys: {', '.join(taken)}." if taken else ""
        yield from _section(f"### {', '.join(group)}", own, intro)
        yield from _presets_and_searches(kind)


def _describe(kind: type[Settings]) -> None:
    """Give its fields, and its subclasses', their docstrings. pydantic can, but every stage would pay for that."""
    for owner in reversed(kind.__mro__):
        if issubclass(owner, Settings) and owner.__module__.startswith("pipeline."):
            body = ast.parse(inspect.getsource(owner)).body[0].body  # type: ignore[attr-defined]
            for statement, following in pairwise(body):
                match statement, following:
                    case ast.AnnAssign(target=ast.Name(id=key)), ast.Expr(
                        value=ast.Constant(value=str(text))
                    ):
                        if key in kind.model_fields:
                            kind.model_fields[key].description = text
    for subclass in kind.__subclasses__():
        _describe(subclass)


def render() -> str:
    """Return the page's text."""
    models = {name: model_class(name).settings_class for name in MODELS}
    tokenizers = {name: pick(TOKENIZERS, name, "tokenizer") for name in TOKENIZERS}
    methods = {name: method_class(name) for name in METHODS}
    _describe(Settings)
    ensemble_keys = {**EnsembleWiring.model_fields, **EnsembleSettings.model_fields}
    model_keys = {**ModelWiring.model_fields, **_shared_fields(list(models.values()))}
    like_models = [
        key
        for key, field in ensemble_keys.items()
        if key in model_keys and _meaning(field) == _meaning(model_keys[key])
    ]
    lines = [
        *_section("# Settings", {}, INTRO),
        *_section("## crawls", CrawlSettings.model_fields),
        *_section("## datasets", DatasetEntry.model_fields),
        *_section("## A data set's tokenizer", {}),
        *_components("tokenizers", tokenizers),
        *_section("## embeddings", EmbeddingWiring.model_fields),
        *_components("methods", methods),
        *_section("## graphs", {**Wiring.model_fields, **GraphSettings.model_fields}),
        *_presets_and_searches(GraphSettings),
        *_section("## models", ModelWiring.model_fields),
        *_components("models", models),
        *_section(
            "## ensembles",
            {key: field for key, field in ensemble_keys.items() if key not in like_models},
            f"These keys are as for [models](#models): {', '.join(f'`{key}`' for key in like_models)}.",
        ),
        *_section(
            "## cluster",
            ClusterSettings.model_fields,
            "Optional, and not a set of entries: an address, or these keys.",
        ),
    ]
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8", newline="\n")
