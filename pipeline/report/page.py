"""reports/index.html: one file that needs no network."""

import base64
from pathlib import Path
from typing import Any

from pipeline.base.files import read_json
from pipeline.report.charts import learning_chart, precision_chart
from pipeline.report.findings import automation_text, more_labels_text
from pipeline.report.results import Result, headline
from pipeline.report.templating import render_page


def _pictures(folder: Path) -> list[tuple[str, str]]:
    """Each figure's name and data address."""
    return [
        (path.stem.replace("_", " "), "data:image/png;base64," + base64.b64encode(path.read_bytes()).decode())
        for path in sorted(
            folder.glob("*/*.png"), key=lambda path: (path.stem != "curve", path.stem != "confusion", path)
        )
    ]


def _detail(folder: Path, name: str) -> Any:
    """A file that only some kinds of model export."""
    path = folder / "details" / name
    return read_json(path) if path.exists() else {}


def render_report(cards: dict[str, dict[str, Any]], results: dict[str, list[Result]]) -> str:
    """The page, from the data cards by name and what `gather` returned."""
    # Templates are named in code, not in one another, since that is where fingerprints find them.
    parts = {
        "model_part": "model.html.j2",
        "classifiers_part": "classifiers.html.j2",
        "findings_part": "findings.html.j2",
        "chart_part": "chart.html.j2",
        "card_part": "card.html.j2",
        "promotion_part": "promotion.html.j2",
    }
    return render_page(
        "report.html.j2",
        "Munseo report",
        cards=cards,
        pictures=_pictures,
        detail=_detail,
        headline=headline,
        automation_text=automation_text,
        more_labels_text=more_labels_text,
        precision_chart=precision_chart,
        learning_chart=learning_chart,
        **parts,
        **results,
    )
