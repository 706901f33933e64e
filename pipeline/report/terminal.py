"""Results and explanations in the terminal."""

from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from pipeline.report.heat_map import shade
from pipeline.text.explanation import Explanation

_SHOWN = {
    "micro_f1": "micro-F1",
    "accuracy": "accuracy",
    "macro_f1": "macro-F1",
    "rouge1": "ROUGE-1",
    "rouge2": "ROUGE-2",
    "rougeL": "ROUGE-L",
    "similarity": "similarity",
}


def result_rows(summary: list[dict[str, Any]]) -> list[tuple[str, str, str]]:
    """A name, its scores and its standing, for each entry of summary.json and each title baseline."""

    def scores(metrics: dict[str, float]) -> str:
        return (
            ", ".join(f"{shown} {metrics[key]:.3f}" for key, shown in _SHOWN.items() if key in metrics)
            or "not scored"
        )

    rows = []
    for entry in summary:
        promotion = entry.get("promotion", {})
        standing = (
            f"v{promotion['version']} {'champion' if promotion['promoted'] else 'refused'}"
            if promotion.get("version")
            else ""
        )
        rows.append(
            (
                entry["name"] + (f" ({entry['caveat']})" if "caveat" in entry else ""),
                scores(entry["metrics"]),
                standing,
            )
        )
        rows += [(f"  {name}", scores(metrics), "") for name, metrics in entry.get("baselines", {}).items()]
    return rows


def print_results(summary: list[dict[str, Any]]) -> None:
    table = Table("Entry", "Test scores", "Registry", box=box.SIMPLE_HEAD)
    table.columns[0].overflow = "fold"
    for row in result_rows(summary):
        table.add_row(*map(Text, row))
    console = Console(highlight=False)
    console.width = max(console.width, 100) if not console.is_terminal else console.width
    console.print(table)
    console.print("The report:    reports/index.html\nCompare runs:  munseo ui")
    if models := [entry["name"] for entry in summary if "promotion" in entry]:
        console.print(f"Use a model:   munseo predict {models[0]} FILE", markup=False)


def print_explanation(explanation: Explanation) -> None:
    console = Console(highlight=False)
    console.print(
        Text.assemble(
            (explanation.label, "bold"), f"  score {explanation.score:.3f}, by {explanation.method}\n"
        )
    )
    table, strongest = Table.grid(padding=(0, 2)), dict[str, float]()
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
