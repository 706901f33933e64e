"""Read, clean, deduplicate and split a data set."""

from pipeline.base.files import atomic_folder
from pipeline.corpus.prepare import prepare
from pipeline.corpus.settings import DatasetSettings
from pipeline.workspace.layout import Workspace


def run(workspace: Workspace, name: str) -> None:
    entry = workspace.entry("datasets", name)
    entry.pop("tokenizer", None)
    with atomic_folder(workspace.prepared(name)) as draft:
        prepare(DatasetSettings.parse(entry, f"datasets.{name}"), workspace.locate, draft)
