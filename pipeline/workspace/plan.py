"""The params.yaml of a new workspace."""

import io
from typing import Any

from ruamel.yaml import YAML, CommentedMap

from pipeline.base.errors import MunseoError, suggest
from pipeline.embeddings.methods import METHODS
from pipeline.models import ENSEMBLE, KINDS, MODELS
from pipeline.workspace.layout import MODEL_SUFFIX, NONE, SECTIONS

Params = dict[str, dict[str, dict[str, Any]]]

_HEADER = """\
# Edit this file, then run `dvc repro`: only what you changed runs again.
# An entry is a name and its keys. docs/settings.md in Munseo's repository lists every key.
"""
_COMMENTS = {
    "crawls": "News sites to collect on every run, such as news: {source: https://example.com/rss}",
    "datasets": "A source is a file, folder, URL or crawl output; a list of them; or {train: ..., test: ...}",
    "embeddings": "Word vectors. method: word2vec, jamo, kiwi, or file with a source",
    "graphs": "Graphs for textgcn",
    "models": "features names an embedding, a graph, or none. Add settings beside it, such as epochs: 5",
    "ensembles": "Classifiers combined, such as both: {members: [a-linear, a-han]}",
}


def plan(
    name: str,
    dataset: dict[str, Any],
    wanted: list[str],
    vectors: str | None = None,
    baseline: bool = True,
    from_kiwi: bool = False,
) -> Params:
    """Plan an entry `<name>-<model>` for each wanted model, with the entries that it needs upstream.

    Args:
        name: The data set's name.
        dataset: The data set's entry.
        wanted: Kinds of model, embedding methods, or `ensemble`.
        vectors: A file of word vectors for the models that read some. By default word2vec is trained.
        baseline: Whether to add `linear` beside other classifiers.
        from_kiwi: Whether that default word2vec starts from Kiwi's vectors, as suits little Korean text.

    Returns:
        The sections of params.yaml.
    """
    trainable = [method for method in METHODS if method != "file"]
    for model in wanted:
        if model not in KINDS and model not in trainable:
            raise MunseoError(f"There is no model '{model}'.", suggest(model, [*KINDS, *trainable]))
    params: Params = {section: {} for section in SECTIONS}
    params["datasets"][name] = dataset

    def embedding(method: str, **options: str) -> str:
        entry = f"{name}-{'vectors' if options else method.replace('+', '-')}"
        params["embeddings"][entry] = {"dataset": name, "method": method, **options}
        return entry

    def default_vectors() -> str:
        entry = embedding("word2vec")
        if from_kiwi:
            params["embeddings"][entry]["pretrained"] = "kiwi"
        return entry

    def graph() -> str:
        params["graphs"][f"{name}-graph"] = {"dataset": name}
        return f"{name}-graph"

    named = [embedding("file", source=vectors)] if vectors else []
    named += [embedding(method) for method in wanted if method in METHODS]
    features = {
        "none": lambda: NONE,
        "vectors": lambda: named[0] if named else default_vectors(),
        "graph": graph,
        "teacher": lambda: f"{name}-best{MODEL_SUFFIX}",
    }
    models = [model for model in wanted if model in MODELS]
    if "student" in models:
        models.insert(models.index("student"), "best")
    if baseline and any(MODELS[model].target == "label" for model in models):
        models.insert(0, "linear")  # every report compares with it
    for model in models:
        entry = {"model": model, "dataset": name, "features": features[MODELS[model].features]()}
        params["models"][f"{name}-{model}"] = entry
    if ENSEMBLE in wanted:
        classifiers = (model for model in dict.fromkeys(models) if MODELS[model].target == "label")
        members = [f"{name}-{model}" for model in classifiers if model != "student"]
        if len(members) < 2:
            raise MunseoError(
                "An ensemble needs two classifiers.", "Name them too: --models linear,han,ensemble"
            )
        params["ensembles"][f"{name}-{ENSEMBLE}"] = {"members": members}
    return params


def default_models(has: set[str]) -> list[str]:
    """Choose what to train on data that has a `label`, a `title`, both or neither."""
    if "label" in has:
        return ["linear", "han", "best"]
    return ["titles", "best"] if "title" in has else ["best"]


def params_text(params: Params) -> str:
    """Write the sections as params.yaml, with a comment on each."""
    sections = [
        f"# {_COMMENTS[section]}\n{_section(section, entries)}" for section, entries in params.items()
    ]
    return "\n".join([_HEADER, *sections])


def _section(section: str, entries: dict[str, dict[str, Any]]) -> str:
    yaml, text = YAML(), io.StringIO()
    yaml.width = 10_000
    styled = {name: CommentedMap(entry) for name, entry in entries.items()}
    if section != "datasets":  # the other entries fit on one line
        for entry in styled.values():
            entry.fa.set_flow_style()
    yaml.dump({section: styled}, text)
    return text.getvalue()
