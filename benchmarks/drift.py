"""How often `munseo predict` warns of drift on 200 texts: from another source, and from the model's own.

A `linear` model is trained on each of CLINC150's ten domains, and on each of three Korean sets. The batches come
from the sets' test parts.
"""

import csv
import lzma
import random
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pipeline
from benchmarks.clinc import DOMAIN_OF, Row, in_scope
from benchmarks.corpora import arguments, read_rows
from benchmarks.measure import print_table
from munseo import TextClassifier
from pipeline.runtime.drift import DriftSample

BATCH = 200
TRAINING_ROWS = 600
TEST_ROWS = 2000
OWN_BATCHES, OTHER_BATCHES = 30, 5


@dataclass(frozen=True)
class Source:
    train: list[Row]
    """Empty for one that only supplies batches."""
    test: list[str]

    @classmethod
    def of(cls, train: list[Row], test: list[Row]) -> "Source":
        chance = random.Random(0)
        texts = [row["text"] for row in chance.sample(test, min(len(test), TEST_ROWS))]
        return cls(chance.sample(train, min(len(train), TRAINING_ROWS)), texts)

    @classmethod
    def by_split(cls, rows: list[Row]) -> "Source":
        return cls.of(*([row for row in rows if row["split"] == part] for part in ("train", "test")))


def clinc_domains(data_dir: Path) -> dict[str, Source]:
    rows = in_scope(data_dir)
    return {
        domain: Source.by_split([row for row in rows if DOMAIN_OF[row["label"]] == domain])
        for domain in dict.fromkeys(DOMAIN_OF.values())
    }


def korean_sets(data_dir: Path) -> dict[str, Source]:
    def reviews(part: str) -> list[Row]:
        with lzma.open(data_dir / f"ko/ratings_{part}.txt.xz", "rt", encoding="utf-8") as file:
            rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
            return [{"text": row["document"], "label": row["label"]} for row in rows if row["document"]]

    # The press titles are split by date, which is a drift in itself. So both sides come from the earlier part.
    press = [row for row in read_rows(data_dir / "ko/korea_kr_press.jsonl.xz") if row["split"] == "train"]
    titles = [{"text": row["title"], "label": row["category"]} for row in press]
    return {
        "ynat": Source.by_split(read_rows(data_dir / "ko/ynat.jsonl.xz")),
        "nsmc": Source.of(reviews("train"), reviews("test")),
        "press titles": Source.of(titles[::2], titles[1::2]),
        "kote": Source.of([], read_rows(data_dir / "ko/kote.jsonl.xz")),
    }


def flagged(name: str, sources: dict[str, Source]) -> dict[bool, list[bool]]:
    """Whether each batch draws a warning from this source's model, by whether the batch is its own."""
    train = sources[name].train
    classifier = TextClassifier("linear").fit([row["text"] for row in train], [row["label"] for row in train])
    with TemporaryDirectory() as scratch:
        classifier.save(Path(scratch, "model"))
        model = pipeline.load(Path(scratch, "model"))
        chance = random.Random(0)
        found: dict[bool, list[bool]] = {True: [], False: []}
        for other, source in sources.items():
            for _ in range(OWN_BATCHES if other == name else OTHER_BATCHES):
                texts = chance.sample(source.test, BATCH)
                sample = DriftSample()
                sample.add(texts, [answer["confidence"] for answer in model.predict(texts)])
                found[other == name].append(bool(sample.warnings(model)))
    return found


def main() -> None:
    data_dir = arguments(__doc__).parse_args().data_dir
    rows = []
    for title, sources in (
        ("CLINC150's domains", clinc_domains(data_dir)),
        ("Korean sets", korean_sets(data_dir)),
    ):
        results = [flagged(name, sources) for name, source in sources.items() if source.train]
        other, own = ([flag for result in results for flag in result[is_own]] for is_own in (False, True))
        rows.append([title, f"{sum(other)} of {len(other)}", f"{sum(own)} of {len(own)}"])
    print_table(["Models of", "Other batches flagged", "Own batches flagged"], rows)


if __name__ == "__main__":
    main()
