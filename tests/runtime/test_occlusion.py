"""Explaining by leaving words out, within a budget."""

import numpy as np
import pytest

from pipeline.runtime.occlusion import occlusion
from tests import toy


def explained(words, work):
    """By a model whose log-odds are 2 for each `good`. Also returns the bytes that it read, with padding."""
    read = []

    def predict(documents):
        read.append(len(documents) * max(map(len, documents.texts)))
        assert [text.split() for text in documents.texts] == [
            *map(documents.tokens.flat, range(len(documents)))
        ]
        good = 1 / (1 + np.exp([-2.0 * text.split().count("good") for text in documents.texts]))
        return np.column_stack([good, 1 - good])

    explanation = occlusion(toy.read([" ".join(words)]), ["yes", "no"], predict, work=work)
    return [weight for sentence in explanation.word_weights for weight in sentence], sum(read)


@pytest.mark.parametrize("work", [10**7, 20_000])
def test_a_word_weighs_what_it_adds_whether_read_in_the_whole_or_in_its_passage(work):
    words = ["good" if i in (3, 5, 40) else f"w{i}" for i in range(150)]
    assert explained(words, work)[0] == pytest.approx([2.0 * (word == "good") for word in words], abs=1e-6)


def test_a_long_document_costs_no_more_than_the_budget():
    words = ["good", *(f"w{i}" for i in range(5000)), "good"]
    weights, read = explained(words, 20_000)
    assert read < 24_000 + len(" ".join(words))
    assert (len(weights), weights[0], weights[-1]) == (len(words), pytest.approx(2), 0)
