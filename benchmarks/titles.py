"""Titles for press releases: the paper's five configurations, the default, and what each addition gives.

Models and results are kept under benchmarks/work, and a variant runs again only when its settings change.
Validation scores are over the generated tokens. `--test` scores the written titles, tokenized again.
On a CPU, seconds are summed over threads.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from benchmarks.corpora import WORK, arguments, language, splits, tokenized
from benchmarks.measure import print_table
from pipeline.base.compute import cores
from pipeline.base.console import log
from pipeline.base.errors import suggest
from pipeline.base.files import atomic_folder, read_json, write_json
from pipeline.base.locate import Locator
from pipeline.embeddings.methods import method_class
from pipeline.text.documents import Documents
from pipeline.text.parquet import read_tokens
from pipeline.titles.evaluate import baselines, interval, means, measure, retokenized, score_baselines
from pipeline.titles.model import TitleModel
from pipeline.titles.settings import TitleSettings
from pipeline.training.model import FitContext

_PLAIN = {"selection": "lead", "layers": 2, "learning_rate_decay": 0.85}
TRAINED: dict[str, dict[str, Any]] = {
    **{name: {"preset": name} for name in TitleSettings.PRESETS if name != "paper"},
    "default": {},
    # The default was chosen among these, which each differ from `plain` in one way.
    "plain": _PLAIN,
    "no-copying": {**_PLAIN, "copying": False, "title_words": 10_000, "min_title_count": 2},
    "lead-textrank": {**_PLAIN, "selection": "lead-textrank"},
    "one-layer": {**_PLAIN, "layers": 1},
    "reinforce": {**_PLAIN, "reinforce_epochs": 1},
    "vectors": _PLAIN,
}
# Other ways to decode the network that `default` trained.
DECODED: dict[str, dict[str, Any]] = {
    "greedy": {"beam": 1},
    "no-consensus": {"consensus": False},
    "beam-12": {"beam": 12},
    "unguarded": {"allow_repeats": True, "avoid_unsupported": False},
}
VARIANTS = {**TRAINED, **DECODED}
_COLUMNS = {
    "ROUGE-1": "rouge1",
    "ROUGE-2": "rouge2",
    "ROUGE-L": "rougeL",
    "L, letters": "rougeL_letters",
    "Repeats": "repetition_rate",
    "Unsupported": "unsupported_rate",
}


def place(kind: str, name: str, options: argparse.Namespace) -> Path:
    """Each training budget has a folder of its own."""
    return WORK / kind / f"titles-{options.documents}-{options.passes}" / name


def settings_of(name: str, options: argparse.Namespace) -> TitleSettings:
    """Under `--passes`, a variant with REINFORCE gives it the last quarter of them, or one."""
    settings = TitleSettings.parse({**VARIANTS[name], **json.loads(options.settings)}, name)
    if not options.passes:
        return settings
    second = max(options.passes // 4, 1) if settings.reinforce_epochs else 0
    return settings.model_copy(update={"epochs": options.passes - second, "reinforce_epochs": second})


def load(options: argparse.Namespace) -> list[Documents]:
    parts = splits(tokenized("press", options.data_dir), "title")
    return [
        part.take(range(min(options.documents, len(part)))) if options.documents else part for part in parts
    ]


def cached(name: str, options: argparse.Namespace) -> dict[str, Any] | None:
    path = place("results", f"{name}.json", options)
    result = read_json(path) if path.exists() else None
    current = result and result["settings"] == settings_of(name, options).model_dump(mode="json")
    return result if current and (not options.test or "test" in (result or {})) else None


def vectors(options: argparse.Namespace) -> Path:
    folder = place("models", "jamo-vectors", options)
    if not folder.exists():
        tokens = read_tokens(tokenized("press", options.data_dir) / "documents.parquet", ["train"])
        if options.documents:
            tokens = load(options)[0].tokens
        method = method_class("jamo").parse({"width": 128, "epochs": 3, "threads": cores()}, "jamo")
        with tempfile.TemporaryDirectory() as scratch, atomic_folder(folder) as draft:
            method.build(tokens, Locator(options.data_dir, WORK), Path(scratch), lambda row: None).save(draft)
    return folder


def run(name: str, options: argparse.Namespace) -> None:
    train, validation, test = load(options)
    settings = settings_of(name, options)
    result: dict[str, Any] = {
        "settings": settings.model_dump(mode="json"),
        "device": options.device,
        "curve": [],
    }
    settings = settings.model_copy(update={"device": options.device})
    clock = time.process_time if options.device == "cpu" else time.monotonic
    if name in DECODED:
        model = TitleModel.load(place("models", "default", options), settings)
        model.use_device(options.device)
        model.choose_length_bonus(validation)
    else:
        features = vectors(options) if name == "vectors" else None
        model, began = TitleModel(settings), clock()
        context = FitContext(
            language(tokenized("press", options.data_dir)), features, report=result["curve"].append
        )
        model.fit(train, validation, context)
        result["training_seconds"] = clock() - began
        with atomic_folder(place("models", name, options)) as draft:
            model.save(draft)
    result["length_bonus"] = model.length_bonus
    for part, documents in [("validation", validation), *[("test", test)] * options.test]:
        began = clock()
        best = [titles[0] if titles else None for titles in model.generate(documents)]
        result["documents_per_second"] = len(documents) / (clock() - began)
        result[part] = {
            "titles": [title.text if title else "" for title in best],
            "tokens": [title.tokens if title else [] for title in best],
            "flagged": [bool(title and title.unsupported) for title in best],
        }
    result["validation_scores"] = means(measure(documents=validation, **result["validation"]))
    write_json(place("results", f"{name}.json", options), result, indent=None)


def run_all(names: list[str], options: argparse.Namespace) -> None:
    """Each in a process of its own. A failure is reported, and the others go on."""
    threads = str(max(cores() // options.jobs, 1))

    def spawn(name: str) -> None:
        command = [sys.executable, "-m", "benchmarks.titles", name, "--worker", "--device", options.device]
        command += ["--data-dir", str(options.data_dir), "--documents", str(options.documents)]
        command += [
            "--settings",
            options.settings,
            "--passes",
            str(options.passes),
            *["--test"] * options.test,
        ]
        path = place("results", f"{name}.log", options)
        path.parent.mkdir(parents=True, exist_ok=True)
        log.info("Running %s; its log is %s.", name, path)
        with path.open("wb") as file:
            done = subprocess.run(command, stderr=file, env={**os.environ, "OMP_NUM_THREADS": threads})
        if done.returncode:
            log.warning("%s failed:\n%s", name, path.read_text(encoding="utf-8")[-1500:])

    def after_default(name: str) -> None:
        if "default" in running:
            running["default"].result()
        spawn(name)

    with ThreadPoolExecutor(options.jobs) as pool:
        running = {name: pool.submit(spawn, name) for name in names if name in TRAINED}
        list(pool.map(after_default, [name for name in names if name in DECODED]))


def print_scores(title: str, rows: dict[str, tuple[dict[str, float], list[str]]], extra: list[str]) -> None:
    print_table(
        [title, *_COLUMNS, *extra],
        (
            [name, *(f"{scores[key]:.3f}" for key in _COLUMNS.values()), *(cells or [""] * len(extra))]
            for name, (scores, cells) in rows.items()
        ),
    )


def report(results: dict[str, dict[str, Any]], options: argparse.Namespace) -> None:
    def baseline_rows(documents: Documents) -> dict[str, tuple[dict[str, float], list[str]]]:
        return {
            name: (scores, []) for name, scores in score_baselines(baselines(documents), documents).items()
        }

    _, validation, test = load(options)
    rows = baseline_rows(validation)
    for name, result in results.items():
        seconds = f"{result['training_seconds']:.0f}" if name in TRAINED else ""
        rows[name] = (
            result["validation_scores"],
            [result["device"], seconds, f"{result['documents_per_second']:.0f}"],
        )
    print_scores("Validation", rows, ["Device", "Training, s", "Documents/s"])
    if not options.test:
        return
    from pipeline.text.processor import TextProcessor

    tokenize = TextProcessor.load(tokenized("press", options.data_dir)).tokenizer.tokenize
    rows = baseline_rows(test)
    for name, result in results.items():
        titles = result["test"]["titles"]
        scores = measure(titles, retokenized(titles, tokenize), test, result["test"]["flagged"])
        rows[name] = means(scores), ["{:.3f} to {:.3f}".format(*interval(scores["rougeL"]))]
    print_scores("Test", rows, ["ROUGE-L, 95%"])


def time_from_raw_text(options: argparse.Namespace) -> None:
    """By the clock, with cleaning and tokenizing, after other documents have warmed the JVM."""
    from pipeline.text.processor import TextProcessor

    text, texts = TextProcessor.load(tokenized("press", options.data_dir)), load(options)[1].texts
    model = TitleModel.load(place("models", "default", options), settings_of("default", options))
    model.answer(text(texts[::4]))
    began, timed = time.monotonic(), texts[1::2]
    model.answer(text(timed))
    print(
        f"{len(timed) / (time.monotonic() - began):.0f} documents a second from raw text, on {cores()} cores"
    )


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("variants", nargs="*", help=f"default: all of {', '.join(VARIANTS)}")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--jobs", type=int, default=1, help="variants to run at once")
    parser.add_argument("--test", action="store_true", help="also print test scores")
    parser.add_argument("--speed", action="store_true", help="only time the trained `default` on raw text")
    parser.add_argument("--again", action="store_true", help="ignore kept results")
    parser.add_argument("--cached", action="store_true", help="run nothing; print every kept result as it is")
    parser.add_argument(
        "--documents", type=int, default=0, help="a trial on this many documents of each split"
    )
    parser.add_argument("--passes", type=int, default=0, help="this many epochs in all for every variant")
    parser.add_argument("--settings", default="{}", help="JSON of settings that every variant gets")
    parser.add_argument("--worker", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    for name in options.variants:
        if name not in VARIANTS:
            parser.error(f"There is no variant '{name}'. {suggest(name, VARIANTS)}")
    if options.worker:
        run(options.variants[0], options)
        return
    if options.speed:
        time_from_raw_text(options)
        return
    tokenized("press", options.data_dir)
    names = options.variants or list(VARIANTS)
    if options.cached:
        paths = {name: place("results", f"{name}.json", options) for name in names}
        report({name: read_json(path) for name, path in paths.items() if path.exists()}, options)
        return
    wanted = [name for name in names if options.again or not cached(name, options)]
    trained = cached("default", options) and place("models", "default", options).exists()
    if DECODED.keys() & wanted and "default" not in wanted and not trained:
        wanted.insert(0, "default")
    run_all(wanted, options)
    results = {name: result for name in names if (result := cached(name, options))}
    report(results, options)
    if len(results) < len(names):
        sys.exit(1)


if __name__ == "__main__":
    main()
