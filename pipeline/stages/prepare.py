"""Read, clean, deduplicate and split a data set, and apply its corrections."""

from pipeline.base.files import atomic_folder
from pipeline.corpus.corrections import read_corrections
from pipeline.corpus.prepare import prepare
from pipeline.corpus.settings import DatasetSettings
from pipeline.workspace.layout import Workspace


def run(workspace: Workspace, name: str) -> None:
    entry = workspace.entry("datasets", name)
    entry.pop("tokenizer", None)
    settings = DatasetSettings.parse(entry, f"datasets.{name}")
    corrections = read_corrections(workspace.corrections(name))
    with atomic_folder(workspace.prepared(name)) as draft:
        prepare(settings, workspace.locate, draft, corrections)
