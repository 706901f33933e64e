"""Prepare a data set: read, clean, deduplicate and split it.

Two passes keep the text out of memory. The first parks cleaned documents on disk and indexes them; the
second, once every document's fate is known, writes them out.
"""

import csv
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.base.console import log, progress
from pipeline.base.errors import MunseoError
from pipeline.base.files import write_json
from pipeline.base.locate import Locator
from pipeline.base.messages import with_messages
from pipeline.corpus.batches import in_batches
from pipeline.corpus.card import describe_parts, make_card
from pipeline.corpus.correct import Corrector
from pipeline.corpus.corrections import Correction
from pipeline.corpus.documents import DatasetReader, Document, Rejection
from pipeline.corpus.duplicates import first_alike
from pipeline.corpus.index import ABSENT, DocumentIndex, text_hash
from pipeline.corpus.keys import RowKeys
from pipeline.corpus.levels import arrange_labels, parent_only_warnings
from pipeline.corpus.plan import REASONS, UNDATED, Plan
from pipeline.corpus.settings import DatasetSettings
from pipeline.corpus.values import PARTS
from pipeline.corpus.write import spreadsheet_text
from pipeline.text.identity import fold_numbers
from pipeline.text.labels import split_labels

if TYPE_CHECKING:
    from pipeline.traffic.join import Traffic

FORMAT = 2  # 1 had no groups or folds
SCHEMA = pa.schema(
    {
        **dict.fromkeys(("id", "text", "label", "title", "split", "key", "body", "file"), pa.string()),
        "row": pa.int64(),
        "group": pa.uint64(),
        "fold": pa.int8(),
        "context": pa.string(),
    },
    metadata={"format": str(FORMAT)},
)

_PARKED = pa.schema(
    {
        name: pa.int64() if name == "row" else pa.string()
        for name in Document._fields
        if name not in ("identity", "label")
    }
)
_BATCH_ROWS = 10_000
_SAMPLE_TEXTS, _CONFLICT_EXAMPLES = 1000, 5
_LONGEST_CONTENT = 30_000  # fits an Excel cell

Reject = Callable[[Rejection], None]


def prepare(
    settings: DatasetSettings,
    locate: Locator,
    folder: Path,
    corrections: Sequence[Correction] = (),
    traffic: "Traffic | None" = None,
) -> dict[str, Any]:
    """Fill `folder` with documents.parquet, rejects.csv and card.json, and return the card."""
    card = build(settings, locate, folder, corrections, traffic)
    counts = card["counts"]
    log.info(
        "%s rows: %s; %s rejected (see rejects.csv)%s.",
        f"{counts['rows']:,}",
        describe_parts(counts),
        f"{counts['rejected']:,}",
        f"; {counts['filtered']:,} left out by `where`" if counts["filtered"] else "",
    )
    if joined := card.get("traffic"):
        log.info("Traffic: %(requests)d requests gave %(rows)d rows; feedback labels %(feedback)d.", joined)
    if applied := card.get("corrections"):
        kinds = [kind for kind in ("labelled", "audited", "corrected", "confirmed") if kind in applied]
        log.info("Corrections: %s.", ", ".join(f"{applied[kind]} {kind}" for kind in kinds))
    for warning in card["warnings"]:
        log.warning("%s", warning)
    return card


def build(
    settings: DatasetSettings,
    locate: Locator,
    folder: Path,
    corrections: Sequence[Correction] = (),
    traffic: "Traffic | None" = None,
) -> dict[str, Any]:
    """`prepare` without the log."""
    decided = {name for each in corrections for name in split_labels(each.label)}
    documents = DatasetReader(settings, locate, decided)
    rejected: Counter[str] = Counter()
    with TemporaryFile(dir=folder) as parked, _rejects(folder / "rejects.csv", rejected) as reject:
        only_pretrains = settings.label == settings.title == "none" and not corrections
        index = DocumentIndex(find_near_copies=settings.split.near_duplicates < 1 and not only_pretrains)
        _park(traffic.after(documents) if traffic else documents, index, parked, reject)
        if not len(index.rows):
            lost = rejected + Counter({"left out by `where`": documents.filtered})
            reasons = ", ".join(f"{count:,} {reason}" for reason, count in lost.items()) or "no rows"
            raise MunseoError(
                f"There are no documents in {', '.join(settings.sources())} ({reasons}).",
                "See how it is read with `munseo inspect`, and check `text`.",
            )
        arranged = arrange_labels(index, settings, corrections) if settings.has_tree else None
        tree = arranged.tree if arranged else None
        if traffic:
            corrections = traffic.corrections(index.labels, tree)
        corrector = Corrector(corrections, index, settings, tree)
        corrector.hide_queue_labels()
        plan = Plan(index, settings, traffic.counts()["rows"] if traffic else 0)
        keys = RowKeys(plan.rows["identity"], index.label_hashes, plan.kept)
        corrector.apply(plan, keys)
        _write(parked, plan, keys, folder / "documents.parquet", reject)
        card = make_card(documents, plan, rejected, *_examples(parked, plan))
    if arranged:
        arranged.tree.save(folder)
        card["levels"] = arranged.tree.level_sizes()
        undecided = (path for row, path in arranged.parent_only.items() if plan.rows["label"][row] == ABSENT)
        card["warnings"] += [*arranged.warnings, *parent_only_warnings(undecided)]
        corrector.reviewed.parent_only = {keys.of(row): path for row, path in arranged.parent_only.items()}
    if traffic:
        card["traffic"] = traffic.counts()
        card["warnings"] += traffic.warnings()
    if corrector.corrections:
        card["corrections"] = corrector.summary()
        card["warnings"] += corrector.warnings()
    corrector.reviewed.save(folder, bool(corrections))
    write_json(folder / "card.json", with_messages(card))
    return card


@contextmanager
def _rejects(path: Path, counts: Counter[str]) -> Iterator[Reject]:
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(Rejection._fields)

        def reject(rejection: Rejection) -> None:
            counts[rejection.reason] += 1
            writer.writerow([spreadsheet_text(value)[:_LONGEST_CONTENT] for value in rejection])

        yield reject


def _accepted(documents: Iterable[Document | Rejection], reject: Reject) -> Iterator[Document]:
    for item in documents:
        if isinstance(item, Rejection):
            reject(item)
        else:
            yield item


def _park(
    documents: Iterable[Document | Rejection], index: DocumentIndex, parked: IO[bytes], reject: Reject
) -> None:
    """Add the documents to the index, and write them to the `parked` file."""
    with pa.ipc.new_stream(parked, _PARKED) as writer, progress("Reading documents") as advance:
        for batch in in_batches(_accepted(documents, reject), _BATCH_ROWS):
            index.add(batch)
            columns = dict(zip(Document._fields, zip(*batch, strict=True), strict=True))
            writer.write_batch(pa.record_batch([columns[name] for name in _PARKED.names], schema=_PARKED))
            advance(len(batch))


def _parked_batches(parked: IO[bytes], index: DocumentIndex) -> Iterator[tuple[slice, pa.RecordBatch]]:
    """The parked documents, with their labels from the index, where corrections have changed them."""
    labels = pa.array(list(index.labels), pa.string())
    parked.seek(0)
    start = 0
    for batch in pa.ipc.open_stream(parked):
        span = slice(start, start + len(batch))
        codes = index.rows["label"][span]
        yield span, batch.append_column("label", labels.take(pa.array(codes, mask=codes == ABSENT)))
        start = span.stop


def _write(parked: IO[bytes], plan: Plan, keys: RowKeys, path: Path, reject: Reject) -> None:
    kept = plan.kept
    unique_id = _id_numberer(plan)
    with path.open("wb") as file, pq.ParquetWriter(file, SCHEMA, compression="zstd") as writer:
        for span, batch in _parked_batches(parked, plan.index):
            reasons = plan.reason[span]
            for row, reason in zip(
                batch.filter(reasons != 0).to_pylist(), reasons[reasons != 0], strict=True
            ):
                shown = [row["split_value"] if reason == UNDATED else "", row["text"], row["label"]]
                reject(Rejection(row["file"], row["row"], REASONS[reason], " | ".join(filter(None, shown))))
            ids = [unique_id(name, at) for at, name in enumerate(batch["id"].to_pylist(), span.start)]
            made = {"id": ids, "split": pa.array(PARTS).take(plan.side[span]), "key": keys[span]}
            made["group"] = plan.groups.ids[span]
            made["fold"] = fold_numbers(plan.groups.ids[span]).astype(np.int8)
            columns = [made[name] if name in made else batch[name] for name in SCHEMA.names]
            writer.write_batch(pa.record_batch(columns, schema=SCHEMA).filter(kept[span]))


def _id_numberer(plan: Plan) -> Callable[[str, int], str]:
    """An id that came before gets `#2`, `#3` and so on."""
    kept = np.flatnonzero(plan.kept)
    hashes = plan.rows["id"][kept]
    repeated = np.zeros(len(plan.rows), bool)
    repeated[kept] = first_alike(hashes) != np.arange(len(kept))
    taken = np.sort(hashes)
    last: dict[str, int] = {}

    def is_taken(name: str) -> bool:
        value = np.uint64(text_hash(name))
        return bool(taken[min(int(taken.searchsorted(value)), len(taken) - 1)] == value)

    def unique_id(name: str, position: int) -> str:
        while repeated[position]:
            last[name] = last.get(name, 1) + 1
            if not is_taken(f"{name}#{last[name]}"):
                return f"{name}#{last[name]}"
        return name

    return unique_id


def _examples(parked: IO[bytes], plan: Plan) -> tuple[list[str], dict[str, Counter[str]]]:
    """Texts from all over the set, and the first few that have conflicting labels."""
    hashes = plan.rows["text"]
    sampled = np.arange(len(hashes)) % (len(hashes) // _SAMPLE_TEXTS + 1) == 0
    firsts = list(dict.fromkeys(hashes[plan.conflicted][:1000]))[:_CONFLICT_EXAMPLES]
    shown = np.isin(hashes, np.array(firsts, np.uint64))
    sample: list[str] = []
    conflicts: dict[str, Counter[str]] = {}
    for span, batch in _parked_batches(parked, plan.index):
        sample += [text[:2000] for text in batch["text"].filter(sampled[span]).to_pylist()]
        for row in batch.filter(shown[span]).to_pylist():
            if row["label"]:
                conflicts.setdefault(row["text"], Counter())[row["label"]] += 1
    return sample, conflicts
