"""The flow and its schedule, on a real Prefect server."""

import re
from datetime import UTC, datetime

import httpx
import psutil
import pyarrow.parquet as pq
import pytest
from lxml import html

from flows.launch import next_run
from pipeline.base.errors import MunseoError, TransientError
from pipeline.base.ports import free_port
from pipeline.workspace.layout import Workspace
from pipeline.workspace.locks import flow_turn
from tests import toy
from tests.crawl.site import NewsSite, at_first, status
from tests.project import Project, wait_for
from tests.webhook import listening


def test_two_in_seoul_is_seventeen_utc():
    first = next_run("0 2 * * *", "Asia/Seoul", datetime(2026, 3, 1, 12, tzinfo=UTC))
    assert first == datetime(2026, 3, 1, 17, tzinfo=UTC)


@pytest.mark.parametrize(
    ("cron", "zone", "message"),
    [
        ("0 2 * * *", "Asia/Seul", "Did you mean 'Asia/Seoul'"),
        ("0 25 * * *", "UTC", "not a cron"),
        ("nightly", "UTC", "five fields"),
    ],
)
def test_bad_schedules(cron, zone, message):
    with pytest.raises(MunseoError, match=message):
        next_run(cron, zone, datetime.now(UTC))


def test_a_flow_and_a_manual_run_keep_out_of_each_other(project):
    workspace, lock = Workspace.find(project.root), (project.root / "dvc.lock").read_bytes()
    with project.started("dvc", "repro") as (manual, output):
        wait_for(lambda: "Running stage" in output())
        with pytest.raises(TransientError, match="Another run"), flow_turn(workspace, wait=0):
            pass
        with flow_turn(workspace, wait=120):
            assert manual.wait(1) == 0
            assert "A flow is running" in project.run("dvc", "repro", ok=False).stderr
    assert (project.root / "dvc.lock").read_bytes() == lock


@pytest.fixture
def webhook():
    with listening() as hook:
        yield hook


def test_a_mistake_is_not_retried_a_passing_fault_is_and_other_models_go_on(project, webhook):
    with NewsSite() as site:
        site.publish(5)
        site.routes["/feed.xml"] = at_first(status(503))
        with project.params() as params:
            params["crawls"]["news"] = {"source": site.url("/feed.xml"), "delay": 0, "retries": 0}
            params["models"]["toy-han"]["width"] = 7
            params["models"]["toy-linear"].update(c=1.0)
        toy.write_csv(project.root / "문의.csv", toy.rows(300), encoding="cp949")  # cut off
        done = Project(project.root / "reports").run(
            "munseo", "flow", "--retry-delay", "0", "--jobs", "2", "--webhook", webhook[0], ok=False
        )
    assert done.stderr.count("> munseo stage train toy-han") == 1
    assert done.stderr.count("> munseo stage crawl news") == 2
    assert "Traceback" not in done.stderr
    assert project.json("data/runs/toy-linear/run.json")["params"]["c"] == 1.0
    assert "> munseo stage evaluate toy-linear" in done.stderr
    assert project.sql("SELECT name FROM runs WHERE status = 'FAILED'") == [("toy-han",)]
    assert [list(post["failed"]) for post in webhook[1]] == [["train@toy-han"]]
    assert "16 wide" in webhook[1][0]["text"]
    assert "shrunk" in webhook[1][0]["held"]["toy-linear"][0]
    assert project.sql("SELECT name FROM runs WHERE status = 'RUNNING'") == []

    page = html.fromstring((project.root / "reports/index.html").read_bytes())
    english, korean = (notice.text_content() for notice in page.xpath("//aside/span"))
    assert re.fullmatch(r"(?s)The last run failed.* train@toy-han: .*16 wide.*", english)
    assert "실패" in korean
    failure = project.json("reports/summary.json")[0]["last_run_failed"]
    assert list(failure["stages"]) == ["train@toy-han"]  # and not the crawl, whose second try passed


def test_two_scheduled_runs(project, tmp_path):
    port = free_port()

    def ask(what, **query):
        return httpx.post(f"http://127.0.0.1:{port}/api/{what}/filter", json=query, timeout=30).json()

    def finished():
        return ask(
            "flow_runs",
            flow_runs={"state": {"type": {"any_": ["COMPLETED", "FAILED", "CRASHED"]}}},
            sort="START_TIME_ASC",
        )

    project.run("dvc", "remote", "add", "--default", "store", tmp_path / "remote")
    with NewsSite() as site:
        site.publish(24)
        site.feed_length = 24
        with project.params() as params:
            params["crawls"]["news"] = {"source": site.url("/feed.xml"), "delay": 0}
            params["datasets"]["news"] = {
                "source": "data/crawled/news/articles.parquet",
                "tokenizer": "simple",
            }
            params["models"]["news-linear"] = {
                "model": "linear",
                "dataset": "news",
                "features": "none",
                "promote": False,
            }
            del params["models"]["toy-han"], params["embeddings"]["toy-word2vec"]
        toy.write_csv(project.root / "문의.csv", toy.rows(300), encoding="cp949")  # cut off
        arguments = ["--cron", "* * * * *", "--timezone", "Asia/Seoul", "--port", port, "--push", "--gc"]
        with project.started("munseo", "schedule", *arguments) as (process, output):
            wait_for(lambda: "24 new articles" in output(), pause=0.2)
            site.publish(2)
            runs = wait_for(lambda: len(found := finished()) >= 2 and found, 400, pause=2)
            reports = [
                ask("artifacts", flow_runs={"id": {"any_": [run["id"]]}})[0]["data"] for run in runs[:2]
            ]
            tasks = ask("task_runs", flow_runs={"id": {"any_": [runs[0]["id"]]}})
            family = psutil.Process(process.pid).children(recursive=True)
            process.terminate()
            process.wait(90)
            assert psutil.wait_procs(family, 20)[1] == []
        assert sorted(site.article_hits().values()) == [1] * 26

    # A hold is no failure, so the push goes ahead; and it lasts, though the second run has nothing to promote.
    assert [(run["state_type"], run["state_name"]) for run in runs[:2]] == [("COMPLETED", "Held")] * 2
    assert "munseo promote toy-linear@2" in runs[1]["state"]["message"]
    assert runs[0]["end_time"] <= runs[1]["start_time"]
    assert {"check", "train@news-linear", "train@toy-linear", "gc"} <= {task["name"] for task in tasks}
    second = set(re.split(", ", reports[1].rpartition("Ran: ")[2]))
    assert "train@news-linear" in second
    assert not any("toy" in stage for stage in second)
    assert "/#/experiments/" in reports[1]
    assert pq.read_metadata(project.root / "data/prepared/news/documents.parquet").num_rows == 26
    assert any((tmp_path / "remote").rglob("*.dir"))


def test_a_named_server_that_is_down(project, webhook):
    project = Project(project.root, {"PREFECT_API_URL": f"http://127.0.0.1:{free_port()}/api"})
    assert (
        "No Prefect server answers" in project.run("munseo", "flow", "--webhook", webhook[0], ok=False).stderr
    )
    assert "No Prefect server answers" in webhook[1][0]["text"]
