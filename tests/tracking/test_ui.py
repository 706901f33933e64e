"""Comparing two nights in MLflow's own pages, in a real browser."""

import json
import re

from pipeline.base.ports import free_port
from pipeline.tracking.champion_copy import RegistryRecord, Version
from pipeline.tracking.version_runs import settings_changes
from tests import toy
from tests.project import wait_for
from tests.review.browser import chromium

ROWS = """const rows = {};
for (const cell of document.querySelectorAll('.ag-row .ag-cell'))
    (rows[cell.parentNode.getAttribute('row-index')] ??= {})[cell.getAttribute('col-id')] = cell.textContent;
return Object.values(rows)"""
COMPARED = (
    """return [...document.querySelectorAll('tr')].map(row => [...row.children].map(c => c.textContent))"""
)

METRIC = """const links = [...document.querySelectorAll('a[title="Plot chart"]')];
const name = links.find(link => link.textContent == arguments[0]);
const top = node => node.parentNode.getBoundingClientRect().top;
const cells = [...document.querySelectorAll('div[style] > span')];
return name && cells.filter(cell => top(cell) == top(name)).map(cell => cell.textContent)"""


def test_someone_can_see_why_tonights_run_differs_from_last_nights(project, tmp_path):
    rows = [(f"질문 {i % 7}", *row) for i, row in enumerate(toy.rows(560))]
    toy.write_csv(project.root / "문의.csv", rows, ("머리말", "문의내용", "유형"), encoding="cp949")
    with project.params() as params:
        params["datasets"]["toy"].update(text=["머리말", "문의내용"], clean={"repeats": 2})
    log = project.run("dvc", "repro", "promote@toy-linear").stderr
    scores = project.json("reports/models/toy-linear/details/result.json")
    runs = project.sql(
        "SELECT run_uuid, experiment_id FROM runs WHERE name LIKE 'toy-linear v_' ORDER BY name"
    )

    with (
        project.started("munseo", "ui", "--port", free_port()) as (_, output),
        chromium(tmp_path / "profile") as tab,
    ):
        browser = tab.browser
        browser.set_window_size(3200, 900)  # the table draws only the columns that are in view
        browser.execute_cdp_cmd("Network.enable", {})
        browser.execute_cdp_cmd("Network.setBlockedURLs", {"urls": ["*/assistant/*"]})
        link = wait_for(lambda: re.search(r"toy: (\S+)\n", output()), pause=0.2)[1]
        browser.get(link)

        def tonight():
            rows = browser.execute_script(ROWS)
            return rows and "toy-linear" in rows[0].get("attributes.`Models`", "") and rows[0]

        row = wait_for(tonight, pause=0.5)
        assert row["attributes.`Run Name`"].endswith("toy-linear v2")
        assert float(row["metrics.`accuracy`"]) == scores["metrics"]["accuracy"]
        assert float(row["metrics.`held_out_score`"]) == round(scores["held_out"]["metrics"]["accuracy"], 4)
        assert re.fullmatch(r"toy \(\w{8}\)", row["attributes.`Dataset`"].strip())
        assert row["attributes.`Models`"].endswith("v2")
        assert "data.clean.repeats: 3 → 2; data.text: 문의내용 → 머리말 + 문의내용." in row["tags.`changes`"]

        chosen = json.dumps([run for run, _ in runs])
        browser.get(f'{link.partition("#")[0]}#/compare-runs?runs={chosen}&experiments=["{runs[0][1]}"]')
        wait_for(lambda: any("rows.all" in row for row in browser.execute_script(COMPARED)), pause=0.5)
        compared = {row[0]: row[1:] for row in browser.execute_script(COMPARED) if row}
        c = wait_for(lambda: browser.execute_script(METRIC, "c"), 60, pause=0.5)
    assert compared["data.text"] == ["문의내용", "머리말 + 문의내용"]
    assert int(compared["rows.all"][1]) == project.json("data/prepared/toy/card.json")["counts"]["documents"]
    assert len([key for key in compared if key.startswith("rows.with_label.")]) == len(toy.CUES)
    assert float(c[1]) == float(re.search(r"Chose c: ([\d.]+),", log)[1])


def test_an_unknown_data_set_is_named_before_any_server_starts(reproduced):
    assert "toy" in reproduced.run("munseo", "ui", "tyo", ok=False).stderr


def test_the_run_that_the_report_names_opens_on_any_port(project):
    run, port = project.json("data/runs/toy-linear/run.json")["run"], free_port()
    assert "has no run" in project.run("munseo", "ui", "--run", "0" * 32, "--port", port, ok=False).stderr
    [(experiment,)] = project.sql("SELECT experiment_id FROM runs WHERE run_uuid = ?", run)
    with project.started("munseo", "ui", "--run", run, "--port", port) as (_, output):
        link = wait_for(lambda: re.search(rf"{run}: (\S+)\n", output()), pause=0.2)[1]
    assert link.startswith(f"http://127.0.0.1:{port}/#/experiments/{experiment}/runs/{run}")


def test_changes_leave_out_rows_and_what_only_one_run_has():
    before = {"c": "1", "rows.all": "5", "data_hash": "a", "features_hash": "a", "code_hash": "a"}
    now = {**before, "c": "2", "rows.all": "6", "features_hash": "b", "data.text": "body"}
    assert settings_changes(before, now) == [
        "Settings changed: c: 1 → 2.",
        "Its vectors, graph, teacher or members changed.",
    ]
    assert settings_changes(now, {**now, "data_hash": "b", "features_hash": "c", "code_hash": "b"}) == [
        "The code that trains it changed."
    ]


def test_the_history_outlives_deleted_versions(tmp_path):
    versions = [Version(number, "", {"held_out_score": f"0.{number}"}) for number in range(1, 6)]
    RegistryRecord(4, 1, versions[:4]).followed_by(5, 2, versions[3:]).write(tmp_path)
    record = RegistryRecord.read(tmp_path)
    assert (record.versions, record.history()) == (versions[3:], versions)
    # A clone that lacks the later versions will give their numbers to its own.
    assert record.followed_by(2, 3, versions[1:2]).history() == versions[:2]
