"""The snapshot: the store's articles as the Parquet file that later stages read and that DVC shares."""

import re
import shutil
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from pipeline.base.console import log
from pipeline.base.errors import MunseoError
from pipeline.base.files import atomic_file, digest, file_sha256
from pipeline.crawl.addresses import readable
from pipeline.crawl.settings import CrawlSource
from pipeline.crawl.store import SnapshotRow, Store

_BATCH = 2000


def import_snapshot(store: Store, snapshot: Path) -> None:
    """Add the articles of a snapshot that the store did not write, as after `dvc pull`."""
    if not snapshot.exists() or (sha256 := file_sha256(snapshot)) == store.snapshot_sha256():
        return
    before = store.total()
    store.import_rows(_read(snapshot))
    store.note_snapshot(sha256)
    if (added := store.total() - before) > 0:
        log.info("Going on from %s, with %s articles that were collected elsewhere.", snapshot, f"{added:,}")


def export(store: Store, folder: Path, snapshot: Path) -> None:
    """Write `snapshot`. The last one is kept in `folder`, so that no news means a copy of the same bytes."""
    sources = store.sources()
    labelling = {address: [source.label, source.label_pattern] for address, source in sources.items()}
    kept = folder / f"snapshot-{digest([store.revision(), labelling, file_sha256(Path(__file__))])}.parquet"
    if not kept.exists():
        for old in folder.glob("*snapshot-*.parquet"):
            old.unlink()
        with atomic_file(kept) as draft:
            _write(_labelled_rows(store, sources), draft)
            # A colleague's order or pyarrow version gives other bytes, which would rerun the later stages.
            if snapshot.exists() and _have_same_rows(draft, snapshot):
                shutil.copyfile(snapshot, draft)
    with atomic_file(snapshot) as draft:
        shutil.copyfile(kept, draft)
    store.note_snapshot(file_sha256(kept))


def _labelled_rows(store: Store, sources: dict[str, CrawlSource]) -> Iterator[SnapshotRow]:
    for row, source, listed in store.articles():
        if source is None:
            yield row
        else:
            yield row._replace(label=_label(sources[source], row.section, listed or "", row.url))


def _label(source: CrawlSource, section: str | None, *addresses: str) -> str | None:
    if not source.label_pattern:
        return source.label or section
    matches = (re.search(source.label_pattern, readable(address)) for address in addresses)
    return next((found[1] for found in matches if found and found[1]), None)


def _write(rows: Iterator[SnapshotRow], path: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    schema = pa.schema([(name, pa.string()) for name in SnapshotRow._fields])
    with path.open("wb") as file, pq.ParquetWriter(file, schema, compression="zstd") as writer:
        while batch := list(islice(rows, _BATCH)):
            writer.write_table(pa.table(list(zip(*batch, strict=True)), schema=schema))


def _read(path: Path) -> Iterator[SnapshotRow]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    with path.open("rb") as file:
        try:
            for batch in pq.ParquetFile(file).iter_batches(_BATCH):
                columns = batch.select(SnapshotRow._fields).to_pydict()
                yield from map(SnapshotRow, *columns.values())
        except (pa.ArrowException, OSError, KeyError) as error:
            raise MunseoError(
                f"The crawl's snapshot {path} is damaged ({error}).",
                "Restore it with `dvc checkout --force`, or delete it to keep only what was collected here.",
            ) from None


def _have_same_rows(one: Path, other: Path) -> bool:
    """Whether two snapshots differ in nothing but their order and their bytes."""
    import pyarrow.parquet as pq

    with one.open("rb") as first, other.open("rb") as second:
        if pq.read_metadata(first).num_rows != pq.read_metadata(second).num_rows:
            return False
    return set(map(digest, _read(one))) == set(map(digest, _read(other)))
