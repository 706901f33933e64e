"""The first day: groups, class names and a first batch of answers, on text that starts with no labels.

Munseo's own commands and stages run in this process. The corpus's labels stand in for the reviewer, and each model
is scored on the corpus's test part, which the workspace never sees. A seed is the `best` entry's.
"""

import csv
import json
import os
import sys
from collections.abc import Iterator
from contextlib import chdir, contextmanager, redirect_stdout
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import numpy as np
import pyarrow.parquet as pq
from ruamel.yaml import YAML
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import normalized_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix

from benchmarks.corpora import WORK, arguments, read_nsmc, read_rows
from benchmarks.measure import print_table, timed
from pipeline.cli.app import app
from pipeline.corpus.audits import MIN_RANDOM_ROWS
from pipeline.corpus.write import write_rows
from pipeline.discover import spreading
from pipeline.metrics.classification import accuracy_interval
from pipeline.pretrained.cache import cached_in
from pipeline.runtime.folder import TRAINING
from pipeline.runtime.model import TrainedModel
from pipeline.runtime.record import HeldOutAnswers
from pipeline.workspace.layout import Workspace

YNAT_ROWS = 10_000
SCALE_ROWS = 100_000
YNAT_DESCRIPTIONS = {  # model-written, from the names alone
    "IT과학": "스마트폰, 통신, 인터넷, 인공지능, 과학 연구",
    "경제": "기업 실적, 주식, 금융, 부동산",
    "사회": "사건, 사고, 노동, 교육, 법원",
    "생활문화": "날씨, 여행, 공연, 책, 축제",
    "세계": "미국, 중국, 유럽, 중동 등 외국 소식",
    "스포츠": "야구, 축구, 농구, 배구 경기와 선수",
    "정치": "대통령, 국회, 정당, 선거, 북한",
}

Row = dict[str, str]


@dataclass(frozen=True)
class Corpus:
    train: list[Row]
    test: list[Row]

    @classmethod
    def read(cls, path: Path, max_train: int | None = None) -> "Corpus":
        rows = read_rows(path)
        train = [row for row in rows if row["split"] == "train"]
        return cls(train[:max_train], [row for row in rows if row["split"] == "test"])

    @property
    def classes(self) -> list[str]:
        return sorted({row["label"] for row in self.train})

    def zipf(self, seed: int) -> "Corpus":
        """Keep 5 / rank of each class's rows, and all of the first five's, in train and in test."""
        generator = np.random.default_rng(seed)
        ranks = dict(zip(self.classes, generator.permutation(len(self.classes)) + 1, strict=True))
        train, test = (
            [row for row in rows if generator.random() < 5 / ranks[row["label"]]]
            for rows in (self.train, self.test)
        )
        return Corpus(train, test)


def munseo(*words: object) -> None:
    with redirect_stdout(sys.stderr):
        app(list(map(str, words)), standalone_mode=False)


def run_stages(*stages: str) -> None:
    """Run these of the data set's and the model's stages, as `dvc repro` would."""
    names = {"prepare": ["set"], "tokenize": ["set"], "train": ["set-best"]}
    for stage in stages:
        import_module(f"pipeline.stages.{stage}").run(Workspace.find(), *names.get(stage, []))


def set_seed(seed: int) -> None:
    yaml = YAML()
    params = yaml.load(Path("params.yaml"))
    params["models"]["set-best"]["seed"] = seed
    yaml.dump(params, Path("params.yaml"))


@contextmanager
def workspace(texts: list[str], cache: Path, classes: dict[str, Any] | None = None) -> Iterator[None]:
    """Change to a new workspace of these texts, whose ids are their positions."""
    with TemporaryDirectory() as scratch, chdir(scratch):
        write_rows(Path("set.jsonl"), ({"id": row, "text": text} for row, text in enumerate(texts)))
        Path("classes.json").write_text(json.dumps(classes), encoding="utf-8")
        munseo("init", ".", "--data", "set.jsonl", *(["--classes", "classes.json"] if classes else []))
        Path(".munseo").mkdir(exist_ok=True)
        Path(".munseo/cache").symlink_to(cache)
        run_stages("check", "collect", "prepare", "tokenize")
        yield


def read_table(name: str) -> list[Row]:
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def train_and_test(corpus: Corpus, cache: Path) -> float:
    run_stages("check", "prepare", "tokenize", "train")
    with cached_in(cache):
        answers = TrainedModel.load("models/set-best").predict(row["text"] for row in corpus.test)
    return float(np.mean([a["label"] == row["label"] for a, row in zip(answers, corpus.test, strict=True)]))


def with_names(corpus: Corpus, cache: Path, descriptions: dict[str, str] | None = None) -> float:
    with workspace(
        [row["text"] for row in corpus.train], cache, descriptions or dict.fromkeys(corpus.classes)
    ):
        return train_and_test(corpus, cache)


def answer(corpus: Corpus, task: str, size: int) -> None:
    """Write a sheet, fill in its rows of one task, and read it back."""
    name = f"{task}.csv"
    munseo("review", "set", "--out", name, "--size", size)
    documents = pq.read_table("data/prepared/set/documents.parquet").to_pydict()
    position_of = dict(zip(documents["key"], map(int, documents["id"]), strict=True))
    rows = [row for row in read_table(name) if row["task"] == task]
    assert len(rows) == size
    filled = ({**row, "correct_label": corpus.train[position_of[row["key"]]]["label"]} for row in rows)
    write_rows(Path(name), filled)
    munseo("review", "set", "--read", name)


def with_answers(corpus: Corpus, cache: Path, size: int, seed: int) -> float:
    with workspace([row["text"] for row in corpus.train], cache):
        set_seed(seed)
        answer(corpus, "label", size)
        return train_and_test(corpus, cache)


def with_audits(corpus: Corpus, cache: Path, size: int) -> str:
    """The held-out accuracy that the audits give, beside the accuracy on test."""
    with workspace([row["text"] for row in corpus.train], cache):
        answer(corpus, "label", size)
        run_stages("prepare")
        answer(corpus, "audit", MIN_RANDOM_ROWS)
        on_test = train_and_test(corpus, cache)
        correct = HeldOutAnswers.load(Path("models/set-best", TRAINING)).correct()
    low, high = accuracy_interval(correct)
    return f"{on_test:.3f}; held out {correct.mean():.3f} ({low:.2f}–{high:.2f}) on {len(correct)} rows"


def grouped(corpus: Corpus, cache: Path, seed: int) -> tuple[float, float]:
    """The accuracy under the best pairing of groups with classes, and the NMI."""
    with workspace([row["text"] for row in corpus.train], cache):
        set_seed(seed)
        munseo("discover", "set", "--groups", len(corpus.classes), "--out", "groups.csv")
        rows = read_table("groups.csv")
    truth, groups = [corpus.train[int(row["id"])]["label"] for row in rows], [row["group"] for row in rows]
    counts = contingency_matrix(truth, groups)
    paired = counts[linear_sum_assignment(counts, maximize=True)].sum()
    return paired / len(rows), normalized_mutual_info_score(truth, groups)


def at_scale(data_dir: Path, cache: Path) -> str:
    """The CPU time and the peak memory of `munseo discover`, as a process of its own, on film reviews."""
    reviews, _ = read_nsmc(data_dir, "train")
    texts = list(dict.fromkeys(reviews))[:SCALE_ROWS]
    with workspace(texts, cache):
        command = [sys.executable, "-m", "pipeline", "discover", "set", "--out", "groups.csv"]
        before = os.times()
        _, gigabytes = timed(command, stdout=sys.stderr)
        after = os.times()
    seconds = after.children_user + after.children_system - before.children_user - before.children_system
    return f"{seconds:.0f} s, {gigabytes:.1f} GB"


def shown(scores: Any) -> str:
    each = " ".join(f"{score:.3f}" for score in scores)
    return f"{np.mean(scores):.3f} ({each})"


def results(parts: list[str], data_dir: Path, cache: Path, seeds: list[int]) -> Iterator[tuple[str, str]]:
    banking = Corpus.read(data_dir / "en/banking77.jsonl.xz")
    ynat = Corpus.read(data_dir / "ko/ynat.jsonl.xz", YNAT_ROWS)
    if "names" in parts:  # nothing here is random
        yield "banking77, names only", f"{with_names(banking, cache):.3f}"
    if "answers" in parts:
        for size in (150, 300):
            yield f"banking77, {size} answers", shown([with_answers(banking, cache, size, s) for s in seeds])
    if "audits" in parts:
        yield "banking77, 150 answers and 100 audits", with_audits(banking, cache, 150)
    if "groups" in parts:
        accuracy, nmi = zip(*(grouped(banking, cache, seed) for seed in seeds), strict=True)
        yield "banking77, 77 groups: accuracy, NMI", f"{shown(accuracy)}, {shown(nmi)}"
    if "zipf" in parts:
        samples = [banking.zipf(seed) for seed in seeds]
        yield "Zipf samples, names only", shown([with_names(sample, cache) for sample in samples])
        with patch.object(spreading, "_MAX_EVEN_VARIATION", np.inf):
            yield "The same, always balanced", shown([with_names(sample, cache) for sample in samples])
    if "korean" in parts:
        yield "ynat, 100 answers", shown([with_answers(ynat, cache, 100, seed) for seed in seeds])
        yield "ynat, names only", f"{with_names(ynat, cache):.3f}"
        yield "ynat, names and descriptions", f"{with_names(ynat, cache, YNAT_DESCRIPTIONS):.3f}"
    if "scale" in parts:
        yield f"discover, {SCALE_ROWS:,} Korean reviews", at_scale(data_dir, cache)


def main() -> None:
    parts = ["names", "answers", "audits", "groups", "zipf", "korean", "scale"]
    parser = arguments(__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--cache", type=Path, default=WORK / "cache", help="of the sentence vectors")
    given = parser.parse_args()
    given.cache.mkdir(parents=True, exist_ok=True)
    rows = results(given.parts, given.data_dir.resolve(), given.cache.resolve(), given.seeds)
    print_table(["Start", "Result"], rows)


if __name__ == "__main__":
    main()
