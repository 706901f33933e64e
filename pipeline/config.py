"""All of params.yaml, validated: every key, every name, and what each entry refers to."""

import re
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pipeline.base.errors import MunseoError, suggest
from pipeline.base.settings import Settings
from pipeline.cluster.settings import KEY as CLUSTER
from pipeline.cluster.settings import cluster_of
from pipeline.corpus.settings import DatasetSettings
from pipeline.crawl.settings import CrawlSettings
from pipeline.embeddings.base import Method
from pipeline.embeddings.methods import method_class
from pipeline.graph.settings import GraphSettings
from pipeline.models import ENSEMBLE, MODELS, model_class
from pipeline.text.tokenizers.table import make_tokenizer
from pipeline.training.model import ModelSettings
from pipeline.workspace.entries import AfterTraining, EmbeddingWiring, EnsembleWiring, ModelWiring, Wiring
from pipeline.workspace.layout import MODEL_SUFFIX, NONE, SECTIONS, crawl_of

# Names become paths, stage names and words of a shell command.
NAME = re.compile(r"[^\W_][\w-]{0,99}")

S = TypeVar("S", bound=Settings)


class DatasetEntry(DatasetSettings):
    tokenizer: Any = None
    """A name, or settings such as `{name: okt, stem: true}`. By default `okt` for Korean, `simple` for English."""


@dataclass(frozen=True)
class Config:
    crawls: dict[str, CrawlSettings]
    datasets: dict[str, DatasetEntry]
    embeddings: dict[str, tuple[EmbeddingWiring, Method]]
    graphs: dict[str, tuple[Wiring, GraphSettings]]
    models: dict[str, tuple[ModelWiring, ModelSettings]]
    ensembles: dict[str, tuple[EnsembleWiring, ModelSettings]] = field(default_factory=dict)


def check_name(name: Any, where: str) -> None:
    if not isinstance(name, str) or not NAME.fullmatch(name) or name.lower() == NONE:
        raise MunseoError(
            f"{where}: {name!r} can't be a name.",
            "Use letters, digits, - and _, start with a letter, and don't use `none`.",
        )


def parse_config(params: dict[str, Any]) -> Config:
    _check_sections(params)
    config = Config({}, {}, {}, {}, {})
    cluster_of(params)
    for name, entry in params["crawls"].items():
        config.crawls[name] = CrawlSettings.parse(entry, f"crawls.{name}")
    for name, entry in params["datasets"].items():
        where = f"datasets.{name}"
        dataset = config.datasets[name] = DatasetEntry.parse(entry, where)
        make_tokenizer(dataset.tokenizer, dataset.language or "ko", f"{where}.tokenizer")
        for crawl in filter(None, map(crawl_of, dataset.sources())):
            _refer(crawl, config.crawls, f"{where}.source", "crawl")
    for name, entry in params["embeddings"].items():
        embedding, rest = EmbeddingWiring.divide(entry, f"embeddings.{name}")
        config.embeddings[name] = (
            embedding,
            _settings(method_class(embedding.method), embedding, rest, f"embeddings.{name}", config),
        )
    for name, entry in params["graphs"].items():
        graph, rest = Wiring.divide(entry, f"graphs.{name}")
        config.graphs[name] = graph, _settings(GraphSettings, graph, rest, f"graphs.{name}", config)
    for name, entry in params["models"].items():
        where = f"models.{name}"
        model, rest = ModelWiring.divide(entry, where)
        _refer(model.model, MODELS, f"{where}.model", "model")
        config.models[name] = (
            model,
            _settings(model_class(model.model).settings_class, model, rest, where, config),
        )
    for name, entry in params["ensembles"].items():
        config.ensembles[name] = _ensemble(entry, f"ensembles.{name}", config)
    for name in config.models:
        _check_features(name, config)
    for name, (wiring, _) in config.models.items():
        if MODELS[wiring.model].target == "label":
            _refuse_min_confidence(wiring, f"models.{name}")
    return config


def _refuse_min_confidence(classifier: AfterTraining, where: str) -> None:
    if classifier.min_confidence is not None:
        raise MunseoError(
            f"{where}: `min_confidence` is for title models.", "Give a classifier a `precision`."
        )


def _ensemble(entry: dict[str, Any], where: str, config: Config) -> tuple[EnsembleWiring, ModelSettings]:
    kind = model_class(ENSEMBLE).settings_class
    for key in entry:
        _refer(key, {**EnsembleWiring.model_fields, **kind.model_fields}, where, "key")
    ensemble, rest = EnsembleWiring.divide(entry, where)
    settings = kind.parse(rest, where)
    _refuse_min_confidence(ensemble, where)
    for member in ensemble.members:
        _refer(member, config.models, f"{where}.members", "model")
        if MODELS[config.models[member][0].model].target != "label":
            raise MunseoError(f"{where}.members: '{member}' is no classifier.", "Take it out.")
    if len(set(ensemble.members)) < max(len(ensemble.members), 2):
        raise MunseoError(f"{where}.members must name two models or more, each once.", "Correct the list.")
    if len(datasets := {config.models[member][0].dataset for member in ensemble.members}) > 1:
        raise MunseoError(
            f"{where}.members learn from several data sets: {', '.join(sorted(datasets))}.",
            "Name models of one, so that none has trained on what another holds out.",
        )
    return ensemble, settings


def _check_sections(params: dict[str, Any]) -> None:
    for section in params:
        _refer(section, dict.fromkeys([*SECTIONS, CLUSTER]), "params.yaml", "section")
    for section in SECTIONS:
        if not isinstance(params.get(section), dict):
            raise MunseoError(
                f"params.yaml has no entries under {section}.", f"If there are none, write `{section}: {{}}`."
            )
        for name, entry in params[section].items():
            check_name(name, section)
            if not isinstance(entry, dict):
                raise MunseoError(f"{section}.{name} is {entry!r}.", "Write an entry as {key: value, ...}.")
    if not params["datasets"]:
        raise MunseoError("params.yaml has no data set.", "Add one under datasets: `name: {source: FILE}`.")
    for sections in (
        ["crawls"],
        ["datasets"],
        ["embeddings", "graphs"],
        ["embeddings", "models", "ensembles"],
    ):
        # macOS and Windows ignore case in file names.
        names = [name.casefold() for section in sections for name in params[section]]
        if doubled := [name for name in names if names.count(name) > 1]:
            raise MunseoError(
                f"The name '{doubled[0]}' occurs twice in {' and '.join(sections)}.", "Rename one."
            )


def _settings(kind: type[S], wiring: Wiring, rest: dict[str, Any], where: str, config: Config) -> S:
    _refer(wiring.dataset, config.datasets, f"{where}.dataset", "data set")
    for key in rest:
        _refer(key, {**type(wiring).model_fields, **kind.model_fields}, where, "key")
    return kind.parse(rest, where)


def _refer(name: str, choices: dict[str, Any], where: str, what: str) -> None:
    if name not in choices:
        raise MunseoError(f"{where}: unknown {what} '{name}'.", suggest(name, choices))


def _teachers(student: str, config: Config) -> list[str]:
    """The classifiers of a student's data set, except students and the ensembles that have one."""
    dataset = config.models[student][0].dataset
    models = [
        name
        for name, (model, _) in config.models.items()
        if model.dataset == dataset
        and MODELS[model.model].target == "label"
        and MODELS[model.model].features != "teacher"
    ]
    return models + [name for name, (each, _) in config.ensembles.items() if set(each.members) <= set(models)]


def _check_features(name: str, config: Config) -> None:
    model, where = config.models[name][0], f"models.{name}.features"
    allowed: dict[str, dict[str, Any]] = {
        "none": {NONE: None},
        "vectors": {NONE: None, **config.embeddings},
        "graph": {key: None for key, (graph, _) in config.graphs.items() if graph.dataset == model.dataset},
        "teacher": {teacher + MODEL_SUFFIX: None for teacher in _teachers(name, config)},
    }
    wanted = MODELS[model.model].features
    if model.features not in allowed[wanted]:
        takes = {
            "none": "no features",
            "vectors": "word vectors or none",
            "graph": "a graph of its own data set",
            "teacher": f"a classifier of its own data set, as NAME{MODEL_SUFFIX}",
        }
        raise MunseoError(
            f"{where} is '{model.features}', but {model.model} takes {takes[wanted]}.",
            suggest(model.features, allowed[wanted]),
        )
