"""Gather every entry's result into summary.json and index.html, and print the table."""

from typing import Any

from pipeline.base.files import file_sha256, read_json, write_json, write_text
from pipeline.base.messages import restore_messages
from pipeline.records import Discovery, GroupSummary
from pipeline.report.failure import last_failure, mark_failed, now
from pipeline.report.first_day import FirstDayEntry, with_first_day
from pipeline.report.held_out import add_class_list, add_mistakes
from pipeline.report.levels import add_levels
from pipeline.report.page import render_report
from pipeline.report.results import every_version, gather, summarize
from pipeline.report.scores import Result
from pipeline.report.terminal import print_results
from pipeline.tracking.champion_copy import RegistryRecord
from pipeline.traffic import in_service
from pipeline.workspace.layout import Workspace


def run(workspace: Workspace) -> None:
    reports = workspace.root / "reports"
    entries = read_json(workspace.root / "data" / "checked" / "report.json")
    found = (FirstDayEntry.read(workspace.report("models", name)) for name in entries["models"])
    first_day = [entry for entry in found if entry]
    unscored = {entry.name for entry in first_day if not entry.is_tested}
    results = gather(
        reports, {**entries, "models": [name for name in entries["models"] if name not in unscored]}
    )
    cards = {}
    for dataset in entries["datasets"]:
        card = restore_messages(read_json(workspace.prepared(dataset) / "card.json"))
        cards[dataset] = card | entries.get("dataset_facts", {}).get(dataset, {})
        cards[dataset]["in_service"] = in_service.load(workspace.prepared(dataset))
        cards[dataset]["first_day"] = [entry for entry in first_day if entry.state.dataset == dataset]
        cards[dataset]["groups"] = _groups(workspace, dataset, cards[dataset]["first_day"])
        models = [model for model in results["models"] if model["dataset"] == dataset]
        _add_details(workspace, dataset, models, cards[dataset])

    # DVC deletes the summary before this stage. It is there only when `munseo promote` rewrites the report.
    summary_path = reports / "summary.json"
    failure = last_failure(read_json(summary_path)) if summary_path.exists() else None
    date = now()
    write_text(reports / "index.html", render_report(cards, results, date))
    summary = with_first_day(summarize(results), first_day)
    write_json(summary_path, [{**entry, "date": date} for entry in summary])
    if failure:
        mark_failed(reports, failure)
    print_results(read_json(summary_path))


def _add_details(workspace: Workspace, dataset: str, models: list[Result], card: dict[str, Any]) -> None:
    """Add to a data set's results what only the workspace knows."""
    counts = card["counts"]
    add_mistakes(every_version(models), workspace.prepared(dataset) / "documents.parquet")
    for model in every_version(models):
        if "validation" in model:
            model["validation"].setdefault("rows", counts["validation"])
    for model in models:
        model["demonstration"] = card.get("demonstration")
        model["history"] = _history(workspace, model["name"])
        if "classes" in model:
            model["counts"] = {kind: counts[kind] for kind in ("labelled", "unlabelled") if kind in counts}
        add_levels(model)
        if model.get("recommended"):
            add_class_list(model, card["classes"], has_levels="levels" in card)


def _groups(workspace: Workspace, dataset: str, first_day: list[FirstDayEntry]) -> list[GroupSummary]:
    """Those that `munseo discover` found in today's documents, or else those of the first day."""
    if workspace.discovery(dataset).exists():
        discovery = Discovery.read(workspace.discovery(dataset))
        if discovery.documents == file_sha256(workspace.prepared(dataset) / "documents.parquet"):
            return discovery.groups
    return next((entry.state.groups for entry in first_day if entry.state.groups), [])


def _history(workspace: Workspace, name: str) -> list[dict[str, Any]]:
    """Each version that has a score, from the record beside the champion's copy. That needs no MLflow."""
    record, history = RegistryRecord.read(workspace.champion(name)), []
    for version in record.history():
        tags = version.tags
        if score := tags.get("held_out_score", tags.get("validation_score")):
            promoted = tags.get("promotion") == "promoted" and "rolled_back" not in tags
            history.append({"version": version.version, "score": float(score), "promoted": promoted})
    return history
