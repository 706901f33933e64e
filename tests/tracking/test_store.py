import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.tracking.runs import metric_key
from pipeline.tracking.store import run_link, store_identity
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
