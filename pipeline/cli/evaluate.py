"""`munseo evaluate`."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pipeline.base.console import log
from pipeline.cli import options, trained

if TYPE_CHECKING:
    from pipeline.runtime.model import TrainedModel
    from pipeline.text.processor import TextProcessor
    from pipeline.workspace.layout import Workspace

BROKEN_PROMISE_EXIT = 3
_INHERITED_KEYS = ("label", "levels", "title", "label_separator", "rename")


def evaluate(
    name: trained.Name,
    path: Annotated[str, typer.Argument(metavar="FILE", help="A labelled file in any format.")],
    precision: Annotated[
        float | None,
        typer.Option(help="Check this promise, such as 0.95. By default the entry's or the package's."),
    ] = None,
    by: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN", help="Also score each value of this column, or each month of its dates."
        ),
    ] = None,
    exclude_trained: Annotated[
        bool, typer.Option("--exclude-trained", help="Leave out the texts that the model trained on.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
    where: options.Where = None,
    alias: trained.Alias = None,
    device: trained.Device = "auto",
    text: options.Text = None,
    label: options.Label = None,
    level: options.Level = None,
    label_separator: options.LabelSeparator = None,
    title: options.Title = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    header: options.Header = None,
    format_: options.Format = None,
) -> None:
    """Score a stored model on a labelled file. It exits with 3 if the promised precision is broken."""
    from pipeline.base.locate import Locator
    from pipeline.evaluation.labelled_file import read_labelled
    from pipeline.evaluation.scores import is_broken, score_file
    from pipeline.evaluation.text import describe
    from pipeline.text.processor import NO_TOKENIZER
    from pipeline.workspace.layout import Workspace

    given = options.given(text=text, label=label, levels=level, label_separator=label_separator, title=title)
    given |= options.given(sheet=sheet, encoding=encoding, separator=separator, header=header, format=format_)
    given |= options.where(where)
    source = trained.find_model(name, alias, device, precision)
    version = source.version()
    model = source.load(version)

    defaults: dict[str, Any] = {"text": source.columns_of(model)}
    units = model.text
    if not trained.is_folder(name, alias):
        workspace = Workspace.find()
        dataset = workspace.dataset_of(source.name)
        defaults |= {key: workspace.entry("datasets", dataset).get(key) for key in _INHERITED_KEYS}
        units = _rouge_units(workspace, dataset, model)
    if model.levels and not defaults.get("levels"):  # a package knows the names of its levels
        defaults["levels"] = model.levels.tree.levels
    with TemporaryDirectory(prefix="munseo-") as downloads:
        file = read_labelled(Locator(Path(), Path(downloads))(path), model, given, defaults, by)
    result = score_file(model, file, by, exclude_trained, units.tokenizer.tokenize)
    result = {"model": {"name": source.name, "version": version}, **result}
    if model.model.target == "title":
        result["rouge_unit"] = "words" if units.tokenizer_name == NO_TOKENIZER else units.tokenizer_name

    for warning in result.get("drift", []):
        log.warning("%s", warning)
    print(json.dumps(result, ensure_ascii=False, indent=1) if as_json else "\n".join(describe(result)))
    if is_broken(result):
        raise typer.Exit(BROKEN_PROMISE_EXIT)


def _rouge_units(workspace: "Workspace", dataset: str, model: "TrainedModel") -> "TextProcessor":
    """A title model without a tokenizer of its own is scored over its data set's tokens, as in the report."""
    from pipeline.text.processor import TextProcessor

    folder = workspace.tokenized(dataset)
    if model.model.target == "title" and not model.model.reads_tokens and (folder / "text.json").exists():
        return TextProcessor.load(folder)
    return model.text
