"""Jinja templates, in which users' text is always escaped."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from pipeline.report.phrases import Phrase, excerpt, say

_templates = Environment(
    loader=FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters.update(
    score="{:.3f}".format, percent="{:.1%}".format, excerpt=excerpt, count_of="{:,.0f}".format
)
_templates.filters["megabytes"] = lambda size: f"{size:,.1f} MB" if size >= 0.1 else "< 0.1 MB"
_templates.globals.update(say=say)


def render(template: str, **values: Any) -> str:
    """Fill in a template of the folder `templates`."""
    return _templates.get_template(template).render(**values)


def render_page(template: str, title: Phrase, language: str, **values: Any) -> str:
    """A whole page, which loads nothing and runs no script. It opens in `language`, and has links to either."""
    return render("page.html.j2", body=template, title=title, language=language, **values)
