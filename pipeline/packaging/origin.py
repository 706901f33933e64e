"""What a workspace knows of a model beyond its folder."""

from dataclasses import dataclass, field

from pipeline.records import ModelResult, RunRecord
from pipeline.report.champion import ChampionResult
from pipeline.tracking.registry import Registry
from pipeline.tracking.results import logged_result
from pipeline.workspace.layout import Workspace

_TEXTS = 200


@dataclass(frozen=True)
class Origin:
    dataset: str | None = None
    texts: list[str] = field(default_factory=list)
    """Some of the data set's texts, on which the package is checked. They don't go into it."""
    scores: dict[str, float] = field(default_factory=dict)
    """On the test documents."""

    @classmethod
    def find(cls, workspace: Workspace, name: str, version: int | None) -> "Origin":
        """For a registered version of an entry, or without one for its latest model."""
        dataset = workspace.dataset_of(name)
        return cls(dataset, _some_texts(workspace, dataset), _test_scores(workspace, name, version))


def _some_texts(workspace: Workspace, dataset: str) -> list[str]:
    """Empty if the documents are not here, as in a clone that has pulled only its models."""
    import pyarrow.parquet as pq

    path = workspace.prepared(dataset) / "documents.parquet"
    if not path.exists():
        return []
    with pq.ParquetFile(path) as file:
        step = max(file.metadata.num_rows // _TEXTS, 1)
        batches = file.iter_batches(step * 16, columns=["text"])
        return [text for batch in batches for text in batch["text"][::step].to_pylist()][:_TEXTS]


def _test_scores(workspace: Workspace, name: str, version: int | None) -> dict[str, float]:
    """From the workspace's result if that is of the same run, else from the champion's folder or from MLflow."""
    path = workspace.report("models", name) / "details" / "result.json"
    result = ModelResult.read(path) if path.exists() else None
    if version is None:
        record = workspace.run_record(name) / "run.json"
        return (
            result.metrics if result and record.exists() and RunRecord.read(record).run == result.run else {}
        )
    registered = Registry(workspace, name).version(version)
    if result and result.run == registered.run:
        return result.metrics
    kept = ChampionResult.read(workspace.champion(name))
    if kept and kept.model_hash == registered.model_hash:
        return dict(kept.result["metrics"])
    logged = logged_result(workspace, registered.run)
    return dict(logged["metrics"]) if logged else {}
