"""Unlabelled rows that no entry reads."""

import pytest

from pipeline.base.errors import MunseoError
from pipeline.stages.inputs import Inputs
from pipeline.workspace.fingerprint import content_hash
from pipeline.workspace.layout import Workspace
from tests import toy
from tests.promotion.exports import export


def test_more_of_them_change_nothing_that_training_depends_on(project):
    def run(unlabelled, **settings):
        table = [*export(300), *((text, "") for text in toy.gibberish(unlabelled))]
        toy.write_csv(project.root / "rows.csv", table, ("text", "label"))
        linear = {"model": "linear", "dataset": "rows", "features": "none", "c": 0.5, "naive_bayes": False}
        with project.params() as params:
            params.update(datasets={"rows": {"source": "rows.csv"}}, embeddings={})
            params["models"] = {"linear": {**linear, **settings}}
        project.run_stages()
        return content_hash(project.root / "data/tokenized/rows")

    def unlabelled_rows():
        return Inputs(Workspace.find(project.root), "rows", "label", tokenized=False).unlabelled()

    run(1100, self_training=True)
    assert len(unlabelled_rows()) == 1100
    first = run(1100)
    assert project.json("reports/models/linear/promotion.json")["diff"]["rows_removed"] == 0
    assert run(1300) == first
    with pytest.raises(MunseoError, match="self_training"):
        unlabelled_rows()
