import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from pipeline.classify.base import Classifier, ClassifierSettings
from pipeline.classify.ensemble import Ensemble, EnsembleSettings, TrainedMember
from pipeline.training.model import FitContext
from tests import toy


class Reader(Classifier):
    """Its log-odds are the number that stands in the text at place `seed`."""

    def learn(self, train, validation, context):
        self.seen = set(train.texts + validation.texts)

    def logits(self, documents):
        ASKED.append(bool(self.seen & set(documents.texts)))
        return np.array([[0, float(text.split()[self.settings.seed])] for text in documents.texts])

    write = read = None


ASKED = []


def witnesses(count, seed):
    """One sharp, one blunt and one blind."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(2, size=count)
    signs = (2 * truth[:, None] - 1) * [1, 0.5, 0] + rng.normal(size=(count, 3))
    return toy.read([" ".join(map(str, row)) for row in signs], [str(label) for label in truth])


def fitted(train, validation, **settings):
    ensemble = Ensemble(EnsembleSettings(**settings))
    ensemble.members = [TrainedMember(str(i), "reader", Reader(ClassifierSettings(seed=i))) for i in range(3)]
    for member in ensemble.members:
        member.model.fit(train, validation, FitContext("en"))
    ASKED.clear()
    ensemble.fit(train, validation, FitContext("en"))
    return ensemble


def test_the_weights_are_a_logistic_regressions_and_beat_every_member():
    validation, test = witnesses(4000, 1), witnesses(4000, 2)
    ensemble = fitted(witnesses(10, 0), validation)
    odds = np.column_stack([np.diff(m.log_probs(validation, ["0", "1"]))[:, 0] for m in ensemble.members[:2]])
    oracle = LogisticRegression(C=1e6, fit_intercept=False).fit(odds, validation.labels)
    assert ensemble.weights[:2] == pytest.approx(oracle.coef_[0], abs=0.06)
    assert ensemble.score(test) > max(member.model.score(test) for member in ensemble.members) + 0.01


def test_out_of_fold_opinions_are_of_unseen_documents():
    ensemble = fitted(witnesses(900, 0), witnesses(30, 1), folds=3)
    # Each copy calibrates on documents that it has seen, and then gives its opinion.
    assert ASKED[:18] == [True, False] * 9
    assert ensemble.score(witnesses(2000, 2)) > 0.85
