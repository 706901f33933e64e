"""Kinds of data on which held-out scores go wrong: groups, near-copies, a long tail and later dates.

Each condition draws a team's rows, and new rows of the same kind that the team's workspace never holds.
"""

import csv
import lzma
import random
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from benchmarks.corpora import read_rows, tokenized
from pipeline.text.parquet import PARTS, read_documents

NEW_ROWS = 2000
UNLABELLED_ROWS = 1000


@dataclass(frozen=True)
class Row:
    text: str
    label: str
    group: str = ""


@dataclass(frozen=True)
class Sample:
    labelled: list[Row]
    unlabelled: list[Row]
    new: list[Row]


@dataclass(frozen=True)
class Condition:
    draw: Callable[[Path, random.Random], Sample]
    """Takes the folder of the data."""
    precision: float
    """What the team asks for."""
    split: str = "hash"


@cache
def _records(path: Path) -> list[dict[str, str]]:
    return read_rows(path)


def _rows(path: Path) -> list[Row]:
    return [Row(record["text"], record["label"]) for record in _records(path)]


def _independent(rows: list[Row], labelled: int, rng: random.Random) -> Sample:
    drawn = rng.sample(rows, labelled + UNLABELLED_ROWS + NEW_ROWS)
    return Sample(drawn[:labelled], drawn[labelled:-NEW_ROWS], drawn[-NEW_ROWS:])


def _by_group(groups: list[list[Row]], labelled_groups: int, size: int, rng: random.Random) -> Sample:
    """`size` rows of each group. The labelled, the unlabelled and the new rows have groups of their own."""
    large_enough = [group for group in groups if len(group) >= size]
    shuffled = rng.sample(large_enough, len(large_enough))
    rows = [row for group in shuffled for row in rng.sample(group, size)]
    labelled, others = rows[: labelled_groups * size], rows[labelled_groups * size :]
    return Sample(labelled, others[:UNLABELLED_ROWS], others[-NEW_ROWS:])


def headlines(data: Path, rng: random.Random) -> Sample:
    return _independent(_rows(data / "ko/ynat.jsonl.xz"), 900, rng)


def banking_queries(data: Path, rng: random.Random) -> Sample:
    return _independent(_rows(data / "en/banking77.jsonl.xz"), 900, rng)


@cache
def _bbc_articles(data: Path) -> list[list[Row]]:
    articles = read_documents(tokenized("bbc", data) / "documents.parquet", PARTS, "label", tokenized=False)
    return [
        [
            Row(sentence, label or "", key)
            for sentence in re.split(r"(?<=[.?!])\s+", text)
            if len(sentence) > 40
        ]
        for key, text, label in zip(articles.keys, articles.texts, articles.labels, strict=True)
    ]


def bbc_by_article(data: Path, rng: random.Random) -> Sample:
    return _by_group(_bbc_articles(data), 150, 6, rng)


@cache
def _reviews(data: Path) -> list[tuple[str, Row]]:
    """Each review of 1 to 4 or of 9 to 10 stars, with its date. Its group is its film."""
    with lzma.open(data / "ko/nsmc_raw.csv.xz", "rt", encoding="utf-8", newline="") as file:
        return [
            (row["date"], Row(row["review"], "good" if int(row["rating"]) > 8 else "bad", row["movie_id"]))
            for row in csv.DictReader(file)
            if row["review"].strip() and not 4 < int(row["rating"]) < 9
        ]


def reviews_by_film(data: Path, rng: random.Random) -> Sample:
    films = defaultdict(list)
    for _, row in _reviews(data):
        films[row.group].append(row)
    return _by_group(list(films.values()), 60, 20, rng)


def near_copies(data: Path, rng: random.Random) -> Sample:
    """Half of the labelled headlines are there a second time, with a word of thanks."""
    sample = _independent(_rows(data / "ko/ynat.jsonl.xz"), 500, rng)
    thankful = [replace(row, text=f"{row.text} 감사합니다") for row in sample.labelled[:250]]
    return replace(sample, labelled=sample.labelled + thankful)


def zipf_tail(data: Path, rng: random.Random) -> Sample:
    """The class of rank r has a share in proportion to 1 / r^1.2, so that many have one row or none."""
    pools: dict[str, dict[str, list[Row]]] = {"train": defaultdict(list), "test": defaultdict(list)}
    for record in _records(data / "en/banking77.jsonl.xz"):
        pools[record["split"]][record["label"]].append(Row(record["text"], record["label"]))
    # The commonest classes need the most rows.
    ranked = sorted(pools["train"], key=lambda label: -len(pools["train"][label]) * rng.uniform(0.7, 1))
    shares = [rank**-1.2 for rank in range(1, len(ranked) + 1)]
    for rows in pools["train"].values():
        rng.shuffle(rows)

    def take_unused(count: int) -> list[Row]:
        labels = rng.choices(ranked, shares, k=count)
        return [pools["train"][label].pop() for label in labels if pools["train"][label]]

    labelled, unlabelled = take_unused(400), take_unused(UNLABELLED_ROWS)
    new = [rng.choice(pools["test"][label]) for label in rng.choices(ranked, shares, k=NEW_ROWS)]
    return Sample(labelled, unlabelled, new)


def later_dates(data: Path, rng: random.Random) -> Sample:
    """The team's reviews are from before 2010, and the new ones from 2015 on."""
    early = [row for date, row in _reviews(data) if date < "2010"]
    late = [row for date, row in _reviews(data) if date >= "2015"]
    return replace(_independent(early, 1200, rng), new=rng.sample(late, NEW_ROWS))


CONDITIONS = {
    "independent headlines": Condition(headlines, 0.85),
    "independent queries": Condition(banking_queries, 0.85),
    "BBC by article": Condition(bbc_by_article, 0.8, "group:group"),
    "reviews by film": Condition(reviews_by_film, 0.85, "group:group"),
    "near-copies": Condition(near_copies, 0.8),
    "Zipf tail": Condition(zipf_tail, 0.9),
    "later dates": Condition(later_dates, 0.85),
}
