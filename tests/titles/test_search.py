from itertools import product

import numpy as np
import pytest
import torch

from pipeline.base.device import predicting
from pipeline.titles.pointer.examples import TitleExamples, padded
from pipeline.titles.pointer.lexicon import END, RESERVED
from pipeline.titles.pointer.network import DecodedPrefix
from pipeline.titles.pointer.search import SearchRules, beam_search, roll_out
from pipeline.titles.pointer.source import read_sources
from tests.titles.news import documents, fit, trained


@pytest.fixture(scope="module")
def unsure():
    return fit(count=16, epochs=1, learning_rate=0.003, layers=2, label_smoothing=0.1)


@pytest.fixture
def model(unsure):
    with predicting(unsure.network):
        yield unsure


def encode(model, texts):
    sources = read_sources(documents(texts), model.settings)
    examples = TitleExamples(sources, model.network.table, model.lexicon)
    return model.network.encode(examples.batch(np.arange(len(texts)), model.network.device))


def forced(model, text, titles):
    memory = encode(model, [text] * len(titles))
    targets = padded([np.array([*title, END]) for title in titles], model.network.device)
    scores = model.network.decode(memory, DecodedPrefix.forced(targets, memory)).scores
    return model.network.log_likelihood(scores, targets, memory).sum(1)


def rules(model, memory, beam, shortest, longest):
    banned = torch.zeros(len(memory.ids), len(model.lexicon) + memory.ids.shape[1], dtype=torch.bool)
    return SearchRules(beam, shortest, longest, banned, None)


def test_a_wide_beam_gives_every_title_the_probability_of_teacher_forcing(model):
    text = "Acme buys Acme farms"
    memory = encode(model, [text, "A much longer text, which pads the first one a good deal."])
    ids = sorted({*range(RESERVED, len(model.lexicon)), *memory.ids[0, :4].tolist()})
    titles = list(product(ids, repeat=3))
    found = beam_search(model.network, memory, rules(model, memory, len(titles), 3, 3))[0]
    expected = dict(zip(titles, forced(model, text, titles).tolist(), strict=True))
    assert {tuple(title.ids): title.log_probability for title in found} == pytest.approx(expected, abs=1e-4)


def test_a_beam_of_one_is_the_greedy_title():
    model = trained()
    with predicting(model.network):
        memory = encode(model, ["The firm McAbc said it had bought 12 mills this year."])
        ((found,),) = beam_search(model.network, memory, rules(model, memory, 1, 1, 9))
        greedy = roll_out(model.network, memory, 9)[1][0].tolist()
    assert found.ids == greedy[: greedy.index(END)]


def test_samples_follow_the_policy(model):
    torch.manual_seed(0)
    memory = encode(model, ["Acme buys Acme farms"] * 2000)
    network = model.network
    probabilities = network.probabilities(
        network.decode(memory, DecodedPrefix.blank(memory, 1)).scores, memory
    )[0, 0]
    drawn = torch.bincount(roll_out(network, memory, 0)[0][:, 0], minlength=len(probabilities)) / 2000
    assert probabilities.sum() == pytest.approx(1)
    assert drawn.tolist() == pytest.approx(probabilities.tolist(), abs=0.035)
