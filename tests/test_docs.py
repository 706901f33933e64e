import re
from pathlib import Path

from docs.make_settings import PAGE, render

ROOT = Path(__file__).parents[1]


def test_the_settings_page_is_current_and_explains_every_key():
    assert PAGE.read_text(encoding="utf-8") == render(), "run: python docs/make_settings.py"
    assert re.findall(r"^\| `(.+?)` \|.*\|  \|$", render(), re.MULTILINE) == []


def test_the_settings_page_explains_a_shared_key_once():
    for key in ("seed", "optimizer", "promote"):
        assert render().partition("\n## models\n")[2].count(f"\n| `{key}` |") == 1


def test_links_between_pages_lead_somewhere():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
    links = [
        (page, link)
        for page in pages
        for link in re.findall(r"\]\(([\w./-]+)(?:#[^)]*)?\)", page.read_text(encoding="utf-8"))
    ]
    assert links
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
