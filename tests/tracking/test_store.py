import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.base.errors import MunseoError
from pipeline.tracking.address import run_link
from pipeline.tracking.champion_copy import Version
from pipeline.tracking.database import Database
from pipeline.tracking.registry import Registry
from pipeline.tracking.retention import versions_to_keep
from pipeline.tracking.runs import metric_key, tracked
from pipeline.tracking.store import opened, store_identity, tracking_uri
from pipeline.workspace.layout import Workspace


@pytest.mark.parametrize(
    "uri", ["https://team:secret@127.0.0.1:9/mlflow/", "postgresql://team:secret@127.0.0.1/mlflow"]
)
def test_links_hold_no_password(uri, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    assert "secret" not in run_link("1", "a")
    assert run_link("1", "a").startswith("http")


def test_the_store_is_another_one_only_once_it_is_deleted(project, tmp_path):
    new, used = Workspace(tmp_path, tmp_path), Workspace.find(project.root)
    assert store_identity(new) == store_identity(new) != (before := store_identity(used))
    assert store_identity(used) == before
    (project.root / "mlflow.db").unlink()
    assert store_identity(used) == store_identity(used) != before


@given(st.sets(st.text(min_size=1, max_size=6), max_size=5))
def test_any_labels_make_distinct_metric_names_that_mlflow_takes(labels):
    from mlflow.utils.validation import _validate_metric_name

    names = {f"class/{metric_key(label)}/f1" for label in labels}
    assert len(names) == len(labels)
    for name in names:
        _validate_metric_name(name)


def test_an_older_schema_is_migrated_with_a_backup_and_a_newer_one_refused(project):
    from alembic import command
    from mlflow.store.db.utils import _get_alembic_config

    workspace, revision = Workspace.find(project.root), "SELECT version_num FROM alembic_version"
    head = project.sql(revision)
    command.downgrade(_get_alembic_config(tracking_uri(workspace)), "-1")
    older = project.sql(revision)
    with opened(workspace) as client:
        assert client.get_model_version_by_alias("toy-linear", "champion").version == 1
    assert project.sql(revision) == head != older
    with closing(sqlite3.connect(next(workspace.state.glob("mlflow.before-upgrade-*.db")))) as backup:
        assert backup.execute(revision).fetchall() == older

    with closing(sqlite3.connect(project.root / "mlflow.db")) as db, db:
        db.execute("UPDATE alembic_version SET version_num = 'future'")
    with pytest.raises(MunseoError, match="newer MLflow"):
        Database(workspace).prepare()
    (project.root / "mlflow.db").write_bytes(b"not a database, but long enough to have a header" * 9)
    with pytest.raises(MunseoError, match=r"damaged.*Move mlflow\.db away"):
        Registry(workspace, "toy-linear").resolve("champion")


def test_the_champion_is_found_without_mlflow_also_after_a_move(project):
    code = """
import sys
from pipeline.tracking.registry import Registry
from pipeline.workspace.layout import Workspace
registry = Registry(Workspace.find(), "toy-linear")
print(registry.fetch(registry.resolve("champion")).is_relative_to(Workspace.find().root), "mlflow" in sys.modules)
"""
    assert project.python(code).split() == ["True", "False"]


def test_a_run_has_mlflows_own_id_and_a_link_to_the_classic_layout(project):
    workspace = Workspace.find(project.root)
    with tracked(workspace, "later", "another") as run:
        run.epoch({"loss": 0.5})
        run.text("note.txt", "메모")
    with opened(workspace) as client:
        stored = client.get_run(run.id)
        assert [file.path for file in client.list_artifacts(run.id)] == ["note.txt"]
    assert run.link.endswith(f"/{stored.info.experiment_id}/runs/{run.id}?workflowType=machine_learning")
    assert (stored.info.status, stored.data.metrics) == ("FINISHED", {"loss": 0.5})


def test_a_change_made_with_mlflow_itself_outdates_the_cached_registry(project):
    workspace = Workspace.find(project.root)
    registry = Registry(workspace, "toy-linear")
    assert registry.aliases() == {"champion": 1}
    with opened(workspace) as client:
        client.set_registered_model_alias("toy-linear", "mine", "1")
    assert registry.aliases() == {"champion": 1, "mine": 1}


def test_gc_keeps_the_last_versions_aliases_and_what_rollback_needs():
    replaced = {3: 1, 4: 3, 6: 4}
    versions = [Version(n, "", {"replaced": str(replaced[n])} if n in replaced else {}) for n in range(1, 11)]
    assert versions_to_keep(versions, {"champion": 6, "mine": 2}, 2) == {2, 3, 4, 6, 9, 10}
