"""Every torch model on a GPU: its training throughput, and how closely its answers agree with the CPU's.

Each model trains for a few epochs on the GPU, is saved and loaded, and answers the test set on both devices.
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch

from benchmarks.corpora import WORK, arguments, language, splits, tokenized
from benchmarks.measure import print_table
from pipeline.base.device import choose_device
from pipeline.base.locate import Locator
from pipeline.graph.build import build_graph
from pipeline.graph.settings import GraphSettings
from pipeline.models import MODELS, model_class
from pipeline.training.model import FitContext

_TITLE_DOCUMENTS = (3000, 100, 200)
_SHORT = {"epochs": 3, "fine_tune_epochs": 3, "minutes": 2}


def measure(name: str, options: argparse.Namespace, scratch: Path) -> list[str]:
    kind, target = model_class(name), MODELS[name].target
    folder = tokenized("r8" if target == "label" else "press", options.data_dir)
    train, validation, test = splits(folder, target)
    sizes = [options.documents] * 3 if options.documents else _TITLE_DOCUMENTS if target == "title" else None
    if sizes:
        train, validation, test = (
            part.take(range(0, len(part), max(len(part) // size, 1)))
            for part, size in zip((train, validation, test), sizes, strict=True)
        )
    features = None
    if MODELS[name].features == "graph":
        (features := scratch / "graph").mkdir()
        build_graph(folder / "documents.parquet", GraphSettings(), "en", Locator(WORK, WORK), features)
    given = {"device": options.device, **({} if features else _SHORT)}
    if options.encoder:
        given["encoder"] = options.encoder
    fields = kind.settings_class.model_fields
    settings = kind.settings_class.parse({key: value for key, value in given.items() if key in fields}, name)
    model, curve = kind(settings), list[dict[str, float]]()
    began = time.perf_counter()
    model.fit(train, validation, FitContext(language(folder), features, report=curve.append))
    fit_seconds = time.perf_counter() - began
    model.save(scratch)
    answers: dict[str, list[Any]] = {}
    speeds = []
    for device in (options.device, "cpu"):
        loaded = kind.load(scratch, settings)
        loaded.use_device(device)
        loaded.answer(test.take(range(8)))
        began = time.perf_counter()
        answers[device] = loaded.answer(test)
        speeds.append(f"{len(test) / (time.perf_counter() - began):,.0f}")
    pairs = list(zip(answers[options.device], answers["cpu"], strict=True))
    same = np.mean([a[target] == b[target] for a, b in pairs])
    gaps = [abs(score - b["scores"][label]) for a, b in pairs for label, score in a.get("scores", {}).items()]
    epochs = [row["epoch_seconds"] for row in curve if "epoch_seconds" in row][1:]  # the first one warms up
    throughput = f"{len(train) / np.median(epochs):,.0f}" if epochs else "–"
    return [
        name,
        f"{fit_seconds:.0f}",
        throughput,
        *speeds,
        f"{same:.2%}",
        f"{max(gaps):.0e}" if gaps else "–",
    ]


def main() -> None:
    parser = arguments(__doc__)
    on_torch = [name for name in MODELS if "device" in model_class(name).settings_class.model_fields]
    parser.add_argument("models", nargs="*", default=on_torch)
    parser.add_argument("--encoder", help="a name or folder, in place of each model's default encoder")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--documents", type=int, help="a quick trial on about this many of each split")
    options = parser.parse_args()
    if choose_device(options.device).type == "cuda":
        print(
            f"{torch.cuda.get_device_name()}, torch {torch.__version__}, {torch.get_num_threads()} CPU threads\n"
        )

    def row(name: str) -> list[str]:
        with TemporaryDirectory() as scratch:
            return measure(name, options, Path(scratch))

    header = [
        "Model",
        "Fitting, seconds",
        "Training, documents/s",
        "Predicting",
        "Predicting on the CPU",
        "Same answer",
        "Largest gap in a score",
    ]
    print_table(header, map(row, options.models))


if __name__ == "__main__":
    main()
