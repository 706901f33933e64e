"""The results of all entries, read from the reports folder, compared and put in order.

An entry's result is its champion's. If the latest version is another one, its result is under `latest`.
"""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from pipeline.base.files import read_json
from pipeline.base.messages import restore_messages
from pipeline.metrics.classification import mcnemar
from pipeline.report.champion import ChampionResult
from pipeline.report.findings import DEFAULT_PRECISION, automation
from pipeline.report.ranking import BEST_TITLES, ONLY_CANDIDATE, Candidate, rank
from pipeline.report.scores import Result, headline, held_out_rows, writes_titles
from pipeline.report.standing import latest_outcome
from pipeline.runtime.folder import TRAINING
from pipeline.runtime.record import HeldOutAnswers

_RESULT_FILES = {
    "models": "details/result.json",
    "embeddings": "details/result.json",
    "graphs": "result.json",
}
_ALWAYS_SUMMARIZED = ("name", "dataset", "model", "metrics")
_SUMMARIZED = (
    *("version", "outcome", "interval", "caveat", "spreads", "baselines", "versus_linear", "versus_teacher"),
    *("recommended", "counts", "held_out", "common_rows", "versus_first", "automation", "link"),
    *("validation", "rouge_unit", "test_documents", "class_list", "levels", "demonstration"),
)


def gather(reports: Path, entries: dict[str, Any]) -> dict[str, list[Result]]:
    """Read every entry's result.

    Args:
        reports: A workspace's reports folder. The champions are read from `models` beside it.
        entries: The names under `datasets`, `models`, `embeddings` and `graphs`, and any `precisions`.

    Returns:
        The results by section. Each data set's models start with the recommended one.
    """
    results: dict[str, list[Result]] = {}
    for section, file in _RESULT_FILES.items():
        folders = [reports / section / name for name in entries[section]]
        results[section] = [{**read_json(folder / file), "folder": folder} for folder in folders]
    latest, models_folder = results["models"], reports.parent / "models"
    for model in latest:
        _add_records(model, models_folder / model["name"])
    for model in latest:
        model["versus_linear"] = _versus_linear(model, latest)
        model["versus_teacher"] = _versus_teacher(model, latest)
    models = [_champion_of(model, models_folder / f"{model['name']}@champion") for model in latest]
    for model in every_version(models):
        if "precision_curve" in model:
            precision = entries.get("precisions", {}).get(model["name"], DEFAULT_PRECISION)
            model["automation"] = automation(model, precision)
    results["models"] = [
        model
        for dataset in entries["datasets"]
        for model in _in_order([model for model in models if model["dataset"] == dataset])
    ]
    return results


def every_version(models: list[Result]) -> list[Result]:
    """Each entry's champion, followed by its latest version where that is another one."""
    return [version for model in models for version in (model, model.get("latest")) if version]


def _add_records(latest: Result, model_folder: Path) -> None:
    """Add what the other files in the latest version's report folder say of it."""
    folder = latest["folder"]
    promotion = restore_messages(read_json(folder / "promotion.json"))
    latest["promotion"] = promotion
    latest["version"] = promotion["version"]
    latest["outcome"] = latest_outcome(promotion)
    latest["model_folder"] = model_folder
    latest["curve"] = read_json(folder / "curve.json")
    if writes_titles(latest) and latest["curve"]:
        latest["validation"] = {"rougeL": max(row["validation_score"] for row in latest["curve"])}
    if "held_out" in latest:
        latest["answers"] = HeldOutAnswers.load(folder / "details")
        # An unfinished run may have trained a newer model already.
        champion_folder = model_folder.with_name(f"{model_folder.name}@champion")
        if _has_answers(champion_folder, latest["answers"]):
            latest["model_folder"] = champion_folder


def _has_answers(model_folder: Path, answers: HeldOutAnswers) -> bool:
    record = model_folder / TRAINING
    return (record / "answers.json").exists() and HeldOutAnswers.load(record) == answers


def _champion_of(latest: Result, folder: Path) -> Result:
    """The champion's result. Where that is not stored, the latest version stands in, and its `outcome` says so."""
    promotion = latest["promotion"]
    if promotion["champion"] in (None, promotion["version"]):
        return latest
    kept = ChampionResult.read(folder)
    if kept is None or kept.version != promotion["champion"] or not held_out_rows(kept.result):
        return latest
    champion: Result = kept.result | {
        "name": latest["name"],
        "dataset": latest["dataset"],
        "promotion": promotion,
        "version": kept.version,
        "outcome": "champion",
        "folder": folder,
        "model_folder": folder,
        "curve": [],
        "versus_linear": None,  # those need answers to today's test documents
        "versus_teacher": None,
        "latest": latest,
    }
    if "held_out" in champion:
        champion["answers"] = HeldOutAnswers.load(folder / TRAINING)
    return champion


def _in_order(models: list[Result]) -> list[Result]:
    """One data set's classifiers, and then its title models. Each lot starts with the recommended one."""
    titlers = [model for model in models if writes_titles(model)]
    classifiers = [model for model in models if not writes_titles(model)]
    return _ranked_classifiers(classifiers) + _ranked_titlers(titlers)


def _ranked_titlers(models: list[Result]) -> list[Result]:
    """Order title models by their ROUGE-L on the validation documents, and recommend the first."""
    ordered = sorted(models, key=lambda model: -model.get("validation", {"rougeL": -1})["rougeL"])
    if ordered and "validation" in ordered[0]:
        ordered[0]["recommended"] = BEST_TITLES if len(ordered) > 1 else ONLY_CANDIDATE
    return ordered


def _ranked_classifiers(models: list[Result]) -> list[Result]:
    """Order classifiers by their held-out rows. Results from a release that stored none come last."""
    scored = {model["name"]: model for model in models if "held_out" in model}
    others = [model for model in models if model["name"] not in scored]
    if not scored:
        return others
    candidates = {
        name: Candidate.of(name, model["model"], model["answers"]) for name, model in scored.items()
    }
    ranking = rank(list(candidates.values()))
    first, *rest = ranking.order
    for name in rest:
        scored[name]["versus_first"] = candidates[name].gain_over(candidates[first])._asdict()
    for name, model in scored.items():
        model["common_rows"] = {"rows": ranking.rows, "score": ranking.scores[name]}
    scored[first]["recommended"] = ranking.reason
    return [scored[name] for name in ranking.order] + others


def _versus_linear(model: Result, models: list[Result]) -> dict[str, Any] | None:
    """On test: the gain in accuracy over the data set's first linear entry, with McNemar's p-value."""
    baseline = next((m for m in models if (m["dataset"], m["model"]) == (model["dataset"], "linear")), None)
    if baseline is None or baseline is model or "accuracy" not in model["metrics"]:
        return None
    if _is_in_use(model) and not _is_in_use(baseline):  # a version that lost is too easy to beat
        return None
    gain = model["metrics"]["accuracy"] - baseline["metrics"]["accuracy"]
    p_value = mcnemar(_correct(model), _correct(baseline))
    return {"baseline": baseline["name"], "version": baseline["version"], "gain": gain, "p": p_value}


def _is_in_use(version: Result) -> bool:
    return version["outcome"] in (None, "champion")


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
    """The objects of summary.json: one for each model, and one for each embedding."""
    summary = []
    for result in results["models"] + results["embeddings"]:
        entry = _summary_of(result)
        if "promotion" in result:
            entry["promotion"] = result["promotion"]
        if "latest" in result:
            entry["latest"] = _summary_of(result["latest"])
        summary.append(entry)
    return summary


def _summary_of(result: Result) -> Result:
    always = {key: result[key] for key in _ALWAYS_SUMMARIZED}
    return always | {key: result[key] for key in _SUMMARIZED if result.get(key)}
