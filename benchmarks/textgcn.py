"""TextGCN's test accuracy beside the paper's, in both modes, with time and peak memory.

Each run builds its graph and trains in a fresh process. Results are kept under benchmarks/work/results,
so an interrupted table resumes; delete them to measure again.
"""

import json
import multiprocessing
import statistics
import tempfile
import time
from argparse import Namespace
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from benchmarks.classifier_data import corpus
from benchmarks.corpora import WORK, arguments, language, splits
from benchmarks.measure import peak_bytes, print_table
from pipeline.base.console import log, show_logs
from pipeline.base.files import digest, read_json, write_json
from pipeline.base.locate import Locator
from pipeline.graph.settings import GraphSettings

PAPER = {"r8": 97.07, "r52": 93.56, "mr": 76.74, "20ng": 86.34}  # Yao et al. 2019, table 2
SAMPLES = ["r52-3000", "20ng-3000"]
SETS = [*PAPER, *SAMPLES]
ONE_SEED = {"20ng", "20ng-3000", "nsmc"}
MODES = ("transductive", "inductive")


def run(folder: Path, graph: dict[str, Any], model: dict[str, Any]) -> dict[str, Any]:
    import torch

    from pipeline.classify.textgcn.model import TextGCN
    from pipeline.classify.textgcn.settings import TextGCNSettings
    from pipeline.graph.build import build_graph
    from pipeline.training.model import FitContext

    show_logs()
    curve: list[dict[str, float]] = []
    with tempfile.TemporaryDirectory() as scratch:
        features, began = Path(scratch), time.monotonic()
        settings, locate = GraphSettings.parse(graph, "graph"), Locator(features, features)
        sizes = build_graph(folder / "documents.parquet", settings, language(folder), locate, features)
        built = time.monotonic()
        train, validation, test = splits(folder)
        classifier = TextGCN(TextGCNSettings.parse(model, "model"))
        classifier.fit(train, validation, FitContext(language(folder), features, report=curve.append))
    return {
        **sizes,
        "graph_seconds": built - began,
        "train_seconds": time.monotonic() - built,
        "epochs": len(curve),
        "validation": 100 * classifier.score(validation),
        "accuracy": 100 * classifier.score(test),
        "memory_gb": peak_bytes() / 1e9,
        "gpu_gb": torch.cuda.max_memory_allocated() / 1e9 if torch.cuda.is_initialized() else None,
    }


def in_new_process(function: Callable[..., Any], *given: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *given).result()


def result(name: str, data_dir: Path, graph: dict[str, Any], model: dict[str, Any]) -> dict[str, Any]:
    path = WORK / "results" / f"textgcn-{name}-{digest([graph, model])}.json"
    if not path.exists():
        log.info("%s: graph %s, model %s", name, graph, model)
        folder = in_new_process(corpus, name, Namespace(data_dir=data_dir))  # a JVM ends with its process
        write_json(
            path, {"set": name, "graph": graph, "model": model, **in_new_process(run, folder, graph, model)}
        )
    return read_json(path)


def row(name: str, mode: str, runs: list[dict[str, Any]]) -> list[str]:
    def mean(key: str) -> float:
        return statistics.mean(one[key] for one in runs)

    def most(key: str) -> str:
        return f"{max(one[key] for one in runs):.2f}" if runs[0][key] else "–"

    spread = f" ± {statistics.stdev(one['accuracy'] for one in runs):.2f}" if len(runs) > 1 else ""
    return [
        name.upper(),
        mode,
        f"{PAPER[name]:.2f}" if name in PAPER and mode == "transductive" else "–",
        f"{mean('accuracy'):.2f}{spread}",
        f"{mean('validation'):.2f}",
        str(len(runs)),
        *(f"{mean(key):,.0f}" for key in ("nodes", "edges", "epochs")),
        *(f"{mean(key):.1f}" for key in ("graph_seconds", "train_seconds")),
        most("memory_gb"),
        most("gpu_gb"),
    ]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--sets", nargs="+", choices=[*SETS, "bbc", "nsmc"], default=SETS)
    parser.add_argument("--modes", nargs="+", choices=MODES, default=MODES)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--seeds", type=int, help="how many; by default 3, and 1 for the slowest sets")
    parser.add_argument("--paper", action="store_true", help="the paper's settings instead of the defaults")
    parser.add_argument("--graph", type=json.loads, default={}, help="other graph settings, as JSON")
    parser.add_argument("--model", type=json.loads, default={}, help="other model settings, as JSON")
    given = parser.parse_args()
    rows = []
    for name in given.sets:
        graph: dict[str, Any] = {}
        model = {"device": given.device, **given.model}
        if given.paper:
            model["preset"] = "paper"
            graph = {"preset": "paper", **({"min_count": 1, "stop_words": "none"} if name == "mr" else {})}
        graph |= given.graph
        for mode in given.modes:
            runs = [
                result(
                    name, given.data_dir, {**graph, "transductive": mode == MODES[0]}, {**model, "seed": seed}
                )
                for seed in range(given.seeds or (1 if name in ONE_SEED else 3))
            ]
            rows.append(row(name, mode, runs))
    header = ["Set", "Mode", "Paper", "Test accuracy", "Validation", "Seeds", "Nodes", "Edges", "Epochs"]
    print_table([*header, "Graph, s", "Training, s", "Peak RAM, GB", "Peak GPU, GB"], rows)


if __name__ == "__main__":
    main()
