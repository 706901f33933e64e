from collections import Counter

import pytest
import torch

from pipeline.titles.pointer.reinforce import REWARDS, again_score, gamma, policy_loss
from pipeline.training.model import FitContext
from tests.titles.news import fit

ARMS = torch.tensor([0.1, 0.9, 0.4])


def bandit_loss(logits, scale, rescale, draws):
    arms = torch.multinomial(logits.softmax(0), draws, replacement=True)
    return policy_loss(
        logits.log_softmax(0)[arms], scale * ARMS[arms], scale * ARMS[logits.argmax()], rescale
    )


def test_the_estimate_is_the_gradient_of_the_expected_reward():
    torch.manual_seed(0)
    logits = torch.tensor([0.5, -0.5, 0.0], requires_grad=True)
    (exact,) = torch.autograd.grad(-(logits.softmax(0) @ ARMS), logits)
    (estimate,) = torch.autograd.grad(bandit_loss(logits, 1, False, 200_000), logits)
    assert estimate.tolist() == pytest.approx(exact.tolist(), abs=0.003)


@pytest.mark.parametrize(("scale", "rescale", "best"), [(1, False, 1), (1e-3, True, 1), (1e-3, False, 0)])
def test_finds_the_best_arm_but_a_tiny_reward_needs_rescaling(scale, rescale, best):
    torch.manual_seed(0)
    logits = torch.tensor([1.0, -1.0, 0.0], requires_grad=True)
    for _ in range(200):
        logits.data -= torch.autograd.grad(bandit_loss(logits, scale, rescale, 64), logits)[0]
    assert logits.argmax() == best


def test_the_policy_gradient_alone_teaches_the_network_to_title():
    rows = []
    options = {"gamma_start": 1.0, "gamma_end": 1.0, "reinforce_learning_rate": 0.003, "reinforce_epochs": 8}
    fit(FitContext("en", report=rows.append), count=64, epochs=1, learning_rate=1e-6, **options)
    assert rows[-1]["sample_reward"] > rows[1]["sample_reward"] + 0.1


def test_again_score_pays_for_body_words_and_nothing_for_a_title_that_repeats_one():
    body = Counter(["독일", "독일", "한지", "박람회"])
    assert again_score(["독일", "한지"], body) == pytest.approx(0.1 * 2 / 4 + 0.1 * 1 / 4)
    assert again_score(["독일", "야구"], body) == pytest.approx(0.1 * 2 / 4)
    assert again_score(["독일", "독일", "한지"], body) == 0
    assert REWARDS["rouge-again"](["독일", "한지"], ["독일", "한지"], body) == pytest.approx(0.075)


def test_a_title_never_gains_reward_by_rambling_on_with_a_repeat():
    body, true = Counter(["독일", "한지", "박람회", *["이", "를"] * 5]), ["독일", "한지"]
    reward = REWARDS["rouge-again"]
    assert reward(["독일", "한지", "이", "를", "독일"], true, body) < reward(true, true, body)


def test_gamma_is_the_papers_schedule():
    for step in (20_000, 31_000, 40_000):
        assert gamma(step - 20_000, 20_001, 0.5, 1.0) == pytest.approx(0.000025 * step)
