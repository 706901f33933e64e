"""`munseo init`."""

import re
import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from pipeline.base.console import log
from pipeline.base.errors import MunseoError
from pipeline.base.files import real_path
from pipeline.base.messages import list_some
from pipeline.cli import options

_LAYOUT_KEYS = ("format", "encoding", "sheet", "separator", "header")


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The workspace to make.")],
    data: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PATH",
            help="A file, folder, archive or URL. Repeat for several; train and test files are told by name.",
        ),
    ] = None,
    crawl: Annotated[
        list[str] | None,
        typer.Option(metavar="URL", help="A feed, sitemap or listing page. May be repeated."),
    ] = None,
    classes: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            exists=True,
            dir_okay=False,
            help="Class names, one a line, each with an optional `: description`; or a table of the two.",
        ),
    ] = None,
    name: Annotated[
        str | None, typer.Option(help="The data set's name. By default the file's, or `news`.")
    ] = None,
    models: Annotated[
        str | None,
        typer.Option(metavar="A,B", help="Such as best,student,linear,sentence,han,textgcn,ensemble,titles."),
    ] = None,
    tokenizer: Annotated[str | None, typer.Option(help="okt, kiwi, simple, corenlp or whitespace.")] = None,
    jar: Annotated[str | None, typer.Option(metavar="FILE", help="The jar for --tokenizer corenlp.")] = None,
    dictionary: Annotated[
        str | None, typer.Option(metavar="FILE", help="Words that okt or kiwi must keep whole.")
    ] = None,
    vectors: Annotated[
        str | None, typer.Option(metavar="FILE", help="Pretrained GloVe, word2vec or fastText vectors.")
    ] = None,
    encoder: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A Hugging Face name or a folder, for the models that take one."),
    ] = None,
    text: options.Text = None,
    label: options.Label = None,
    level: options.Level = None,
    label_separator: options.LabelSeparator = None,
    where: options.Where = None,
    context: options.Context = None,
    title: options.Title = None,
    id_: options.Id = None,
    split: options.Split = None,
    language: options.Language = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    header: options.Header = None,
    format_: options.Format = None,
) -> None:
    """Make a workspace in which `dvc repro` works at once. With no source, it uses the Korean sample."""
    from pipeline.base.locate import is_url
    from pipeline.config import check_name, parse_config
    from pipeline.corpus.guess import look, parts_by_name
    from pipeline.corpus.settings import DatasetSettings
    from pipeline.workspace.create import create_workspace, refuse_existing
    from pipeline.workspace.layout import Workspace
    from pipeline.workspace.plan import default_models, params_text, plan

    if data and crawl:
        raise MunseoError(
            "Both --data and --crawl are given.", "Give one; params.yaml can take the other later."
        )
    refuse_existing(folder)
    workspace = Workspace(real_path(folder), real_path(folder))

    def refer(source: str) -> str:
        """A path inside the workspace moves with it; one outside stays where it is."""
        if is_url(source) or source.startswith("sample:"):
            return source
        path = real_path(workspace.locate(str(Path(source).expanduser().absolute())))
        return (path.relative_to(workspace.root) if path.is_relative_to(workspace.root) else path).as_posix()

    sources = [refer(source) for source in data or crawl or ["sample:korean"]]
    name = name or _name_from(sources[0], by_host=not data)
    check_name(name, "--name")
    dataset = options.given(text=text, label=label, title=title, id=id_, split=split, language=language)
    dataset |= options.given(
        sheet=sheet,
        encoding=encoding,
        separator=separator,
        header=header,
        format=format_,
        levels=level,
        label_separator=label_separator,
        context=context,
    )
    dataset |= options.where(where)
    listed = _read_classes(classes, level or []) if classes else {}
    if data:
        dataset = {"source": parts_by_name(sources), **dataset}
        seen = look(DatasetSettings.parse(dataset, "init"), workspace.locate)
        if listed and seen.labels and not (label or level or _names_a_class(seen.labels, listed)):
            log.warning(
                "The column that looks like the label has %s, and none of these classes. So the rows count as "
                "unlabelled. If a column does hold labels, name it with --label.",
                list_some(sorted(seen.labels), 3),
            )
            dataset["label"] = "none"
            seen = look(DatasetSettings.parse(dataset, "init"), workspace.locate)
        guesses, has = seen.guesses, seen.targets
        _tell({key: value for key, value in guesses.items() if key not in dataset})
        log.info("%s", "\n".join(seen.preview.lines()))
        dataset = {"source": dataset["source"], **guesses, **dataset}
        usual = default_models(has)
        from_kiwi = dataset["language"] == "ko" and seen.has_little_text
    else:
        dataset = {"source": workspace.snapshot(name).relative_to(workspace.root).as_posix(), **dataset}
        if not crawl:
            log.info(
                "Using the Korean sample: model-written articles, too few for their scores to mean anything."
            )
            dataset.setdefault("split", {"method": "stratified", "test": 0.2})
        # Every article has a title, but only the first crawl can tell whether the site has sections.
        usual = ["titles"] if crawl else ["linear", "han", "best", "titles"]
        from_kiwi = language == "ko" or not crawl  # a crawl starts small
    if listed:
        dataset |= _class_settings(listed, has_levels=bool(level))
        usual = list(dict.fromkeys([*usual, "best"]))
    files = {key: refer(file) for key, file in (("jar", jar), ("dictionary", dictionary)) if file}
    if files:
        dataset["tokenizer"] = {"name": tokenizer or ("corenlp" if jar else "okt"), **files}
    elif tokenizer == "corenlp":
        raise MunseoError("--tokenizer corenlp needs CoreNLP's jar.", "Name it with --jar.")
    elif tokenizer:
        dataset["tokenizer"] = tokenizer

    named = [model.strip() for model in (models or "").split(",") if model.strip()]
    wanted = list(named or usual)
    has_labels = "label" in has if data else not crawl
    takes_encoder = {"sentence", "best", "student", "titles-pretrained"} & set(
        named if has_labels else wanted
    )
    if encoder and encoder != "none" and not takes_encoder:
        wanted.append("transformer")
    params = plan(name, dataset, wanted, vectors and refer(vectors), has_labels, from_kiwi)
    if encoder:
        for entry in params["models"].values():
            if entry["model"] in ("transformer", "sentence", "best", "titles-pretrained"):
                entry["encoder"] = refer(encoder) if Path(encoder).is_dir() else encoder
    elif f"{name}-best" in params["models"]:
        _plan_without_missing_hub(params["models"][f"{name}-best"], dataset.get("language") or "ko")
    if data:
        _refuse_unlearnable(params["models"], has)
    else:
        params["crawls"][name] = {"source": sources if len(sources) > 1 else sources[0]}
    parse_config(params)
    create_workspace(folder, params_text(params))
    log.info(
        "Entries: %s.",
        ", ".join([*params["embeddings"], *params["graphs"], *params["models"], *params["ensembles"]]),
    )
    _tell_how_to_share(sources)
    log.info("Made %s. Change to it, check params.yaml, and run `dvc repro`.", folder)


def _read_classes(path: Path, levels: list[str]) -> dict[str, str]:
    from pipeline.corpus.class_list import read_class_file

    classes = read_class_file(path, levels)
    log.info("Read %d classes: %s.", len(classes), list_some(list(classes), 8))
    return classes


def _names_a_class(labels: set[str], classes: dict[str, str]) -> bool:
    """Whether any of a column's labels is a listed class, or on a tree a name in its path."""
    from pipeline.text.tree import split_path

    return any(name in labels for joined in classes for name in (joined, *split_path(joined)))


def _class_settings(classes: dict[str, str], has_levels: bool) -> dict[str, Any]:
    """`classes`, a plain list if none has a description; and `parents`, if only their paths give the tree."""
    from pipeline.corpus.parents import parents_of
    from pipeline.text.tree import split_path

    described = {name: description or None for name, description in classes.items()}
    settings: dict[str, Any] = {"classes": described if any(classes.values()) else list(classes)}
    if not has_levels and (parents := parents_of(map(split_path, classes))):
        settings["parents"] = parents
    return settings


def _plan_without_missing_hub(best: dict[str, Any], language: str) -> None:
    from pipeline.pretrained.hub import SENTENCE_ENCODERS, is_in_reach

    if not is_in_reach(SENTENCE_ENCODERS[language]):
        best["encoder"] = "none"
        log.warning(
            "The model hub is not in reach, so `best` is planned without a sentence encoder. To use one, "
            "remove `encoder: none` from params.yaml once the hub is in reach, or set it to a folder."
        )


def _tell_how_to_share(sources: list[str]) -> None:
    """Neither git nor DVC holds a local source until the user says so: it may be private, or replaced nightly."""
    from pipeline.base.locate import is_url

    for source in sources:
        if is_url(source) or source.startswith("sample:"):
            continue
        if Path(source).is_absolute():
            step = "copy it into the workspace, change `source` in params.yaml, and run `dvc add` on it"
        else:
            step = f"run `dvc add {shlex.quote(source)}`"
        log.info(
            "A clone of this workspace won't have %s. To share it, %s whenever it changes.", source, step
        )


def _name_from(source: str, by_host: bool) -> str:
    from urllib.parse import unquote, urlsplit

    from pipeline.base.locate import is_url
    from pipeline.text.normalize import normalize

    if by_host and is_url(source):
        return "news"
    path = Path(unquote(urlsplit(source).path) if is_url(source) else source.removeprefix("sample:"))
    stem = (
        re.sub(r"(?i)(^|[_ -]+)(train(ing)?|test|dev|valid(ation)?)$", "", path.name.partition(".")[0])
        or path.parent.name
    )
    name = re.sub(r"[^\w-]+", "-", normalize(stem)).strip("-_")[:60]
    return (
        name
        if len(name) > 1 and name.lower() != "none" and not name.replace("-", "").replace("_", "").isdigit()
        else "data"
    )


def _tell(guesses: dict[str, Any]) -> None:
    """The columns get a line each, and the file's layout one in all."""
    layout = {key: guesses[key] for key in _LAYOUT_KEYS if key in guesses}
    if layout:
        log.info("Guessed %s", "; ".join(f"{key}: {value!r}" for key, value in layout.items()))
    for key, value in guesses.items():
        if key not in layout:
            columns = " + ".join(value) if isinstance(value, list) else value
            log.info("Guessed %s: %s (--%s changes it)", key, columns, key)


def _refuse_unlearnable(models: dict[str, dict[str, Any]], has: set[str]) -> None:
    from pipeline.models import MODELS

    can_learn = set(has)
    if any(entry["model"] == "best" for entry in models.values()):
        can_learn.add("label")  # `best` starts without labels, and the other classifiers wait for them
    for entry in models.values():
        if (target := MODELS[entry["model"]].target) not in can_learn:
            raise MunseoError(
                f"{entry['model']} learns from {target}s, and the data shows none.",
                f"Name the column with --{target}. `munseo inspect` lists the columns."
                + (" To start with no labels, add `best` to --models." if target == "label" else ""),
            )
