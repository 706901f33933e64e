"""The stages' part on the first day: while a data set has unlabelled rows, and none to validate a classifier on.

`best` then learns from class names and answers, as soon as there are two classes. Other classifiers wait, since
they choose their settings on held-out rows. A waiting entry's stages write placeholders, so that DVC goes on.
"""

import pkgutil
from pathlib import Path

from pipeline.base.console import log
from pipeline.base.files import atomic_folder, write_json, write_text
from pipeline.classify.class_names import class_text
from pipeline.corpus.audits import RandomRows
from pipeline.records import FIRST_DAY, FirstDay, ModelResult
from pipeline.stages.inputs import Inputs
from pipeline.text.labels import split_labels
from pipeline.text.parquet import PARTS, read_columns
from pipeline.training.model import ModelSettings
from pipeline.workspace.layout import WAITING, Workspace

FIRST_GROUPS = "pipeline.stages.first_groups:first_groups"  # named, so that only `best` depends on that code
_NOTE = "This entry is not trained yet. reports/index.html says what it waits for.\n"


def first_day(inputs: Inputs, kind: str) -> FirstDay | None:
    """What there is for a model of this kind to learn from. None if it can be trained as usual."""
    if inputs.target != "label":
        return None
    columns = read_columns(inputs.workspace.documents(inputs.dataset), PARTS, ("label", "split"))
    labelled = [(cell, part) for cell, part in zip(columns["label"], columns["split"], strict=True) if cell]
    reviewed = inputs.reviewed()
    began_unlabelled = len(labelled) < len(columns["label"]) or reviewed.get("labelled")
    if not began_unlabelled or any(part == "validation" for _, part in labelled):
        return None

    answers = [cell for cell, part in labelled if part == "train"]
    answered = {label for cell in answers for label in split_labels(cell)}
    listed = inputs.listed_classes()
    unmatchable = [name for name in listed if name not in answered and not class_text(name, listed[name])]
    classes = len({*answered, *listed}) - len(unmatchable)
    audits = RandomRows.count(len(columns["label"]), len(reviewed.get("audited", ())))
    return FirstDay(
        dataset=inputs.dataset,
        model=kind,
        trained=kind == "best" and classes >= 2,
        answers=len(answers),
        classes=classes,
        unmatchable=unmatchable,
        audited=audits.labelled,
        audits_needed=audits.needed,
    )


def with_groups(state: FirstDay, inputs: Inputs, settings: ModelSettings) -> FirstDay:
    """Add the groups in the text, by the vectors of a `best` entry with these settings."""
    return state.model_copy(update={"groups": pkgutil.resolve_name(FIRST_GROUPS)(inputs, settings)})


def wait(workspace: Workspace, name: str, state: FirstDay) -> None:
    """Stand in for training."""
    log.info("%s waits for %s.", name, "answers or `classes`" if state.model == "best" else "audited rows")
    with atomic_folder(workspace.model(name)) as draft:
        write_text(draft / WAITING, _NOTE)
    write_text(workspace.model_marker(name), "waiting\n")
    with atomic_folder(workspace.run_record(name)) as draft:
        state.write(draft / FIRST_DAY)


def stored_state(folder: Path) -> FirstDay | None:
    """The record that training left in a folder, if it was on the first day."""
    return FirstDay.read(folder / FIRST_DAY) if (folder / FIRST_DAY).exists() else None


def write_empty_report(
    workspace: Workspace, name: str, state: FirstDay, result: ModelResult | None = None
) -> None:
    """Stand in for evaluation, which has nothing to score. Only a trained entry has a `result`."""
    folder = workspace.report("models", name)
    with atomic_folder(folder / "details") as details, atomic_folder(folder / "figures") as figures:
        (figures / ".keep").touch()  # DVC warns of an empty folder
        state.write(details / FIRST_DAY)
        if result:
            result.write(details / "result.json")
    write_json(folder / "metrics.json", {})
    write_json(folder / "curve.json", [])
