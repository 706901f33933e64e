"""Puts a model's result in its MLflow run."""

from pathlib import Path

from pipeline.base.files import read_json
from pipeline.records import ModelResult, RunRecord
from pipeline.tracking.runs import Run, metric_key


def log_result(run: Run, record: Path, report: Path) -> None:
    """Log what train and evaluate wrote into their folders."""
    result = ModelResult.read(report / "details" / "result.json")
    if run.is_new:  # the model came from DVC's cache or remote, and this store never saw it train
        training = RunRecord.read(record / "run.json")
        run.tags({"kind": "model", "model": result.model})
        run.params(training.params)
        for row in training.curve:
            run.epoch(row)
    if result.caveat:
        run.tags({"caveat": result.caveat, "mlflow.runName": f"{result.name} ({result.caveat})"})
    low, high = result.interval
    run.metrics({**read_json(report / "metrics.json"), **result.costs.model_dump()})
    run.metrics({"interval_low": low, "interval_high": high})
    for label, scores in result.classes.items():
        run.metrics(
            {f"class/{metric_key(label)}/{key}": scores[key] for key in ("precision", "recall", "f1")}
        )
    for baseline, scores in result.baselines.items():
        run.metrics({f"baseline/{baseline}/{key}": value for key, value in scores.items()})
    run.artifacts(report / "details")
    run.artifacts(report / "figures")
