"""Gather every entry's result into summary.json and index.html, and print the table."""

from typing import Any

from pipeline.base.files import read_json, write_json, write_text
from pipeline.base.messages import restore_messages
from pipeline.report.page import render_report
from pipeline.report.results import gather, summarize
from pipeline.report.terminal import print_results
from pipeline.tracking.champion_copy import RegistryRecord
from pipeline.workspace.layout import Workspace


def run(workspace: Workspace) -> None:
    reports = workspace.root / "reports"
    entries = read_json(workspace.root / "data" / "checked" / "report.json")
    cards = {
        name: restore_messages(read_json(workspace.prepared(name) / "card.json"))
        for name in entries["datasets"]
    }
    results = gather(reports, entries)
    for model in results["models"]:
        counts = cards[model["dataset"]]["counts"]
        if "classes" in model:
            model["counts"] = {kind: counts[kind] for kind in ("labelled", "unlabelled") if kind in counts}
        if "validation" in model:
            model["validation"]["rows"] = counts["validation"]
        model["history"] = _history(workspace, model["name"])
    write_text(reports / "index.html", render_report(cards, results))
    summary = summarize(results)
    write_json(reports / "summary.json", summary)
    print_results(summary)


def _history(workspace: Workspace, name: str) -> list[dict[str, Any]]:
    """Each version that has a score, from the record beside the champion's copy. That needs no MLflow."""
    record, history = RegistryRecord.read(workspace.champion(name)), []
    for version in record.history():
        tags = version.tags
        if score := tags.get("held_out_score", tags.get("validation_score")):
            promoted = tags.get("promotion") == "promoted" and "rolled_back" not in tags
            history.append({"version": version.version, "score": float(score), "promoted": promoted})
    return history
