"""Results and explanations in the terminal."""

from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from pipeline.report.findings import more_labels_text
from pipeline.report.heat_map import shade
from pipeline.report.lead import how_automatic
from pipeline.report.scores import FEWEST_ROWS, held_out_rows, held_out_score, rouge_unit
from pipeline.text.explanation import Explanation

_LISTED = 3
_SHOWN = {
    "micro_f1": "micro-F1",
    "accuracy": "accuracy",
    "macro_f1": "macro-F1",
    "rouge1": "ROUGE-1",
    "rouge2": "ROUGE-2",
    "rougeL": "ROUGE-L",
    "similarity": "similarity",
}


def _scores(metrics: dict[str, float]) -> str:
    shown = [f"{name} {metrics[key]:.3f}" for key, name in _SHOWN.items() if key in metrics]
    return ", ".join(shown) or "not scored"


def result_rows(summary: list[dict[str, Any]]) -> list[tuple[str, str, str]]:
    """A name, its test scores and its standing, for each entry of summary.json and each title baseline."""
    rows = []
    for entry in summary:
        name = f"{entry['name']} ({entry['caveat']})" if "caveat" in entry else entry["name"]
        promotion, standing = entry.get("promotion", {}), ""
        if promotion.get("version"):
            standing = f"v{promotion['version']} {'champion' if promotion['promoted'] else 'refused'}"
        rows.append((name, _scores(entry["metrics"]), standing))
        rows += [(f"  {name}", _scores(metrics), "") for name, metrics in entry.get("baselines", {}).items()]
    return rows


def _held_out_cell(entry: dict[str, Any]) -> str:
    rows = held_out_rows(entry)
    return f"{held_out_score(entry):.3f} of {rows:,}" if rows else ""


def _findings(entry: dict[str, Any]) -> list[str]:
    """What to know of a recommended model, a line each."""
    if "baselines" in entry:
        return [f"ROUGE is counted over {rouge_unit(entry)}.", str(how_automatic(entry))]
    held_out, lines = entry["held_out"], []
    if counts := entry.get("counts"):
        lines.append(
            f"Rows: {counts['labelled']:,} labelled, with test, and {counts['unlabelled']:,} unlabelled."
        )
    lines.append(f"On {held_out['rows']:,} {held_out['method']} rows: {_scores(held_out['metrics'])}.")
    if held_out["rows"] < FEWEST_ROWS:
        return [*lines, "Label more rows: these are too few for the scores to mean much."]
    weakest = sorted(held_out["classes"].items(), key=lambda item: item[1]["f1"])[:_LISTED]
    lines.append("Lowest F1: " + ", ".join(f"{label} {scores['f1']:.2f}" for label, scores in weakest) + ".")
    if pairs := held_out["confused"][:_LISTED]:
        listed = ", ".join(f"{pair['label']} as {pair['predicted']} ({pair['rows']:,})" for pair in pairs)
        lines.append(f"Most confused: {listed}.")
    if len(held_out["learning_curve"]) > 1:
        lines.append(str(more_labels_text(held_out["learning_curve"])))
    return [*lines, str(how_automatic(entry))]


def print_results(summary: list[dict[str, Any]]) -> None:
    """Print the table of summary.json, the findings on each recommended model, and what to do next."""
    table = Table("Entry", "Held out", "Test scores", "Registry", box=box.SIMPLE_HEAD)
    table.columns[0].overflow = "fold"
    for entry in summary:
        for row, (name, scores, standing) in enumerate(result_rows([entry])):
            held_out = _held_out_cell(entry) if row == 0 else ""  # the others are baselines
            table.add_row(*map(Text, (name, held_out, scores, standing)))
    console = Console(highlight=False, markup=False, emoji=False)
    if not console.is_terminal:
        console.width = max(console.width, 120)
    console.print(table)
    recommended = [entry for entry in summary if "recommended" in entry]
    for entry in recommended:
        console.print(f"Recommended: {entry['name']}. {entry['recommended']}", style="bold")
        console.print("".join(f"  {line}\n" for line in _findings(entry)), soft_wrap=True)
    console.print("The report:    reports/index.html\nCompare runs:  munseo ui")
    if models := recommended or [entry for entry in summary if "promotion" in entry]:
        console.print(f"Use a model:   munseo predict {models[0]['name']} FILE")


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
            fade = round(255 - 170 * abs(strength))
            colour = (
                f"rgb({fade},{(fade + 255) // 2},255)"
                if strength > 0
                else f"rgb(255,{(fade + 255) // 2},{fade})"
            )
            shown = piece.replace("\n", " ") if sentence else piece.lstrip()
            sentence.append(shown, f"black on {colour}" if abs(strength) > 0.1 else "")
            strongest[piece] = max(strength, strongest.get(piece, 0))
        table.add_row(Text(f"{weight:.2f}", "bold red" if line.strength > 0.5 else "red"), sentence)
    console.print(table)
    best = sorted((word for word in strongest if strongest[word] > 0), key=lambda word: -strongest[word])[:8]
    console.print(
        Text("\nStrongest words: " + (", ".join(f"{word} {strongest[word]:.2f}" for word in best) or "none"))
    )
