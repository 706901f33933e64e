"""Each word's own vote, which the inductive TextGCN adds to the votes that come through the graph.

The graph lets a word borrow from its neighbours. That helps where classes are topics with many words each, and
blurs the few words that mark a rare class. So a linear SVM learns from the same TF-IDF rows without the graph,
and the validation documents weigh the two:

    logits = a (α H W1 + β V) + β b
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from pipeline.classify.base import Classifier
from pipeline.classify.ensemble import fit_weights
from pipeline.classify.linear.candidates import ngram_candidates
from pipeline.classify.linear.search import Search
from pipeline.classify.linear.settings import LinearSettings
from pipeline.classify.linear.solver import in_steps
from pipeline.runtime.linear import as_logits
from pipeline.text.documents import Documents


@dataclass(frozen=True, eq=False)
class Votes:
    """A linear map from a document's TF-IDF row to its logits."""

    of_words: np.ndarray
    """[words, labels] float32."""
    bias: np.ndarray
    """[labels] float32."""


def with_direct_votes(
    graph_votes: np.ndarray,
    rows: sparse.csr_array,
    train: Documents,
    validation: Documents,
    model: Classifier,
) -> Votes:
    """Train the direct votes, and blend them with the graph's.

    Args:
        graph_votes: H W1, [words, labels].
        rows: The TF-IDF rows of the training documents, and then of the validation ones.
        train: The training documents.
        validation: The documents on which the blend's weights are fitted.
        model: Gives the labels, the loss and the class weights.
    """
    search = Search.of(model, in_steps(rows), train, validation)
    chosen = search.rank(ngram_candidates(LinearSettings(), taught=False))[0].candidate
    blocks = search.problem.weights([search.fit(chosen, search.in_train)])
    weights, bias = map(np.hstack, zip(*blocks, strict=True))
    direct_votes = as_logits(weights, len(model.labels))
    bias = as_logits(bias[None], len(model.labels))[0]

    held_out = rows[len(train) :]
    logits = np.stack([held_out @ graph_votes, held_out @ direct_votes + bias])  # [2, documents, labels]
    targets = model.targets(validation)
    calibrated = [model.criterion.calibrate(each, targets, model.settings.monitor) for each in logits]
    temperatures = np.array([decisions.temperature for decisions in calibrated])
    weights = fit_weights(logits / temperatures[:, None, None], targets, model.criterion)
    graph_weight, direct_weight = weights / temperatures
    blended = graph_weight * graph_votes + direct_weight * direct_votes
    return Votes(blended.astype(np.float32), (direct_weight * bias).astype(np.float32))
