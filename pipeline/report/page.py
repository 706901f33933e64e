"""reports/index.html: one file that needs no network."""

from typing import Any

from pipeline.report import (
    advice,
    class_advice,
    findings,
    first_day,
    lead,
    messages,
    mistakes,
    plots,
    scores,
    standing,
    tables,
)
from pipeline.report.failure import shown_date
from pipeline.report.levels import levels_text
from pipeline.report.phrases import page_language, say
from pipeline.report.results import every_version
from pipeline.report.scores import Result
from pipeline.report.templating import render_page
from pipeline.report.trials import settings_tried


def render_report(
    cards: dict[str, dict[str, Any]], results: dict[str, list[Result]], date: str | None = None
) -> str:
    """Make the page.

    Args:
        cards: Each data set's card.json, by its name.
        results: What `gather` returned.
        date: When the report is written, in ISO 8601.
    """
    # Templates are named in code, not in one another, since that is where fingerprints find them.
    parts = {
        "lead_part": "lead.html.j2",
        "model_part": "model.html.j2",
        "classifiers_part": "classifiers.html.j2",
        "titlers_part": "titlers.html.j2",
        "charts_part": "charts.html.j2",
        "mistakes_part": "mistakes.html.j2",
        "class_list_part": "class_list.html.j2",
        "levels_part": "levels.html.j2",
        "embedding_part": "embedding.html.j2",
        "in_service_part": "in_service.html.j2",
        "first_day_part": "first_day.html.j2",
        "groups_part": "groups.html.j2",
        "card_part": "card.html.j2",
    }
    return render_page(
        "report.html.j2",
        say("Munseo report", "Munseo 보고서"),
        page_language([card["language"] for card in cards.values()]),
        cards=cards,
        date=date and shown_date(date),
        every_version=every_version,
        class_advice=class_advice,
        levels_text=levels_text,
        mistakes=mistakes,
        standing=standing,
        tables=tables,
        settings_tried=settings_tried,
        advice=advice,
        findings=findings,
        first_day=first_day,
        lead=lead,
        plots=plots,
        scores=scores,
        term=messages.term,
        translated=messages.translated,
        **parts,
        **results,
    )
