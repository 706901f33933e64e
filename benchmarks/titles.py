"""A title model on press releases, the same with series tags added, and Reuters and BBC headlines.

A trained model is kept under benchmarks/work, and training resumes from its checkpoint. Seconds are CPU time.
"""

import json
import random
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.corpora import WORK, arguments
from benchmarks.measure import print_table
from benchmarks.title_data import ADDED_TAGS, SETS, TitleSet
from pipeline.base.files import atomic_folder, digest, read_json, write_json
from pipeline.models import MODELS, model_class
from pipeline.text.documents import Documents
from pipeline.titles.base import Titler
from pipeline.titles.evaluate import Yardstick, baselines, interval, means, retokenized
from pipeline.training.model import FitContext

_SCORES = {"ROUGE-1": "rouge1", "ROUGE-2": "rouge2", "ROUGE-L": "rougeL"}
_RATES = {
    "Repeats": "repetition_rate",
    "Unsupported word": "unsupported_rate",
    "Unsupported tag": "unsupported_tag_rate",
    "Incomplete": "incomplete_rate",
}
COLUMNS = [*_SCORES, "ROUGE-L, 95%", *_RATES]


def new_titler(kind: str, given: dict[str, Any]) -> Any:
    model = model_class(kind)
    return model(model.settings_class.parse(given, kind))


def kept(name: str, given: dict[str, Any], language: Any, train: Callable[[FitContext], Titler]) -> Path:
    """The folder of the model that `train` gives, which is called only if there is none yet."""
    folder = WORK / "models" / "titles" / f"{name}-{digest(given)[:8]}"
    if not folder.exists():
        curve: list[dict[str, float]] = []
        began = time.process_time()
        checkpoints = WORK / "checkpoints" / folder.name
        model = train(FitContext(language, checkpoints=checkpoints, report=curve.append))
        with atomic_folder(folder) as draft:
            model.save(draft)
            write_json(draft / "training.json", {"seconds": time.process_time() - began, "curve": curve})
    return folder


def cells(yardstick: Yardstick, titles: Sequence[str], tokens: Sequence[list[str]]) -> list[str]:
    """A row under `COLUMNS`."""
    values = yardstick.measure(titles, tokens)
    scores = means(values)
    return [
        *(f"{scores[key]:.3f}" for key in _SCORES.values()),
        "{:.3f}–{:.3f}".format(*interval(values["rougeL"])),
        *(f"{scores[key]:.1%}" for key in _RATES.values()),
    ]


def write_titles(model: Titler, documents: Documents) -> list[str]:
    return [answer["title"] for answer in model.answer(documents)]


def _added_tag_rate(titles: Sequence[str], documents: Documents) -> float:
    """By the list of the tags that were added, and so apart from Munseo's own way of finding tags."""

    def bare(text: str) -> str:
        return "".join(text.split())

    pairs = zip(titles, documents.texts, strict=True)
    carrying = (any(bare(tag) in bare(t) and tag not in body for tag in ADDED_TAGS) for t, body in pairs)
    return sum(carrying) / len(titles)


def report(model: Titler, data: TitleSet, documents: Documents, samples: int) -> list[str]:
    """Print the scores of the model, the baselines and the true titles, and some titles of the surer half."""
    began = time.process_time()
    answers = model.answer(documents)
    titles = [answer["title"] for answer in answers]
    print(f"{len(documents) / (time.process_time() - began):.0f} documents a second, without tokenizing")
    yardstick = Yardstick(documents)
    systems = {
        "model": titles,
        **{name: [t for t, _ in pairs] for name, pairs in baselines(documents).items()},
    }
    systems["true titles"] = [title or "" for title in documents.titles]
    tokenize = data.text.tokenizer.tokenize
    rows = ([name, *cells(yardstick, said, retokenized(said, tokenize))] for name, said in systems.items())
    print_table([f"{len(documents)} documents", *COLUMNS], rows)
    scores = yardstick.measure(titles, retokenized(titles, tokenize))["rougeL"]
    surest_first = np.argsort([-answer["confidence"] for answer in answers], kind="stable")
    shares = {"The surest third": 1 / 3, "The surer half": 1 / 2, "All": 1}
    surest = {name: surest_first[: round(share * len(titles))] for name, share in shares.items()}
    print_table(
        ["By confidence", "ROUGE-L"], ([name, f"{scores[rows].mean():.3f}"] for name, rows in surest.items())
    )
    for i in random.Random(0).sample(sorted(surest["The surer half"].tolist()), samples):
        print(f"\n{documents.ids[i]}\n  generated: {titles[i]}\n  true:      {documents.titles[i]}")
        print(f"  body:      {' '.join(documents.texts[i].split())[:300]}")
    return titles


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("set", choices=SETS)
    parser.add_argument(
        "--model", default="titles", choices=[k for k in MODELS if MODELS[k].target == "title"]
    )
    parser.add_argument("--settings", default={}, type=json.loads, help="JSON of settings to train with")
    parser.add_argument(
        "--decoding", default={}, type=json.loads, help="JSON of settings to change afterwards"
    )
    parser.add_argument("--test", action="store_true", help="score the test part, and not validation")
    parser.add_argument(
        "--samples", type=int, default=0, help="print this many random titles of the surer half"
    )
    options = parser.parse_args()
    data = SETS[options.set](options.data_dir)

    def train(context: FitContext) -> Titler:
        model = new_titler(options.model, options.settings)
        model.fit(data.train, data.validation, context)
        return model

    folder = kept(f"{options.set}-{options.model}", options.settings, data.text.language, train)
    training = read_json(folder / "training.json")
    print(
        f"Trained on {len(data.train)} documents for {len(training['curve'])} epochs, in {training['seconds']:.0f} s"
    )
    model: Any = model_class(options.model).open(folder, {**options.settings, **options.decoding})
    model.use_device(model.settings.device)
    documents = data.test if options.test else data.validation
    titles = report(model, data, documents, options.samples)
    if options.set == "tagged":
        print(f"Titles with an added tag that their body lacks: {_added_tag_rate(titles, documents):.1%}")


if __name__ == "__main__":
    main()
