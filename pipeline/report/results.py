"""The results of all entries, read from the reports folder, compared and put in order."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from pipeline.base.files import read_json
from pipeline.base.messages import restore_messages
from pipeline.metrics.classification import mcnemar
from pipeline.report.findings import DEFAULT_PRECISION, automation
from pipeline.report.ranking import BEST_TITLES, ONLY_CANDIDATE, JudgedEntry, rank
from pipeline.report.scores import Result, headline
from pipeline.runtime.record import HeldOutAnswers

_RESULT_FILES = {
    "models": "details/result.json",
    "embeddings": "details/result.json",
    "graphs": "result.json",
}
_ALWAYS_SUMMARIZED = ("name", "dataset", "model", "metrics")
_SUMMARIZED = (
    *("interval", "caveat", "spreads", "baselines", "versus_linear", "versus_teacher"),
    *("recommended", "counts", "held_out", "common_rows", "automation", "promotion", "link"),
    *("validation", "rouge_unit", "test_documents"),
)


def gather(reports: Path, entries: dict[str, Any]) -> dict[str, list[Result]]:
    """By section. Folders of entries that params.yaml no longer has are left out."""
    results: dict[str, list[Result]] = {}
    for section, file in _RESULT_FILES.items():
        folders = [reports / section / name for name in entries[section]]
        results[section] = [{**read_json(folder / file), "folder": folder} for folder in folders]
    models = results["models"]
    for model in models:
        model["promotion"] = restore_messages(read_json(model["folder"] / "promotion.json"))
        model["curve"] = read_json(model["folder"] / "curve.json")
        if "baselines" in model and model["curve"]:
            model["validation"] = {"rougeL": max(row["validation_score"] for row in model["curve"])}
        model["versus_linear"] = _versus_linear(model, models)
        model["versus_teacher"] = _versus_teacher(model, models)
        if "precision_curve" in model:
            precision = entries.get("precisions", {}).get(model["name"], DEFAULT_PRECISION)
            model["automation"] = automation(model, precision)
    results["models"] = [
        model
        for dataset in entries["datasets"]
        for model in _in_order([model for model in models if model["dataset"] == dataset])
    ]
    return results


def _in_order(models: list[Result]) -> list[Result]:
    """One data set's classifiers, and then its title models. Each lot starts with the recommended one."""
    titlers = [model for model in models if "baselines" in model]
    classifiers = [model for model in models if "baselines" not in model]
    return _ranked_classifiers(classifiers) + _ranked_titlers(titlers)


def _ranked_titlers(models: list[Result]) -> list[Result]:
    """By their ROUGE-L on the validation documents."""
    ordered = sorted(models, key=lambda model: -model.get("validation", {"rougeL": -1})["rougeL"])
    if ordered and "validation" in ordered[0]:
        ordered[0]["recommended"] = BEST_TITLES if len(ordered) > 1 else ONLY_CANDIDATE
    return ordered


def _ranked_classifiers(models: list[Result]) -> list[Result]:
    """By their held-out rows. Results from a release that stored none come last."""
    judged = {model["name"]: model for model in models if "held_out" in model}
    others = [model for model in models if model["name"] not in judged]
    if not judged:
        return others
    ranking = rank(
        [
            JudgedEntry.of(name, model["model"], HeldOutAnswers.load(model["folder"] / "details"))
            for name, model in judged.items()
        ]
    )
    for name, model in judged.items():
        model["common_rows"] = {"rows": ranking.rows, "score": ranking.scores[name]}
    judged[ranking.order[0]]["recommended"] = ranking.reason
    return [judged[name] for name in ranking.order] + others


def _versus_linear(model: Result, models: list[Result]) -> dict[str, Any] | None:
    """The gain in accuracy over the data set's first linear entry, with McNemar's p-value."""
    baseline = next((m for m in models if (m["dataset"], m["model"]) == (model["dataset"], "linear")), None)
    if baseline is None or baseline is model or "accuracy" not in model["metrics"]:
        return None
    gain = model["metrics"]["accuracy"] - baseline["metrics"]["accuracy"]
    return {"baseline": baseline["name"], "gain": gain, "p": mcnemar(_correct(model), _correct(baseline))}


def _versus_teacher(student: Result, models: list[Result]) -> dict[str, Any] | None:
    """On the test documents: the change in the main score, the share of equal answers, and ratios of costs."""
    wanted = student.get("teacher"), student["dataset"]
    teacher = next((m for m in models if (m["name"], m["dataset"]) == wanted), None)
    if teacher is None:
        return None
    return {
        "teacher": teacher["name"],
        "gain": headline(student) - headline(teacher),
        "agreement": float(np.mean(_column(student, "predicted") == _column(teacher, "predicted"))),
        "speed_ratio": student["costs"]["documents_per_second"] / teacher["costs"]["documents_per_second"],
        "size_ratio": student["costs"]["size_mb"] / teacher["costs"]["size_mb"],
    }


def _column(model: Result, name: str) -> np.ndarray:
    # pyarrow's `read_table` and `to_numpy` would import pandas.
    with pq.ParquetFile(model["folder"] / "details" / "predictions.parquet") as file:
        return np.array(file.read([name])[name].to_pylist())


def _correct(model: Result) -> np.ndarray:
    return _column(model, "label") == _column(model, "predicted")


def summarize(results: dict[str, list[Result]]) -> list[Result]:
    """The objects of summary.json."""
    return [
        {key: result[key] for key in _ALWAYS_SUMMARIZED}
        | {key: result[key] for key in _SUMMARIZED if result.get(key)}
        for result in results["models"] + results["embeddings"]
    ]
