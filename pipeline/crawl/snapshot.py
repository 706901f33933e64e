"""The store's articles as the Parquet file that later stages read."""

import re
import shutil
from pathlib import Path
from urllib.parse import unquote

from pipeline.base.files import atomic_file, digest, file_sha256
from pipeline.crawl.settings import Source
from pipeline.crawl.store import Store

COLUMNS = ("id", "title", "text", "label", "date", "section", "url")
_BATCH = 2000


def export(store: Store, folder: Path, snapshot: Path) -> None:
    """Write `snapshot`. The last one is kept in `folder`, so that no news means a copy of the same bytes."""
    sources = store.sources()
    labelling = {address: [source.label, source.label_pattern] for address, source in sources.items()}
    kept = folder / f"snapshot-{digest([store.revision(), labelling, file_sha256(Path(__file__))])}.parquet"
    if not kept.exists():
        for old in folder.glob("*snapshot-*.parquet"):
            old.unlink()
        with atomic_file(kept) as draft:
            _write(store, sources, draft)
    with atomic_file(snapshot) as draft:
        shutil.copyfile(kept, draft)


def _write(store: Store, sources: dict[str, Source], path: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    schema = pa.schema([(name, pa.string()) for name in COLUMNS])
    articles = store.articles()
    with path.open("wb") as file, pq.ParquetWriter(file, schema, compression="zstd") as writer:
        while batch := articles.fetchmany(_BATCH):
            rows = [
                (digest(key), title, text, _label(sources[source], section, listed, url), date, section, url)
                for key, source, listed, url, title, text, date, section in batch
            ]
            writer.write_table(pa.table(list(zip(*rows, strict=True)), schema=schema))


def _label(source: Source, section: str | None, *addresses: str) -> str | None:
    if not source.label_pattern:
        return source.label or section
    matches = (re.search(source.label_pattern, unquote(address)) for address in addresses)
    return next((found[1] for found in matches if found and found[1]), None)
