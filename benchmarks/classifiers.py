"""Accuracy of the classifiers on the papers' data sets.

A run is `CORPUS MODEL VECTORS [SETTINGS]`, such as `trec blstm-2dcnn vectors_300d {preset: paper}`.
Name runs, or groups of them. Results are kept under benchmarks/work, so a stopped command resumes.
Only validation scores are printed unless you pass --test. On a CPU, seconds are summed over threads.
"""

import argparse
import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path
from statistics import mean, stdev
from typing import Any

import numpy as np
from ruamel.yaml import YAML

from benchmarks.classifier_data import classifier_arguments, corpus, vectors
from benchmarks.corpora import WORK, language, splits
from benchmarks.measure import print_table
from pipeline.base.compute import cores
from pipeline.base.console import log, show_logs
from pipeline.base.files import atomic_folder, digest, read_json, write_json
from pipeline.metrics.classification import accuracy, macro_f1
from pipeline.models import model_class
from pipeline.text.documents import Documents
from pipeline.training.model import FitContext

_BLSTMS = ("blstm", "blstm-att", "blstm-2dpool", "blstm-2dcnn")
# Chosen on validation data.
_TREC = "learning_rate: 0.002, label_smoothing: 0.1"
_PHRASES = "learning_rate: 0.002, schedule: linear"
GROUPS = {
    "han": [f"aclimdb {model} sg {{patience: 1}}" for model in ("han", "han-ave", "han-max")],
    "trec": [f"trec {model} vectors_300d {{{_TREC}}}" for model in (*_BLSTMS, "cnn", "bag-of-means")],
    "trec-best": [
        "trec blstm-2dcnn vectors_300d {learning_rate: 0.004, label_smoothing: 0.2, adversarial: 2.5}",
        "trec blstm-2dcnn vectors_300d {learning_rate: 0.004, label_smoothing: 0.2}",
    ],
    "sst2": [f"sst2 blstm-2dcnn vectors_300d {{{_PHRASES}, epochs: 3}}"],
    "ynat": [
        f"{name} {model} {features}"
        for name in ("ynat_500-labelled", "ynat_500")
        for features in ("word2vec", "jamo", "kiwi", "kiwi-word2vec")
        for model in ("han", "blstm-2dcnn")
    ],
    "ynat-kiwi-tokens": [f"ynat_500_kiwi-labelled {model} kiwi-word2vec" for model in ("han", "blstm-2dcnn")],
    "linear": [f"{name} linear none" for name in ("trec", "sst2")],
    "textgcn-linear": [
        f"{name} linear none" for name in ("r8", "r52", "mr", "20ng", "r52-3000", "20ng-3000")
    ],
}


def parse_run(run: str, seed: int) -> tuple[str, Any, str, Any]:
    name, model, features, *given = run.split(maxsplit=3)
    kind = model_class(model)
    settings = kind.settings_class.parse(
        {**(YAML(typ="safe").load(given[0]) if given else {}), "seed": seed}, run
    )
    return name, kind, features, settings


def place(run: str, seed: int) -> Path:
    """Named after every setting, so that a changed default is run again."""
    settings = parse_run(run, seed)[3].model_dump(mode="json")
    return WORK / "results" / "classifiers" / f"{'_'.join(run.split()[:3])}_{digest(settings)}"


def trained(run: str, seed: int, options: argparse.Namespace) -> Any:
    _, kind, _, settings = parse_run(run, seed)
    model = kind.load(place(run, seed) / "model", settings)
    model.use_device(options.device)
    return model


def scores(model: Any, documents: Documents) -> dict[str, float]:
    truth, said = np.array(documents.labels), model.decide(model.predict(documents))
    return {"accuracy": accuracy(truth, said), "macro_f1": macro_f1(truth, said)}


def train(run: str, seed: int, options: argparse.Namespace) -> None:
    show_logs()
    name, kind, features, settings = parse_run(run, seed)
    if hasattr(settings, "device"):
        settings = settings.model_copy(update={"device": options.device})
    folder, curve, model = corpus(name, options), list[dict[str, float]](), kind(settings)
    training, validation, _ = splits(folder)
    context = FitContext(language(folder), vectors(features, name, options), report=curve.append)
    clock = time.process_time if options.device == "cpu" else time.monotonic
    began = clock()
    model.fit(training, validation, context)
    result = {"seconds": clock() - began, "device": getattr(settings, "device", "cpu"), "curve": curve}
    with atomic_folder(place(run, seed)) as draft:
        (draft / "model").mkdir()
        model.save(draft / "model")
        write_json(draft / "result.json", {**result, "validation": scores(model, validation)})


def result_of(run: str, seed: int) -> dict[str, Any]:
    return read_json(place(run, seed) / "result.json")


def tested(run: str, seed: int, options: argparse.Namespace) -> dict[str, Any]:
    """The result, with its test scores under --test."""
    result = result_of(run, seed)
    if options.test and "test" not in result:
        result["test"] = scores(trained(run, seed, options), splits(corpus(run.split()[0], options))[2])
        write_json(place(run, seed) / "result.json", result)
    return result


def train_all(runs: list[str], options: argparse.Namespace) -> None:
    wanted = [(run, seed) for seed in range(options.seeds) for run in runs if not place(run, seed).exists()]
    for name, _, features, _ in (parse_run(*each) for each in wanted):
        corpus(name, options)
        vectors(features, name, options)
    os.environ["OMP_NUM_THREADS"] = str(max(cores() // options.jobs, 1))
    with ProcessPoolExecutor(options.jobs, multiprocessing.get_context("spawn")) as pool:
        running = {pool.submit(train, run, seed, options): (run, seed) for run, seed in wanted}
        for done in as_completed(running):
            log.info(
                "%s, seed %d: %s", *running[done], repr(done.exception()) if done.exception() else "done"
            )


def report(runs: list[str], options: argparse.Namespace) -> None:
    def spread(results: list[dict[str, Any]], part: str, score: str) -> str:
        scores = [result[part][score] for result in results]
        return f"{mean(scores):.4f}" + (f" ± {stdev(scores):.4f}" if len(scores) > 1 else "")

    columns = [("validation", "accuracy"), *[("test", "accuracy"), ("test", "macro_f1")] * options.test]
    header = ["Run", "Seeds", *(" ".join(column) for column in columns), "Epochs", "Seconds", "Device"]
    rows = []
    for run in runs:
        seeds = [seed for seed in range(options.seeds) if place(run, seed).exists()]
        if results := [tested(run, seed, options) for seed in seeds]:
            costs = [
                f"{mean(len(r['curve']) for r in results):.0f}",
                f"{mean(r['seconds'] for r in results):.0f}",
            ]
            cells = [run, str(len(results)), *(spread(results, *column) for column in columns), *costs]
            rows.append([*cells, results[0]["device"]])
    print_table(header, rows)


def main() -> None:
    parser = classifier_arguments(__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--jobs", type=int, default=1, help="runs at once")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--test", action="store_true", help="also print test scores")
    parser.add_argument("runs", nargs="+", help=f"runs, or these groups: {', '.join(GROUPS)}")
    parser.add_argument("--print-only", action="store_true", help="train nothing")
    options = parser.parse_args()
    runs = [run for name in options.runs for run in GROUPS.get(name, [name])]
    if not options.print_only:
        train_all(runs, options)
    report(runs, options)


if __name__ == "__main__":
    main()
