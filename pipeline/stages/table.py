"""Munseo's stages. dvc.yaml holds just these, and `munseo stage` runs them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Stage:
    command: str
    """The word after `munseo stage`, and the module of `pipeline.stages` that runs."""
    section: str | None = None
    """The section of params.yaml for each of whose entries it runs; None if it runs once."""


STAGES = {
    "check": Stage("check"),
    "crawl": Stage("crawl", "crawls"),
    "collect": Stage("collect"),
    "prepare": Stage("prepare", "datasets"),
    "tokenize": Stage("tokenize", "datasets"),
    "embed": Stage("embed", "embeddings"),
    "graph": Stage("graph", "graphs"),
    "train": Stage("train", "models"),
    "evaluate": Stage("evaluate", "models"),
    "promote": Stage("promote", "models"),
    "gather": Stage("gather", "ensembles"),
    "combine": Stage("combine", "ensembles"),
    "promote-ensemble": Stage("promote", "ensembles"),
    "report": Stage("report"),
}
