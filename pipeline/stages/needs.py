"""What each stage of each entry depends on, apart from the outputs of other stages."""

from collections.abc import Iterator
from typing import Any

from pipeline.config import Config, DatasetEntry
from pipeline.embeddings.methods import METHODS
from pipeline.models import EVALUATORS, KINDS, MODELS
from pipeline.stages.first_day import FIRST_GROUPS
from pipeline.text.tokenizers.table import DEFAULTS, TOKENIZERS, make_tokenizer
from pipeline.workspace.code import code_needs
from pipeline.workspace.entries import AfterTraining, Promotion
from pipeline.workspace.layout import crawl_of

Need = dict[str, Any]

_AFTER_TRAINING = set(AfterTraining.model_fields)


def _code(stage: str, *picked: str) -> Need:
    return code_needs(f"pipeline.stages.{stage}", *picked)


def stage_needs(config: Config) -> Iterator[tuple[str, Need]]:
    """`check` replaces the names of files and libraries by their hashes and versions, and fills in the rest."""
    for name in config.crawls:
        yield f"crawl/{name}", _code("crawl")
    crawled = {name: list(filter(crawl_of, dataset.sources())) for name, dataset in config.datasets.items()}
    yield "collect", {**_code("collect"), "snapshots": crawled}
    for name, dataset in config.datasets.items():
        inputs = {"files": dataset.sources(), "corrections": name, "traffic": dataset.traffic}
        yield f"prepare/{name}", {**_code("prepare"), **inputs}
        tokenizers = dict(_tokenizers(dataset)) if _needs_tokens(name, config) else {}
        read = {"tokenizers": tokenizers, "unlabelled": _needs_unlabelled(name, config)}
        yield f"tokenize/{name}", {**_code("tokenize"), **read}
    for name, (embedding, method) in config.embeddings.items():
        yield f"embed/{name}", {**_code("embed", METHODS[embedding.method]), "files": method.side_files()}
    for name, (_, graph) in config.graphs.items():
        yield f"graph/{name}", {**_code("graph"), "files": graph.side_files()}
    for name, (model, _) in config.models.items():
        yield f"train/{name}", _training(name, config)
        evaluator = EVALUATORS[MODELS[model.model].target]
        yield f"evaluate/{name}", _code("evaluate", evaluator, *_picked(name, config))
        yield f"promote/{name}", _promotion(model)
    for name, (ensemble, settings) in config.ensembles.items():
        picked = [path for member in ensemble.members for path in _picked(member, config)]
        members = {member: _training(member, config) for member in ensemble.members}
        yield f"gather/{name}", {**_code("gather"), "members": members, "order": ensemble.members}
        code = _code("combine", EVALUATORS["label"], *picked)
        yield f"combine/{name}", {**code, "settings": settings.model_dump(mode="json")}
        yield f"promote/{name}", _promotion(ensemble)
    entries = {section: list(getattr(config, section)) for section in ("datasets", "embeddings", "graphs")}
    trained: dict[str, tuple[AfterTraining, Any]] = {**config.models, **config.ensembles}
    precisions = {name: wiring.precision for name, (wiring, _) in trained.items() if wiring.precision}
    facts = {
        name: {"rename": dataset.rename, "demonstration": _origins(dataset, config) == ["sample:korean"]}
        for name, dataset in config.datasets.items()
    }
    report: Need = {"models": list(trained), "precisions": precisions, "dataset_facts": facts}
    report["discoveries"] = list(config.datasets)
    yield "report", {**_code("report"), **entries, **report}


def _origins(dataset: DatasetEntry, config: Config) -> list[str]:
    """A data set's sources, with each crawl's own sources in place of its output."""
    origins = []
    for source in dataset.sources():
        crawl = crawl_of(source)
        origins += [each.address for each in config.crawls[crawl].source] if crawl else [source]
    return origins


def _training(name: str, config: Config) -> Need:
    """Settings count by their values, so spelling out a default trains nothing again."""
    model, settings = config.models[name]
    is_best = model.model == "best"
    classes = config.datasets[model.dataset].listed_classes
    return {
        **_code("train", *_picked(name, config), *([FIRST_GROUPS] if is_best else [])),
        **({"classes": classes} if classes else {}),
        "entry": model.model_dump(exclude=_AFTER_TRAINING),
        "settings": settings.model_dump(mode="json", exclude=set(settings.INERT)),
        "tokens": [_reads_tokens(name, config), config.datasets[model.dataset].tokenizer is not None],
        "folders": settings.side_folders(),
    }


def _reads_tokens(name: str, config: Config) -> bool:
    model, settings = config.models[name]
    return settings.reads_tokens(config.datasets[model.dataset].tokenizer is not None)


def _needs_tokens(dataset: str, config: Config) -> bool:
    """Whether any entry reads the data set's tokens."""
    return _needs_all(dataset, config) or any(
        _reads_tokens(name, config) for name in _models_of(dataset, config)
    )


def _needs_unlabelled(dataset: str, config: Config) -> bool:
    """Whether any entry reads the data set's unlabelled rows."""
    settings = [config.models[name][1] for name in _models_of(dataset, config)]
    return _needs_all(dataset, config) or any(each.reads_unlabelled() for each in settings)


def _needs_all(dataset: str, config: Config) -> bool:
    """Vectors and graphs read every row's tokens. With no entry at all, those are what the user is after."""
    features = [*config.embeddings.values(), *config.graphs.values()]
    return not _models_of(dataset, config) or any(wiring.dataset == dataset for wiring, _ in features)


def _models_of(dataset: str, config: Config) -> list[str]:
    return [name for name, (model, _) in config.models.items() if model.dataset == dataset]


def _picked(name: str, config: Config) -> list[str]:
    """The classes that the entry picks from tables."""
    model, settings = config.models[name]
    vectors = config.embeddings.get(model.features)
    return [
        KINDS[model.model].path,
        *settings.picked_modules(),
        *([METHODS[vectors[0].method]] if vectors else []),
    ]


def _promotion(entry: Promotion) -> Need:
    rules = entry.model_dump(include=set(Promotion.model_fields))
    return {**_code("promote"), **rules, "experiment": None, "store": None}


def _tokenizers(dataset: DatasetEntry) -> Iterator[tuple[str, Need]]:
    """The one that will be used; or one for each language, since only prepare sees the text."""
    for language in [dataset.language] if dataset.language else DEFAULTS:
        kind, tokenizer = make_tokenizer(dataset.tokenizer, language, "tokenizer")
        need = {
            **code_needs(TOKENIZERS[kind]),
            "settings": tokenizer.model_dump(exclude=set(tokenizer.FILES)),
            "files": list(tokenizer.side_files().values()),
            "packages": tokenizer.PACKAGES,
        }
        yield kind, need
