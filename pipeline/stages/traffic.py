"""The part of `prepare` for a data set with `traffic`: what its log says, and who is told."""

import os
import pkgutil
from collections.abc import Sequence
from pathlib import Path

import pyarrow.parquet as pq

from pipeline.base import webhook
from pipeline.base.console import log
from pipeline.base.files import read_json, write_json
from pipeline.corpus.corrections import Correction
from pipeline.corpus.reviewed import Reviewed
from pipeline.corpus.settings import DatasetSettings
from pipeline.text.characters import MAX_CHARACTERS
from pipeline.text.identity import text_hashes
from pipeline.tracking.in_service import log_in_service
from pipeline.traffic import in_service
from pipeline.traffic.audits import Audit
from pipeline.traffic.join import Traffic, traffic_key
from pipeline.traffic.log import make_private_folder
from pipeline.workspace.layout import Workspace

# Named and not imported, so that no data set is prepared again when the code of an encoder changes.
_NEW_TOPICS = "pipeline.stages.new_topics:new_topics"


def open_traffic(
    workspace: Workspace, dataset: str, settings: DatasetSettings, corrections: Sequence[Correction]
) -> Traffic | None:
    """Read the data set's log. None if it names none."""
    if not settings.traffic:
        return None
    folder = workspace.home / Path(settings.traffic).expanduser()
    return Traffic(folder, _state(workspace, dataset), settings, corrections)


def _state(workspace: Workspace, dataset: str) -> Path:
    return workspace.state / "traffic" / dataset


def record(workspace: Workspace, dataset: str, traffic: Traffic, folder: Path) -> in_service.Summary:
    """Add the traffic's files to a prepared data set's folder, and keep what must outlive the log."""
    document_keys: dict[str, str] = {}
    labelled_texts = []
    with pq.ParquetFile(folder / "documents.parquet") as file:
        for batch in file.iter_batches(columns=["key", "text", "label", "split"]):
            for row in batch.to_pylist():
                if (key := traffic_key(row["text"])) in traffic.text_of:
                    document_keys.setdefault(key, row["key"])
                if row["label"] and row["split"] != "test":
                    labelled_texts.append(row["text"][:MAX_CHARACTERS])
    traffic.rows(document_keys).save(folder)

    audits = traffic.audits()
    traffic.keep(audits)
    if recent := in_service.recent_audits(traffic, audits):
        _pass_to_training(traffic, recent, folder)
    summary = in_service.summarize(traffic, audits, labelled_texts)
    summary["new_topics"] = pkgutil.resolve_name(_NEW_TOPICS)(workspace, dataset, traffic.settings, folder)
    in_service.save(summary, folder)
    return summary


def _pass_to_training(traffic: Traffic, audits: list[Audit], folder: Path) -> None:
    """The next model's thresholds take the latest audits into account."""
    reviewed = Reviewed.load(folder)
    hashes = text_hashes(traffic.text_of[audit.key] for audit in audits).tolist()
    reviewed.served = [
        {"text_hash": text_hash, "confidence": audit.request.confidence, "is_right": audit.is_right}
        for text_hash, audit in zip(hashes, audits, strict=True)
    ]
    reviewed.save(folder, has_corrections=True)


def tell(workspace: Workspace, dataset: str, summary: in_service.Summary) -> None:
    """Tell the log and MLflow how the served versions do, and the webhook what has newly gone wrong."""
    for alert in summary["alerts"].values():
        log.warning("In service: %s", alert)
    _post_new_alerts(workspace, dataset, summary["alerts"])
    if summary["versions"]:
        log_in_service(workspace, dataset, summary)


def _post_new_alerts(workspace: Workspace, dataset: str, alerts: dict[str, str]) -> None:
    """An alert is posted once for as long as it lasts. One that the webhook didn't take is posted again."""
    if not os.environ.get(webhook.WEBHOOK):
        return
    path = _state(workspace, dataset) / "posted.json"
    posted = read_json(path)["alerts"] if path.exists() else []
    failures: list[str] = []
    if new := [text for name, text in alerts.items() if name not in posted]:
        text = " ".join([f"{dataset} in service.", *new])
        fields = {"failed": {}, "held": {}, "changes": {}, "warnings": {dataset: new}}
        webhook.post(workspace.home, text, failures.append, **fields)
    if failures:
        log.warning("%s", failures[0])
    else:
        make_private_folder(path.parent)
        write_json(path, {"format": 1, "alerts": list(alerts)})
