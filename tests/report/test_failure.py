"""The report has its date, and says so when the last run failed."""

from datetime import datetime, timedelta

from lxml import html

from pipeline.report.failure import mark_failed, now


def notices(project):
    page = html.fromstring((project.root / "reports/index.html").read_bytes())
    return [notice.text_content() for notice in page.xpath("//aside/span")]


def test_the_report_and_the_summary_have_their_date(reproduced):
    written = datetime.fromisoformat(reproduced.json("reports/summary.json")[0]["date"])
    assert timedelta(0) <= datetime.now().astimezone() - written < timedelta(days=1)
    assert f"Written {written:%Y-%m-%d %H:%M}" in (reproduced.root / "reports/index.html").read_text("utf-8")


def test_a_failed_run_is_told_until_one_ends_well(project):
    source = project.root / "문의.csv"
    source.rename(source.with_suffix(".gone"))
    project.run("dvc", "repro", ok=False)
    english, korean = notices(project)
    assert english.startswith("The last run failed")
    assert "문의.csv" in english
    assert "실패" in korean
    assert project.run("munseo", "results").stdout.startswith("The last run failed")

    project.run("dvc", "checkout", "reports/summary.json")  # refuses a file that DVC's cache lacks
    source.with_suffix(".gone").rename(source)
    project.repro()
    assert notices(project) == []
    assert "last_run_failed" not in project.json("reports/summary.json")[0]


def test_a_later_failure_replaces_the_first_and_its_text_stays_text(project):
    for reason in ("first", "</aside><b>\\1"):
        mark_failed(project.root / "reports", {"date": now(), "stages": {"prepare@toy": reason}})
    assert [notice.rpartition("prepare@toy: ")[2] for notice in notices(project)] == ["</aside><b>\\1"] * 2
    assert mark_failed(project.root / "data", {"date": now(), "stages": {}}) == []
