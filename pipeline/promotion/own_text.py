"""Today's documents as the champion reads them, after `text` or `clean` has changed."""

from collections.abc import Sequence

import pyarrow.parquet as pq

from pipeline.base.errors import MunseoError
from pipeline.base.messages import message
from pipeline.runtime.model import TrainedModel
from pipeline.text.documents import Documents
from pipeline.traffic.rows import TRAFFIC_FILE
from pipeline.workspace.layout import Workspace


def champion_texts(
    workspace: Workspace, dataset: str, documents: Documents, champion: TrainedModel, challenger: TrainedModel
) -> tuple[Sequence[str], list[str]]:
    """A text for each document, and a note if the two models read differently."""
    columns = champion.manifest.text_columns
    same_columns = not columns or columns == challenger.manifest.text_columns
    if same_columns and champion.text.cleaning == challenger.text.cleaning:
        return documents.texts, []
    try:
        texts = _read_again(workspace, dataset, champion, [] if same_columns else columns)
    except MunseoError:
        unreadable = message(
            "own_text_unreadable",
            "The champion's own text ({text}) can't be read from today's source, "
            "so it was given the challenger's.",
            text=" + ".join(columns) or message("own_cleaning", "as it cleans it"),
        )
        return documents.texts, [unreadable]
    changed = message(
        "reading_changed",
        "`{setting}` has changed, so each model read the source in its own way.",
        setting="clean" if same_columns else "text",
    )
    return [texts.get(key, text) for key, text in zip(documents.keys, documents.texts, strict=True)], [
        changed
    ]


def _read_again(
    workspace: Workspace, dataset: str, champion: TrainedModel, columns: Sequence[str]
) -> dict[str, str]:
    """The text of each key."""
    from pipeline.corpus.documents import DatasetReader, Document
    from pipeline.corpus.settings import DatasetSettings

    entry = workspace.entry("datasets", dataset) | {"clean": vars(champion.text.cleaning)}
    entry.pop("tokenizer", None)
    if columns:
        entry["text"] = list(columns)
    with pq.ParquetFile(workspace.prepared(dataset) / "documents.parquet") as file:
        prepared = file.read(["file", "row", "key"]).to_pydict()
    keys = dict(zip(zip(prepared["file"], prepared["row"], strict=True), prepared["key"], strict=True))
    keys = {place: key for place, key in keys.items() if place[0] != TRAFFIC_FILE}  # those have no columns
    texts = dict.fromkeys(keys.values(), "")  # stays so for a row that is empty in those columns
    for row in DatasetReader(DatasetSettings.parse(entry, f"datasets.{dataset}"), workspace.locate):
        if isinstance(row, Document) and (key := keys.get((row.file, row.row))):
            without_title = champion.model.target == "title" and row.body is not None
            texts[key] = row.body or "" if without_title else row.text
    return texts
