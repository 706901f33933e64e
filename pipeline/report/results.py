"""The results of all entries, read from the reports folder and compared with their baseline."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from pipeline.base.files import read_json
from pipeline.metrics.classification import mcnemar

Result = dict[str, Any]


def gather(reports: Path, entries: dict[str, list[str]]) -> dict[str, list[Result]]:
    """By section. Folders of entries that params.yaml no longer has are left out."""
    results: dict[str, list[Result]] = {}
    for section, file in (
        ("models", "details/result.json"),
        ("embeddings", "details/result.json"),
        ("graphs", "result.json"),
    ):
        folders = [reports / section / name for name in entries[section]]
        results[section] = [{**read_json(folder / file), "folder": folder} for folder in folders]
    for model in results["models"]:
        model["promotion"] = read_json(model["folder"] / "promotion.json")
        model["versus_linear"] = _versus_linear(model, results["models"])
    results["models"].sort(
        key=lambda m: (entries["datasets"].index(m["dataset"]), "rougeL" in m["metrics"], -headline(m))
    )
    return results


def headline(model: Result) -> float:
    return next(
        model["metrics"][key] for key in ("micro_f1", "accuracy", "rougeL") if key in model["metrics"]
    )


def _versus_linear(model: Result, models: list[Result]) -> dict[str, Any] | None:
    """The gain in accuracy over the data set's first linear entry, with McNemar's p-value."""
    baseline = next((m for m in models if (m["dataset"], m["model"]) == (model["dataset"], "linear")), None)
    if baseline is None or baseline is model or "accuracy" not in model["metrics"]:
        return None
    gain = model["metrics"]["accuracy"] - baseline["metrics"]["accuracy"]
    return {"baseline": baseline["name"], "gain": gain, "p": mcnemar(_correct(model), _correct(baseline))}


def _correct(model: Result) -> np.ndarray:
    table = pq.read_table(model["folder"] / "details" / "predictions.parquet")
    return table["label"].to_numpy() == table["predicted"].to_numpy()


def summarize(results: dict[str, list[Result]]) -> list[Result]:
    """The objects of summary.json."""
    keys = (
        "name",
        "dataset",
        "model",
        "metrics",
        "interval",
        "caveat",
        "spreads",
        "baselines",
        "versus_linear",
        "promotion",
        "link",
    )
    return [
        {key: result[key] for key in keys if key in keys[:4] or result.get(key)}
        for result in results["models"] + results["embeddings"]
    ]
