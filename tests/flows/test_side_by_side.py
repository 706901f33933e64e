import threading

from flows.dvc import stage_graph
from flows.side_by_side import run_graph
from pipeline.workspace.layout import Workspace


def test_independent_stages_overlap_and_a_failure_blocks_only_what_needs_it(monkeypatch):
    monkeypatch.setattr("flows.side_by_side.cores", lambda: 8)
    graph = {"check": [], "train@a": ["check"], "train@b": ["check"], "evaluate@a": ["train@a"]}
    graph |= {"evaluate@b": ["train@b"], "report": ["evaluate@a", "evaluate@b"]}
    both, threads = threading.Barrier(2, timeout=30), {}

    def run(stage, allowed):
        threads[stage] = allowed
        if stage.startswith("train"):
            both.wait()
        return stage != "train@b"

    assert run_graph(graph, run, jobs=2) == ["evaluate@b", "report"]
    assert threads == {"check": None, "train@a": 4, "train@b": 4, "evaluate@a": threads["evaluate@a"]}


def test_an_ensemble_waits_for_all_its_members_and_nothing_else(project):
    members = [f"m{number}" for number in range(6)]
    with project.params() as params:
        params["models"].update({name: dict(params["models"]["toy-linear"]) for name in members})
        params["ensembles"] = {"all": {"members": members}}
    project.run("git", "rm", "--cached", "문의.csv")
    project.run("dvc", "add", "문의.csv")  # a stage without a name
    graph = stage_graph(Workspace.find(project.root))
    assert graph["gather@all"] == ["check", *(f"train@{name}" for name in members)]
