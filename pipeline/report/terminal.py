"""Results and explanations in the terminal."""

from typing import Any, NamedTuple

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from pipeline.report.advice import model_argument, precision_option
from pipeline.report.class_advice import merge_advice, parents_advice
from pipeline.report.failure import failure_text, last_failure, shown_date
from pipeline.report.findings import more_labels_text
from pipeline.report.first_day import is_waiting, print_first_day
from pipeline.report.heat_map import shade
from pipeline.report.lead import DEMONSTRATION, how_automatic
from pipeline.report.leakage import leakage_warning
from pipeline.report.levels import levels_text
from pipeline.report.mistakes import weakest_classes
from pipeline.report.scores import (
    MIN_ROWS,
    held_out_rows,
    held_out_score,
    rouge_unit,
    shown_score,
    writes_titles,
)
from pipeline.report.standing import latest_outcome, missing_champion_note
from pipeline.text.explanation import Explanation

_MAX_LISTED = 3
_METRIC_PATTERNS = {
    "micro_f1": "micro-F1 {:.1%}",
    "accuracy": "accuracy {:.1%}",
    "macro_f1": "macro-F1 {:.1%}",
    "rouge1": "ROUGE-1 {:.3f}",
    "rouge2": "ROUGE-2 {:.3f}",
    "rougeL": "ROUGE-L {:.3f}",
    "similarity": "similarity {:.3f}",
}


class ResultRow(NamedTuple):
    name: str
    held_out: str
    test_scores: str
    standing: str


def result_rows(entry: dict[str, Any]) -> list[ResultRow]:
    """The rows for an entry of summary.json: its champion, any later version, and a title model's baselines."""
    name = f"{entry['name']} ({entry['caveat']})" if "caveat" in entry else entry["name"]
    rows = [_version_row(name, entry)]
    if "latest" in entry:
        rows.append(_version_row("  latest version", entry["latest"]))
    for baseline, metrics in entry.get("baselines", {}).items():
        rows.append(ResultRow(f"  {baseline}", "", _scores(metrics), ""))
    return rows


def _version_row(name: str, version: dict[str, Any]) -> ResultRow:
    held_out = standing = ""
    if rows := held_out_rows(version):
        held_out = f"{shown_score(version, held_out_score(version))} of {rows:,}"
    if "version" in version:
        standing = f"v{version['version']} {version['outcome']}"
    elif (promotion := version.get("promotion", {})).get("version"):  # an earlier release's summary
        standing = f"v{promotion['version']} {latest_outcome(promotion)}"
    return ResultRow(name, held_out, _scores(version["metrics"]), standing)


def _scores(metrics: dict[str, float]) -> str:
    shown = [pattern.format(metrics[key]) for key, pattern in _METRIC_PATTERNS.items() if key in metrics]
    return ", ".join(shown) or "not scored"


def _findings(entry: dict[str, Any]) -> list[str]:
    """What to know of a recommended model, a line each."""
    notes = [
        missing_champion_note(entry),
        DEMONSTRATION if entry.get("demonstration") else leakage_warning(entry),
    ]
    lines = [str(note) for note in notes if note]
    if writes_titles(entry):
        return [*lines, f"ROUGE is counted over {rouge_unit(entry)}.", str(how_automatic(entry))]
    held_out = entry["held_out"]
    if counts := entry.get("counts"):
        lines.append(
            f"Rows: {counts['labelled']:,} labelled, with test, and {counts['unlabelled']:,} unlabelled."
        )
    lines.append(f"On {held_out['rows']:,} {held_out['method']} rows: {_scores(held_out['metrics'])}.")
    if held_out["rows"] < MIN_ROWS:
        return [*lines, "Label more rows: these are too few for the scores to mean much."]
    classes = held_out["classes"]
    weakest_first = weakest_classes(classes)
    weakest = [f"{label} {classes[label]['f1']:.0%}" for label in weakest_first[:_MAX_LISTED]]
    if classes[weakest_first[0]]["f1"] < 1:
        lines.append(f"Lowest F1: {', '.join(weakest)}.")
    if pairs := held_out["confused"][:_MAX_LISTED]:
        listed = ", ".join(f"{pair['label']} as {pair['predicted']} ({pair['rows']:,})" for pair in pairs)
        lines.append(f"Most confused: {listed}.")
    if "levels" in entry:
        lines.append(str(levels_text(entry)))
    merging, grouping = merge_advice(entry), parents_advice(entry)
    lines += [f"{advice} The report has the proposals." for advice in (merging, grouping) if advice]
    if not merging and len(held_out["learning_curve"]) > 1:
        lines.append(str(more_labels_text(held_out["learning_curve"])))
    return [*lines, str(how_automatic(entry))]


def print_results(summary: list[dict[str, Any]]) -> None:
    """Print the table of summary.json, the findings on each recommended model, and what to do next."""
    table = Table("Entry", "Held out", "Test scores", "Registry", box=box.SIMPLE_HEAD)
    table.columns[0].overflow = "fold"
    for entry in summary:
        for row in result_rows(entry) if entry["metrics"] or "first_day" not in entry else []:
            table.add_row(*map(Text, row))
    console = Console(highlight=False, markup=False, emoji=False)
    if not console.is_terminal:
        console.width = max(console.width, 120)
    if failure := last_failure(summary):
        console.print(str(failure_text(failure)), style="bold red", soft_wrap=True)
    if table.row_count:
        console.print(table)
    print_first_day(summary, console)
    recommended = [entry for entry in summary if "recommended" in entry]
    for entry in recommended:
        version = f", version {entry['version']}" if "latest" in entry else ""
        console.print(f"Recommended: {entry['name']}{version}. {entry['recommended']}", style="bold")
        console.print("".join(f"  {line}\n" for line in _findings(entry)), soft_wrap=True)
    date = f" ({shown_date(summary[0]['date'])})" if summary and "date" in summary[0] else ""
    console.print(f"The report:    reports/index.html{date}\nCompare runs:  munseo ui")
    trained = [entry for entry in summary if "promotion" in entry and not is_waiting(entry)]
    if models := recommended or trained:
        command = f"munseo predict {model_argument(models[0])} FILE{precision_option(models[0])}"
        console.print(f"Use a model:   {command}", soft_wrap=True)


def print_explanation(explanation: Explanation) -> None:
    """Print the text with its words shaded by their weights, and then the strongest words."""
    console = Console(highlight=False)
    console.print(
        Text.assemble(
            (explanation.label, "bold"), f"  score {explanation.score:.3f}, by {explanation.method}\n"
        )
    )
    table = Table.grid(padding=(0, 2))
    strongest: dict[str, float] = {}
    for weight, line in zip(explanation.sentence_weights, shade(explanation), strict=True):
        sentence = Text()
        for piece, strength in line.pieces:
            shown = piece.replace("\n", " ") if sentence else piece.lstrip()
            sentence.append(shown, _highlight(strength))
            strongest[piece] = max(strength, strongest.get(piece, 0))
        table.add_row(Text(f"{weight:.2f}", "bold red" if line.strength > 0.5 else "red"), sentence)
    console.print(table)
    best = sorted((word for word in strongest if strongest[word] > 0), key=lambda word: -strongest[word])[:8]
    console.print(
        Text("\nStrongest words: " + (", ".join(f"{word} {strongest[word]:.2f}" for word in best) or "none"))
    )


def _highlight(strength: float) -> str:
    """The style of a word: blue if it supports the label, orange if it speaks against it, and none if it is weak."""
    if abs(strength) <= 0.1:
        return ""
    fade = round(255 - 170 * abs(strength))
    green = (fade + 255) // 2
    red, blue = (fade, 255) if strength > 0 else (255, fade)
    return f"black on rgb({red},{green},{blue})"
