"""Write docs/settings.md from the settings classes: python docs/make_settings.py"""

import ast
import inspect
import json
from collections.abc import Iterable, Iterator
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
from pipeline.nn.words import WordSettings
from pipeline.text.tokenizers.table import TOKENIZERS
from pipeline.training.model import ModelSettings
from pipeline.training.search import Span
from pipeline.training.settings import TrainSettings
from pipeline.workspace.entries import EmbeddingWiring, EnsembleWiring, ModelWiring, Wiring

PAGE = Path(__file__).with_name("settings.md")
Fields = dict[str, FieldInfo]


def _types(annotation: Any) -> Iterator[Any]:
    yield annotation
    for argument in get_args(annotation):
        yield from _types(argument)


def _value(value: Any) -> str:
    return json.dumps(to_jsonable_python(value), ensure_ascii=False).replace('"', "")


def _table(fields: Fields, prefix: str = "") -> Iterator[str]:
    for key, field in fields.items():
        types = list(_types(field.annotation))
        choices = [
            f"`{choice}`" for kind in types if get_origin(kind) is Literal for choice in get_args(kind)
        ]
        default = field.get_default(call_default_factory=True)
        shown = (
            "required"
            if field.is_required()
            else ""
            if isinstance(default, Settings | None)
            else f"`{_value(default)}`"
        )
        meaning = " ".join((field.description or "").split()) + (
            f" One of {', '.join(choices)}." if choices else ""
        )
        yield f"| `{prefix}{key}` | {shown} | {meaning} |"
        for kind in types:
            if get_origin(kind) is None and isinstance(kind, type) and issubclass(kind, Settings):
                yield from _table(
                    kind.model_fields, f"{prefix}{key}{'.<host>' * (get_origin(field.annotation) is dict)}."
                )


def _section(
    heading: str, fields: Fields, intro: str = "", presets: dict[str, Any] | None = None
) -> Iterator[str]:
    yield from [heading, ""]
    if intro:
        yield from [intro, ""]
    if fields:
        yield from ["| Key | Default | Meaning |", "|---|---|---|", *_table(fields), ""]
    for name, preset in (presets or {}).items():
        yield from [f"Preset `{name}`: `{_value(preset)}`", ""]


def _beyond(kind: type[Settings], shared: Fields) -> Fields:
    """Its keys that are not in a shared table, or have another default than there."""
    return {
        key: f
        for key, f in kind.model_fields.items()
        if key not in shared or f.default != shared[key].default
    }


def _components(classes: Iterable[tuple[str, Any]], shared: Fields) -> Iterator[str]:
    names: dict[Any, list[str]] = {}
    for name, kind in classes:
        names.setdefault(kind, []).append(f"`{name}`")
    for kind, group in names.items():
        yield from _section(
            f"### {', '.join(group)}", _beyond(kind, shared), presets=getattr(kind, "PRESETS", None)
        )
        for command, keys in (
            ("tune", getattr(kind, "SPACE", {})),
            ("tune --grid", getattr(kind, "GRID", {})),
        ):
            shown = (
                f"`{k}` " + ("{} to {}".format(*v) if isinstance(v, Span) else _value(v))
                for k, v in keys.items()
            )
            if keys:
                yield from [f"`munseo {command}` searches {'; '.join(shown)}.", ""]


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
    vectors = method_class("word2vec").model_fields
    neural = {**TrainSettings.model_fields, **WordSettings.model_fields}
    models = {name: model_class(name).settings_class for name in MODELS}
    tokenizers = {name: pick(TOKENIZERS, name, "tokenizer") for name in TOKENIZERS}
    methods = {name: method_class(name) for name in METHODS if name != "word2vec"}
    _describe(Settings)
    lines = [
        *_section(
            "# Settings",
            {},
            "Every key of `params.yaml`. `python docs/make_settings.py` writes this page from the code.",
        ),
        *_section("## crawls", CrawlSettings.model_fields),
        *_section("## datasets", DatasetEntry.model_fields),
        *_section("## A data set's tokenizer", {}),
        *_components(tokenizers.items(), {}),
        *_section(
            "## embeddings",
            {**EmbeddingWiring.model_fields, **vectors},
            "These are the keys of `word2vec`. The other methods add or change the ones under their names; "
            "`file` takes no training keys.",
        ),
        *_components(methods.items(), vectors),
        *_section(
            "## graphs",
            {**Wiring.model_fields, **GraphSettings.model_fields},
            presets=getattr(GraphSettings, "PRESETS", None),
        ),
        *_section("## models", ModelWiring.model_fields),
        *_section(
            "### The trainer and word vectors",
            neural,
            "Every model takes `preset` and `seed`. The networks over word vectors, and `titles`, take the rest too, "
            "with any other default shown under their names; `transformer` takes all but those of word vectors.",
        ),
        *_components(
            ((name, kind) for name, kind in models.items() if issubclass(kind, TrainSettings)), neural
        ),
        *_components(
            ((name, kind) for name, kind in models.items() if not issubclass(kind, TrainSettings)), {}
        ),
        *_section(
            "## ensembles",
            {**EnsembleWiring.model_fields, **_beyond(EnsembleSettings, ModelSettings.model_fields)},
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
