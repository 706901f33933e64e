"""`import munseo`."""

import copy

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score

import munseo
import pipeline
from tests import toy

FRAME = pd.DataFrame(toy.rows(90), columns=["문의내용", "유형"], index=range(500, 590))
TEXTS, LABELS = FRAME["문의내용"], FRAME["유형"]


def test_it_works_in_scikit_learns_model_selection():
    best = munseo.TextClassifier(settings={"encoder": "none"})
    assert cross_val_score(best, TEXTS, LABELS, cv=2).min() > 0.9
    grid = {"settings": [{"max_features": 1}, {}]}
    search = GridSearchCV(munseo.TextClassifier("linear"), grid, scoring="neg_log_loss", cv=2)
    assert search.fit(list(TEXTS), list(LABELS)).best_params_ == {"settings": {}}
    with pytest.raises(NotFittedError):
        clone(search.best_estimator_).predict(["환불"])


@pytest.mark.parametrize(
    ("model", "settings"), [("linear", {}), ("textgcn", {}), ("bag-of-means", {"learning_rate": 0.05})]
)
def test_labels_keep_their_type_and_rows_their_index(model, settings):
    numbers = LABELS.map(dict(zip(toy.CUES, [10, 9, -1], strict=True)))
    partly = numbers.astype(object).where(np.arange(90) < 75, None)
    fitted = munseo.TextClassifier(model, settings, tokenizer="whitespace").fit(TEXTS, partly)
    assert fitted.classes_.tolist() == [-1, 9, 10]
    said = fitted.predict(TEXTS[::-1])
    assert (said == numbers[::-1]).mean() > 0.9  # which needs equal indexes
    assert (fitted.classes_[fitted.predict_proba(TEXTS[::-1]).argmax(1)] == said).all()
    assert copy.deepcopy(fitted).predict(["환불 취소"]).tolist() == [9]


def test_gaps_in_texts_and_labels():
    texts, has_label = [None, np.nan, *TEXTS[2:]], np.arange(90) < 75
    blank = munseo.TextClassifier("linear").fit(texts, LABELS.where(has_label, ""))
    assert blank.classes_.tolist() == sorted(toy.CUES)
    floats = LABELS.map(dict(zip(toy.CUES, [1, 2, 3], strict=True))).where(has_label)
    fitted = munseo.TextClassifier("linear").fit(texts, floats)
    assert fitted.model_.model.labels == ["1", "2", "3"]
    assert fitted.predict(["환불 취소", None])[0] == 2


def test_multi_label():
    documents = toy.mixed(120)
    wanted = pd.Series(documents.labels).str.get_dummies("\n")
    said = munseo.TextClassifier("linear").fit(documents.texts, wanted).predict(pd.Series(documents.texts))
    assert (said == wanted).all(axis=1).mean() > 0.9
    fitted = munseo.TextClassifier("linear").fit(documents.texts, csr_array(wanted))
    assert (fitted.predict(documents.texts) == said.to_numpy()).all()


def test_a_saved_model_reads_lists_series_and_frames(tmp_path):
    fitted = munseo.TextClassifier("linear").fit(TEXTS, LABELS)
    (tmp_path / "mine.txt").write_text("keep")
    with pytest.raises(munseo.MunseoError, match="holds files"):
        fitted.save(tmp_path)
    fitted.save(tmp_path / "model")
    model = munseo.load(tmp_path / "model", precision=0.8)
    answers = model.predict(pd.Series(["환불 취소", None], ["a", "b"]))
    assert answers.loc["a", "label"] == model.predict("환불 취소")[0]["label"] == "교환·반품(단순변심)"
    assert answers.loc["b", "needs_review"]
    assert (model.predict_proba(FRAME[["문의내용"]]).idxmax(axis=1) == LABELS).all()
    assert model.predict(FRAME)["label"].equals(fitted.predict(FRAME))  # both know the column's name
    assert list(model.predict(FRAME[:0])) == list(answers)
    with pytest.raises(munseo.MunseoError, match="has no column '문의내용' or 'text'"):
        model.predict(FRAME.add_prefix("x"))
    with pytest.raises(munseo.MunseoError, match="not a mapping"):
        model.predict({"text": ["환불"]})
    with pytest.raises(munseo.MunseoError, match="not a model's folder"):
        munseo.load(tmp_path / "modle")
    with pytest.raises(munseo.MunseoError, match=r"table.*munseo\.load"):
        pipeline.load(tmp_path / "model").predict(FRAME)


def test_a_champion_reads_the_columns_that_it_was_trained_on(project):
    script = "import munseo, pandas; frame = pandas.DataFrame({'번호': [1], '문의내용': ['환불 취소']}, [7]);"
    script += "print(ascii(munseo.load('toy-linear@champion').predict(frame)['label'].to_dict()))"
    assert project.python(script).strip() == ascii({7: "교환·반품(단순변심)"})


@pytest.mark.parametrize(
    ("given", "labels", "message"),
    [
        ({"model": "linaer"}, LABELS, "Did you mean 'linear'"),
        ({"model": "linear", "settings": {"cc": 1}}, LABELS, "unknown key 'cc'"),
        ({"model": "linear"}, LABELS[:5], "90 texts and 5 labels"),
        ({"model": "linear", "language": "kr"}, LABELS, "no language 'kr'"),
        ({"model": "linear"}, [[label, "x"] for label in LABELS], "MultiLabelBinarizer"),
        ({"model": "linear"}, [["a"], ["a", "b"]] * 45, "MultiLabelBinarizer"),
        ({"model": "linear"}, [None] * 90, "too few"),
    ],
)
def test_mistakes(given, labels, message):
    with pytest.raises(munseo.MunseoError, match=message):
        munseo.TextClassifier(**given).fit(TEXTS, labels)
