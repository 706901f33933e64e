"""Puts a model's result in its MLflow run."""

from pathlib import Path

from pipeline.base.files import read_json
from pipeline.records import ModelResult, RunRecord
from pipeline.runtime.precision import PrecisionCurve
from pipeline.tracking.runs import Run, metric_key


def held_out_score(result: ModelResult, training: RunRecord) -> float | None:
    """The main score outside test: a classifier's accuracy or micro-F1, a title model's validation ROUGE-L."""
    if result.held_out:
        return result.held_out.metrics.get("micro_f1", result.held_out.metrics["accuracy"])
    return max(training.validation_scores(), default=None)


def log_result(run: Run, record: Path, report: Path) -> None:
    """Log what train and evaluate wrote into their folders."""
    result = ModelResult.read(report / "details" / "result.json")
    training = RunRecord.read(record / "run.json")
    if run.is_new:  # the model came from DVC's cache or remote, and this store never saw it train
        run.tags({"kind": "model", "model": result.model})
        run.params(training.params)
        for row in training.curve:
            run.epoch(row)
    if not result.test_documents:  # on the first day there is nothing to score on
        run.metrics(result.costs.model_dump(exclude={"documents_per_second"}))
        run.artifacts(report / "details")
        return
    if result.caveat:
        run.tags({"caveat": result.caveat})
    if (score := held_out_score(result, training)) is not None:
        run.metrics({"held_out_score": round(score, 4)})
    if result.precision_curve:
        run.metrics({"coverage_at_95": round(PrecisionCurve(**result.precision_curve).coverage(0.95), 4)})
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
