"""Small made-up data sets that any working model learns."""

import csv
import random

import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.text.documents import Documents
from pipeline.text.parquet import SCHEMA
from pipeline.text.tokenizers.whitespace import WhitespaceTokenizer

CUES = {
    "배송,지연": ["택배", "배송", "도착", "송장"],
    "교환·반품(단순변심)": ["환불", "반품", "교환", "취소"],
    "<script>결제</script>": ["카드", "결제", "쿠폰", "할부"],
}
FILLER = [
    "오늘",
    "정말",
    "문의",
    "상품",
    "주문",
    "확인",
    "부탁",
    "언제",
    "혹시",
    "계속",
    "아직",
    "다시",
    "빨리",
    "어제",
]


def rows(count, seed=0):
    rng, labels = random.Random(seed), list(CUES)

    def sentence(label):
        words = rng.choices(FILLER, k=rng.randint(2, 5)) + rng.choices(CUES[label], k=2)
        rng.shuffle(words)
        return " ".join(words) + " ."

    return [
        (" ".join(sentence(labels[i % 3]) for _ in range(rng.randint(1, 3))), labels[i % 3])
        for i in range(count)
    ]


def gibberish(count):
    """Texts that are like neither `rows` nor one another."""
    rng = random.Random(0)
    return ["".join(chr(rng.randint(ord("가"), ord("힣"))) for _ in range(8)) for _ in range(count)]


def read(texts, labels=None):
    return Documents.of(texts, WhitespaceTokenizer().tokenize(texts), labels)


def documents(count, seed=0):
    return read(*zip(*rows(count, seed), strict=True))


def mixed(count, seed=0):
    """Every second document joins two of different classes, and has both labels."""
    table = rows(2 * count, seed)
    groups = [table[2 * i : 2 * i + 1 + i % 2] for i in range(count)]
    return read(
        [" ".join(text for text, _ in group) for group in groups],
        ["\n".join(sorted(label for _, label in group)) for group in groups],
    )


def write_csv(path, table, header=("문의내용", "유형"), encoding="utf-8"):
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file).writerows([header, *table])
    return path


def write_tokenized(path, train):
    columns = {
        "id": train.ids,
        "key": train.keys,
        "text": train.texts,
        "group": train.groups,
        "label": train.labels,
        "title": train.titles,
        "split": ["train"] * len(train),
        "sentences": list(train.tokens),
        "title_tokens": train.title_tokens,
    }
    pq.write_table(
        pa.table({name: columns.get(name, [None] * len(train)) for name in SCHEMA.names}, SCHEMA), path
    )
    return path
