"""Validate params.yaml, and fingerprint the code and files behind each stage of each entry."""

from collections.abc import Iterator
from importlib import metadata
from os import environ
from typing import Any

from pipeline.base.files import atomic_folder, remove_dead_drafts, write_json, write_text
from pipeline.config import Config, DatasetEntry, parse_config
from pipeline.embeddings.methods import METHODS
from pipeline.models import EVALUATORS, MODELS
from pipeline.text.tokenizers.table import DEFAULTS, TOKENIZERS, make_tokenizer
from pipeline.tracking.runs import close_dead_runs
from pipeline.workspace.fingerprint import ContentHashes, code_fingerprint
from pipeline.workspace.layout import NONE, Workspace, crawl_of
from pipeline.workspace.locks import refuse_during_flow

# DVC needs every folder that a stage depends on to exist, even with no entry in it.
_FOLDERS = ("data/crawled", "data/features", "reports/embeddings", "reports/graphs", "reports/models")


def run(workspace: Workspace) -> None:
    refuse_during_flow(workspace)
    config = parse_config(workspace.params)
    close_dead_runs(workspace)
    for folder in ("data", "models", "reports"):
        remove_dead_drafts(workspace.root / folder)
    with atomic_folder(workspace.root / "data" / "checked") as draft:
        for name, fingerprint in _fingerprints(config, workspace):
            write_json(draft / f"{name}.json", fingerprint)
    for folder in _FOLDERS:
        write_text(workspace.root / folder / NONE, "A placeholder that lets DVC depend on this folder.\n")


def _code(stage: str, *picked: str) -> str:
    return code_fingerprint(f"pipeline.stages.{stage}", *picked)


def _fingerprints(config: Config, workspace: Workspace) -> Iterator[tuple[str, dict[str, Any]]]:
    hashes = ContentHashes(workspace.state / "hashes.json")

    def files(sources: list[str]) -> list[str]:
        return [hashes(workspace.locate(source)) for source in sources if not crawl_of(source)]

    for name in config.crawls:
        yield f"crawl/{name}", {"code": _code("crawl")}
    crawled = {name: list(filter(crawl_of, dataset.sources())) for name, dataset in config.datasets.items()}
    yield "collect", {"code": _code("collect"), "snapshots": crawled}
    for name, dataset in config.datasets.items():
        yield f"prepare/{name}", {"code": _code("prepare"), "files": files(dataset.sources())}
        tokenizers = {
            kind: {
                "code": code_fingerprint(TOKENIZERS[kind]),
                "settings": tokenizer.model_dump(exclude=set(tokenizer.FILES)),
                "files": files(list(tokenizer.side_files().values())),
                "packages": {package: metadata.version(package) for package in tokenizer.PACKAGES},
            }
            for kind, tokenizer in _tokenizers(dataset)
        }
        yield f"tokenize/{name}", {"code": _code("tokenize"), "tokenizers": tokenizers}
    for name, (embedding, method) in config.embeddings.items():
        yield (
            f"embed/{name}",
            {"code": _code("embed", METHODS[embedding.method]), "files": files(method.side_files())},
        )
    for name, (_, graph) in config.graphs.items():
        yield f"graph/{name}", {"code": _code("graph"), "files": files(graph.side_files())}
    for name, (model, _) in config.models.items():
        kind, vectors = MODELS[model.model], config.embeddings.get(model.features)
        picked = [kind.path, *([METHODS[vectors[0].method]] if vectors else [])]
        yield f"train/{name}", {"code": _code("train", *picked)}
        yield f"evaluate/{name}", {"code": _code("evaluate", EVALUATORS[kind.target], *picked)}
        rules = model.model_dump(include={"promote", "promotion_documents"})
        # An experiment promotes nothing, so the stage runs again once its result is kept.
        yield (
            f"promote/{name}",
            {"code": _code("promote"), **rules, "experiment": "DVC_EXP_BASELINE_REV" in environ},
        )
    entries = {
        section: list(getattr(config, section)) for section in ("datasets", "embeddings", "graphs", "models")
    }
    yield "report", {"code": _code("report"), **entries}


def _tokenizers(dataset: DatasetEntry) -> Iterator[tuple[str, Any]]:
    """The one that will be used; or one for each language, until prepare has seen the text."""
    for language in [dataset.language] if dataset.language else DEFAULTS:
        yield make_tokenizer(dataset.tokenizer, language, "tokenizer")
