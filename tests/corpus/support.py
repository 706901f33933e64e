"""Model-written sample rows, and short ways to save, read and prepare them."""

import csv
import io
import random
import tempfile
from pathlib import Path

import pyarrow.parquet as pq

from pipeline.base.locate import Locator
from pipeline.corpus.documents import DatasetReader, Document
from pipeline.corpus.prepare import prepare
from pipeline.corpus.settings import DatasetSettings

HEADER = ["문의 내용", "유형"]
ROWS = [
    ["주문한 상품이 안 왔어요, 언제 오나요?", "배송"],
    ['똠방각하 "특별판" 환불 원합니다', "환불"],
    ["주소가 틀렸어요\n바꿔 주세요", "배송"],
    ["결제가 두 번 됐어요; 돌려주세요", "환불"],
]


def as_csv(rows, **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, **dialect).writerows(rows)
    return buffer.getvalue()


def save(path, content, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    content = as_csv(content) if isinstance(content, list) else content
    path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
    return path


def entry(source, **keys):
    return DatasetSettings.parse(
        {"source": str(source) if isinstance(source, Path) else source, **keys}, "set"
    )


def items(path, **keys):
    return list(DatasetReader(entry(path, **keys), Locator(path.parent, path.parent)))


def pairs(path, **keys):
    return [[item.text, item.label] for item in items(path, **keys) if isinstance(item, Document)]


def rejections(path, **keys):
    return [(item.row, item.reason) for item in items(path, **keys) if not isinstance(item, Document)]


def prepared(base, source, **keys):
    """The card, the documents and the rejects, having checked that the counts add up."""
    folder = Path(tempfile.mkdtemp(dir=base))
    card = prepare(entry(source, **keys), Locator(base, base), folder)
    documents = pq.read_table(folder / "documents.parquet").to_pylist()
    with (folder / "rejects.csv").open(encoding="utf-8-sig", newline="") as file:
        rejects = list(csv.DictReader(file))
    counts = card["counts"]
    read = sum(file["rows"] for file in card["files"])
    assert counts["rows"] - counts["filtered"] == len(documents) + len(rejects) == read
    assert counts["documents"] == len(documents) == counts["train"] + counts["validation"] + counts["test"]
    assert len({document["id"] for document in documents}) == len(documents)
    return card, documents, rejects


def warned(card, words):
    return any(words in warning for warning in card["warnings"])


def sentences(count, words=12, seed=0):
    rng = random.Random(seed)
    return [
        " ".join("".join(rng.sample("abcdefghiklmnoprstuw", 5)) for _ in range(words)) for _ in range(count)
    ]


def labelled(count, classes=4, **options):
    return [[text, f"c{number % classes}"] for number, text in enumerate(sentences(count, **options))]
