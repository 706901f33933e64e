import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pipeline.stages.tune import Budget, Tuning
from pipeline.workspace.editing import read_yaml
from pipeline.workspace.layout import Workspace


def test_tune_logs_nested_runs_resumes_and_writes_the_winner(project):
    with project.params() as params:
        params["models"]["toy-han"].update(learning_rate=1e-9, epochs=1)
    command = ["munseo", "tune", "toy-han", "--grid", "--vary", "learning_rate=-1,0.05"]
    project.run(*command, "--minutes", "0")
    assert read_yaml(project.root / "params.yaml")["models"]["toy-han"]["learning_rate"] == 1e-9
    done = project.run(*command, "--write")
    assert "Resuming after 1 trials" in done.stderr
    assert done.stdout.splitlines()[1].endswith("learning_rate: 0.05")
    assert read_yaml(project.root / "params.yaml")["models"]["toy-han"]["learning_rate"] == 0.05
    assert "# Graphs for textgcn" in (project.root / "params.yaml").read_text(encoding="utf-8")

    [(parent,)] = project.sql("SELECT run_uuid FROM runs WHERE name = 'toy-han tuning'")
    states = project.sql(
        "SELECT s.value FROM tags s JOIN tags p USING (run_uuid)"
        " WHERE s.key = 'state' AND p.key = 'mlflow.parentRunId' AND p.value = ?",
        parent,
    )
    assert sorted(states) == [("complete",), ("complete",), ("failed",)]


def test_tune_needs_no_test_document(project):
    workspace = Workspace.find(project.root)
    table = pq.read_table(path := workspace.documents("toy"))
    path.unlink()
    pq.write_table(table.filter(pc.not_equal(table["split"], pa.scalar("test"))), path)
    study = Tuning(workspace, "toy-linear", [], False).run(Budget(trials=3), False)
    assert len(study.complete()) == 3
