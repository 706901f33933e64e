"""Read, clean, deduplicate and split a data set, and apply its traffic and its corrections."""

from pipeline.base.files import atomic_folder
from pipeline.corpus.corrections import read_corrections
from pipeline.corpus.prepare import prepare
from pipeline.corpus.settings import DatasetSettings
from pipeline.stages.traffic import open_traffic, record, tell
from pipeline.workspace.layout import Workspace


def run(workspace: Workspace, name: str) -> None:
    entry = workspace.entry("datasets", name)
    entry.pop("tokenizer", None)
    settings = DatasetSettings.parse(entry, f"datasets.{name}")
    corrections = read_corrections(workspace.corrections(name))
    traffic = open_traffic(workspace, name, settings, corrections)
    with atomic_folder(workspace.prepared(name)) as draft:
        prepare(settings, workspace.locate, draft, corrections, traffic)
        in_service = record(workspace, name, traffic, draft) if traffic else None
    if in_service:
        tell(workspace, name, in_service)
