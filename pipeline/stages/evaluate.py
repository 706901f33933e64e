"""Score a model on the test documents, and add the result to its MLflow run."""

import time
from pathlib import Path
from statistics import mean, stdev
from typing import Any

from pipeline.base.files import atomic_folder, read_json, write_json
from pipeline.base.lazy import pick
from pipeline.bundle import TrainedModel
from pipeline.models import EVALUATORS
from pipeline.report.figures import draw_curve
from pipeline.stages.parts import read_part
from pipeline.stages.run_log import log_result
from pipeline.text.documents import Documents
from pipeline.tracking.runs import tracked
from pipeline.workspace.layout import Workspace

_TIMED_DOCUMENTS = 256


def run(workspace: Workspace, name: str) -> None:
    record, folder = read_json(workspace.run_record(name) / "run.json"), workspace.report("models", name)
    dataset = record["params"]["dataset"]
    with tracked(workspace, name, dataset, resume=record["run"]) as run:
        trained = TrainedModel.load(workspace.model(name), device_for(record["params"]))
        model, test = trained.model, read_part(workspace, dataset, "test", trained.model.target)
        with atomic_folder(folder / "details") as details, atomic_folder(folder / "figures") as figures:
            result = pick(EVALUATORS, model.target, "target")(
                model, test, trained.text.tokenizer.tokenize, details
            )
            model.export(details, test)
            if len(record["curve"]) > 1:
                draw_curve(details / "curve.png", record["curve"])
            for picture in list(details.glob("*.png")):
                picture.replace(figures / picture.name)
            result = {
                "name": name,
                "dataset": dataset,
                "model": trained.kind,
                "caveat": model.caveat(),
                **result,
                "spreads": _spreads(trained, workspace.run_record(name) / "seeds", record["folds"], test),
                "costs": {"train_seconds": record["train_seconds"], **_costs(trained, test)},
                "test_documents": len(test),
                "run": run.id,
                "link": run.link,
            }
            write_json(details / "result.json", result)
        spreads = {
            f"{key}_{what}": spread[what]
            for key, spread in result["spreads"].items()
            for what in ("mean", "std")
        }
        caveat = {result["caveat"]: 1} if result["caveat"] else {}  # so that DVC's tables show it too
        write_json(folder / "metrics.json", {**result["metrics"], **spreads, **caveat})
        write_json(folder / "curve.json", [row for row in record["curve"] if "validation_score" in row])
        log_result(run, workspace.run_record(name), folder)


def device_for(params: dict[str, Any]) -> str:
    """The one that training named, unless the model has come to a machine without it."""
    if "device" not in params:
        return "cpu"
    from pipeline.base.device import devices

    return params["device"] if params["device"] in devices() else "auto"


def _spreads(trained: TrainedModel, seeds: Path, folds: list[float], test: Documents) -> dict[str, Any]:
    """Of the model's own score: on the test documents over seeds, and on held-out documents over folds."""
    model = trained.model
    others = [type(model).load(folder, model.settings).score(test) for folder in sorted(seeds.glob("*"))]
    scores = {"seeds": [model.score(test), *others] if others else [], "folds": folds}
    return {
        key: {"scores": each, "mean": mean(each), "std": stdev(each)} for key, each in scores.items() if each
    }


def _costs(trained: TrainedModel, test: Documents) -> dict[str, float]:
    sample = test.take(range(0, len(test), -(-len(test) // _TIMED_DOCUMENTS)))
    began = time.perf_counter()
    trained.model.answer(sample)
    speed = len(sample) / (time.perf_counter() - began)
    size = sum(path.stat().st_size for path in trained.folder.rglob("*") if path.is_file())
    return {"documents_per_second": speed, "size_mb": size / 1e6}
