"""What a workspace knows of a model beyond its folder."""

from dataclasses import dataclass, field

from pipeline.records import ModelResult, RunRecord
from pipeline.runtime.folder import Manifest
from pipeline.workspace.layout import Workspace

_TEXTS = 200


@dataclass(frozen=True)
class Origin:
    dataset: str | None = None
    texts: list[str] = field(default_factory=list)
    """Some of the data set's texts, on which the package is checked. They don't go into it."""
    result: ModelResult | None = None
    """Its scores on the test documents."""

    @classmethod
    def find(cls, workspace: Workspace, name: str, manifest: Manifest) -> "Origin":
        dataset = workspace.dataset_of(name)
        return cls(dataset, _some_texts(workspace, dataset), _result(workspace, name, manifest))


def _some_texts(workspace: Workspace, dataset: str) -> list[str]:
    """None if the documents are not here, as in a clone that has pulled only its models."""
    import pyarrow.parquet as pq

    path = workspace.prepared(dataset) / "documents.parquet"
    if not path.exists():
        return []
    with pq.ParquetFile(path) as file:
        step = max(file.metadata.num_rows // _TEXTS, 1)
        batches = file.iter_batches(step * 16, columns=["text"])
        return [text for batch in batches for text in batch["text"][::step].to_pylist()][:_TEXTS]


def _result(workspace: Workspace, name: str, manifest: Manifest) -> ModelResult | None:
    """The workspace's result, if it is that of this very model."""
    path = workspace.report("models", name) / "details" / "result.json"
    record = workspace.run_record(name) / "run.json"
    if not (path.exists() and record.exists() and workspace.model(name).exists()):
        return None
    result = ModelResult.read(path)
    is_latest = bool(manifest.checksums) and Manifest.read(workspace.model(name)) == manifest
    return result if is_latest and result.run == RunRecord.read(record).run else None
