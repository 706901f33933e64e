"""Soft targets for unlabelled rows, from a few answers, from the classes' names, or from both."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from pipeline.base.arrays import unit
from pipeline.discover.neighbours import NeighbourGraph

_ANSWER_REACH, _ANSWER_STEPS = 0.9, 20
_MATCH_REACH, _MATCH_STEPS = 0.85, 8
_TEMPERATURE = 0.06  # of cosines
_FAINT_ANSWERS = 0.1  # as a share of what one answer for each class would bring to the average row
_BALANCING_STEPS = 10
_MAX_EVEN_VARIATION = 0.5  # the standard deviation of the classes' sizes, over their mean


@dataclass(frozen=True)
class _SelfTraining:
    rounds: int
    balancing: float
    """As the `strength` of `balanced`."""
    name_weight: float
    """Of a class's name in its prototype, against 1 for its rows."""


# Among classes of very different sizes, balancing and long self-training let rare classes take rows from common ones.
_FOR_EVEN_CLASSES = _SelfTraining(rounds=6, balancing=0.6, name_weight=0.5)
_FOR_UNEVEN_CLASSES = _SelfTraining(rounds=2, balancing=0, name_weight=1)
_FOR_ANSWERED_CLASSES = _SelfTraining(rounds=1, balancing=0, name_weight=0.5)


def soft_targets(
    directions: np.ndarray,
    graph: NeighbourGraph,
    answers: np.ndarray,
    names: np.ndarray,
    multilabel: bool = False,
) -> np.ndarray:
    """Estimate every row's classes.

    Two opinions are mixed. One is the answers, spread along the graph. The other matches each row to the classes'
    prototypes, which start as the names and then move to the middle of the rows that they attract.

    Args:
        directions: [rows, width] unit vectors.
        graph: The rows' neighbours.
        answers: [rows, classes], 1 where a person gave the row that class. Most rows are all zeros.
        names: [classes, width] unit vectors of the classes' names and descriptions, or zeros for none.
        multilabel: Whether a row may have several classes.

    Returns:
        Probabilities, [rows, classes]. A row with an answer keeps it.
    """
    is_answered = answers.any(axis=1, keepdims=True)
    spread = graph.diffuse(np.hstack([answers, is_answered]), _ANSWER_REACH, _ANSWER_STEPS)
    strength = spread[:, -1:]
    by_answers = spread[:, :-1] / np.maximum(strength, 1e-30)
    # Far from every answer, a row may well be of a class that has only a name so far.
    has_unanswered_class = (names.any(axis=1) & ~answers.any(axis=0)).any()
    faint = _FAINT_ANSWERS * answers.shape[1] / len(answers) if has_unanswered_class else 1e-30
    trust = np.minimum(strength / faint, 1) * (1 if multilabel else 0.5)

    def refined(targets: np.ndarray, recipe: _SelfTraining) -> np.ndarray:
        prototypes = unit(unit((targets**2).T @ directions) + recipe.name_weight * names)
        matched = graph.diffuse(_match(directions, prototypes, recipe.balancing), _MATCH_REACH, _MATCH_STEPS)
        matched /= matched.sum(axis=1, keepdims=True)
        return np.where(is_answered, answers, trust * by_answers + (1 - trust) * matched).astype(np.float32)

    targets = trust * by_answers
    recipe = _FOR_ANSWERED_CLASSES
    if has_unanswered_class:
        sizes = refined(targets, _FOR_UNEVEN_CLASSES).sum(axis=0)
        look_even = sizes.std() < _MAX_EVEN_VARIATION * sizes.mean()
        recipe = _FOR_EVEN_CLASSES if look_even else _FOR_UNEVEN_CLASSES
    for _ in range(recipe.rounds):
        targets = refined(targets, recipe)
    return targets


def _match(directions: np.ndarray, prototypes: np.ndarray, balancing: float) -> np.ndarray:
    """Each row's probabilities by its cosines to the prototypes, [rows, classes]."""
    has_prototype = prototypes.any(axis=1)
    cosines = directions @ prototypes[has_prototype].T
    matched = np.zeros((len(directions), len(prototypes)), np.float32)
    if has_prototype.any():
        probabilities = softmax(cosines / _TEMPERATURE, axis=1)
        matched[:, has_prototype] = balanced(probabilities, balancing) if balancing else probabilities
    return matched + 1e-12


def balanced(probabilities: np.ndarray, strength: float) -> np.ndarray:
    """Move the classes' total probabilities part of the way to equal, since some names attract everything.

    This is unbalanced optimal transport. A strength of 1 would make the totals equal, which real classes are not.
    """
    weights = np.ones(probabilities.shape[1], np.float32)
    for _ in range(_BALANCING_STEPS):
        shares = _reweighted(probabilities, weights).mean(axis=0) * len(weights)
        weights = (weights / np.maximum(shares, 1e-6)) ** strength
    return _reweighted(probabilities, weights)


def _reweighted(probabilities: np.ndarray, weights: np.ndarray) -> np.ndarray:
    weighted = probabilities * weights
    return weighted / weighted.sum(axis=1, keepdims=True)
