"""What each stage of each entry depends on, apart from the outputs of other stages."""

from collections.abc import Iterator
from typing import Any

from pipeline.config import Config, DatasetEntry
from pipeline.embeddings.methods import METHODS
from pipeline.models import EVALUATORS, MODELS
from pipeline.text.tokenizers.table import DEFAULTS, TOKENIZERS, make_tokenizer
from pipeline.workspace.entries import ModelWiring, Promotion
from pipeline.workspace.fingerprint import code_fingerprint
from pipeline.workspace.layout import crawl_of


def _code(stage: str, *picked: str) -> str:
    return code_fingerprint(f"pipeline.stages.{stage}", *picked)


def stage_needs(config: Config) -> Iterator[tuple[str, dict[str, Any]]]:
    """`check` replaces `files`, `folders`, `packages`, `experiment` and `store` by what they are at each run."""
    for name in config.crawls:
        yield f"crawl/{name}", {"code": _code("crawl")}
    crawled = {name: list(filter(crawl_of, dataset.sources())) for name, dataset in config.datasets.items()}
    yield "collect", {"code": _code("collect"), "snapshots": crawled}
    for name, dataset in config.datasets.items():
        yield f"prepare/{name}", {"code": _code("prepare"), "files": dataset.sources()}
        yield f"tokenize/{name}", {"code": _code("tokenize"), "tokenizers": dict(_tokenizers(dataset))}
    for name, (embedding, method) in config.embeddings.items():
        yield (
            f"embed/{name}",
            {"code": _code("embed", METHODS[embedding.method]), "files": method.side_files()},
        )
    for name, (_, graph) in config.graphs.items():
        yield f"graph/{name}", {"code": _code("graph"), "files": graph.side_files()}
    for name, (model, settings) in config.models.items():
        picked = _picked(model, config)
        yield f"train/{name}", {"code": _code("train", *picked), "folders": settings.side_folders()}
        yield f"evaluate/{name}", {"code": _code("evaluate", EVALUATORS[MODELS[model.model].target], *picked)}
        yield f"promote/{name}", _promotion(model)
    for name, ensemble in config.ensembles.items():
        picked = [path for member in ensemble.members for path in _picked(config.models[member][0], config)]
        yield f"gather/{name}", {"code": _code("gather")}
        yield f"combine/{name}", {"code": _code("combine", EVALUATORS["label"], *picked)}
        yield f"promote/{name}", _promotion(ensemble)
    entries = {section: list(getattr(config, section)) for section in ("datasets", "embeddings", "graphs")}
    yield "report", {"code": _code("report"), **entries, "models": [*config.models, *config.ensembles]}


def _picked(model: ModelWiring, config: Config) -> list[str]:
    vectors = config.embeddings.get(model.features)
    return [MODELS[model.model].path, *([METHODS[vectors[0].method]] if vectors else [])]


def _promotion(entry: Promotion) -> dict[str, Any]:
    rules = entry.model_dump(include=set(Promotion.model_fields))
    return {"code": _code("promote"), **rules, "experiment": None, "store": None}


def _tokenizers(dataset: DatasetEntry) -> Iterator[tuple[str, dict[str, Any]]]:
    """The one that will be used; or one for each language, since only prepare sees the text."""
    for language in [dataset.language] if dataset.language else DEFAULTS:
        kind, tokenizer = make_tokenizer(dataset.tokenizer, language, "tokenizer")
        need = {
            "code": code_fingerprint(TOKENIZERS[kind]),
            "settings": tokenizer.model_dump(exclude=set(tokenizer.FILES)),
            "files": list(tokenizer.side_files().values()),
            "packages": tokenizer.PACKAGES,
        }
        yield kind, need
