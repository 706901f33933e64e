import pytest

from pipeline.promotion import decide
from pipeline.runtime.model import TrainedModel
from tests import toy


def champion(project):
    return project.sql("SELECT version FROM registered_model_aliases WHERE name = 'toy-linear'")[0][0]


def retrain(project, **settings):
    with project.params() as params:
        params["models"]["toy-linear"].update(settings)
    project.repro("promote@toy-linear")
    return project.json("reports/models/toy-linear/promotion.json")


def test_a_worse_model_is_refused_an_equal_one_promoted_and_rolled_back(project):
    decision = retrain(project, max_features=1, letter_ngrams=0)
    assert (decision["promoted"], decision["version"], champion(project)) == (False, 2, 1)
    assert retrain(project, max_features=1000, letter_ngrams=3)["promoted"]
    assert champion(project) == 3
    listing = project.run("munseo", "versions", "toy-linear").stdout.splitlines()
    assert [line.split("\t")[1] for line in listing] == ["promoted", "refused", "champion"]
    assert "to the champion's" in listing[1]

    project.run("munseo", "rollback", "toy-linear")
    assert champion(project) == 1
    assert project.repro("promote@toy-linear") == {"check", "promote@toy-linear"}
    assert project.json("reports/models/toy-linear/promotion.json")["champion"] == 1
    assert champion(project) == 1
    assert "first champion" in project.run("munseo", "rollback", "toy-linear", ok=False).stderr


@pytest.fixture(scope="module")
def model(reproduced):
    return TrainedModel.load(reproduced.root / "models/toy-linear")


def test_documents_that_a_version_trained_on_are_no_evidence(model):
    documents = toy.documents(500)
    seen = documents.take(model.trained_on(documents.texts).nonzero()[0])
    assert len(seen) > 300
    decision = decide(model, model, seen, seen, 30)
    assert not decision.promoted
    assert "Only 0 validation documents" in decision.reason
    assert decide(model, model, seen, toy.documents(90, 7), 30).promoted


def test_drift_is_told_and_more_of_the_same_is_not(model):
    validation = toy.documents(90, 7)
    assert decide(model, model, toy.documents(300, 8), validation, 30).drift == []
    strange = toy.read([f"전혀 다른 낱말 {i}" for i in range(60)], ["배송,지연"] * 60)
    warnings = " ".join(decide(model, model, strange, validation, 30).drift)
    assert "0% of their tokens are common" in warnings
    assert "'배송,지연' is 100%" in warnings
