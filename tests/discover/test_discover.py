import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

from pipeline.base.arrays import unit
from pipeline.discover import clustering
from pipeline.discover.clustering import TextMap
from pipeline.discover.groups import find_groups
from pipeline.discover.keywords import keywords
from pipeline.discover.neighbours import NeighbourGraph
from pipeline.discover.spreading import balanced, soft_targets


def blobs(sizes, noise=0.12, width=16):
    """Shuffled unit vectors around one axis for each class, and their classes."""
    generator = np.random.default_rng(0)
    classes = generator.permutation(np.repeat(np.arange(len(sizes)), sizes))
    vectors = np.eye(width)[classes] + noise * generator.normal(size=(len(classes), width))
    return unit(vectors).astype(np.float32), classes


def group_numbers(groups, rows):
    numbers = np.full(rows, -1)
    for number, members in enumerate(groups):
        numbers[members] = number
    return numbers


def test_it_picks_the_number_of_groups_and_places_the_rows_outside_its_sample(monkeypatch):
    monkeypatch.setattr(clustering, "MAX_GRAPH_ROWS", 300)
    vectors, classes = blobs([200, 120, 100, 80, 60, 40])
    text_map = TextMap.of(vectors)
    assert text_map.natural_count() == 6
    groups = text_map.groups(6)
    assert adjusted_rand_score(classes, group_numbers(groups, len(vectors))) > 0.98
    assert sorted(map(len, groups), reverse=True) == list(map(len, groups))
    closeness = vectors[groups[0], 0]
    assert closeness[0] > np.median(closeness) > closeness[-1]


@settings(max_examples=15)
@given(st.lists(st.integers(0, 3), min_size=1, max_size=25), st.integers(1, 30))
def test_every_row_is_in_one_group_also_among_equal_and_empty_vectors(kinds, count):
    vectors = np.eye(4, 3, dtype=np.float32)[kinds]
    groups = TextMap.of(vectors).groups(count)
    assert sorted(np.concatenate(groups)) == list(range(len(kinds)))
    assert len(groups) <= count


def test_groups_that_no_class_covers():
    vectors, classes = blobs([60] * 4)
    labels = [["refund", None, "기타", f"class {row % 7}"][own] for row, own in enumerate(classes)]
    groups = find_groups(["text"] * len(classes), vectors, "en", 4, labels)
    uncovered = {classes[group.rows[0]]: group.uncovered for group in groups}
    assert uncovered == {0: False, 1: True, 2: True, 3: True}
    assert not any(group.uncovered for group in find_groups(["text"] * len(classes), vectors, "en", 4))


def test_keywords_are_whole_words_or_morphemes_that_tell_the_groups_apart():
    korean = [
        ["주문한 택배가 늦어요", "주문했는데 택배는 언제 오나요"],
        ["주문을 환불해 주세요", "주문 환불이 안 돼요"],
    ]
    assert [words[0] for words in keywords(korean, "ko")] == ["택배", "환불"]
    english = [
        ["My card hasn't arrived", "The card never arrived"],
        ["Refunds for my card?", "No card refunds"],
    ]
    assert keywords(english, "en", 1) == [["arrived"], ["refunds"]]


def test_diffusion_converges_to_the_closed_form():
    vectors, _ = blobs([30, 30], noise=0.5)
    graph = NeighbourGraph.of(vectors)
    walk = graph.links.toarray() / graph.links.toarray().sum(1, keepdims=True)
    exact = 0.2 * np.linalg.solve(np.eye(60) - 0.8 * walk, vectors)
    assert graph.diffuse(vectors, 0.8, 80) == pytest.approx(exact, abs=1e-5)


def test_full_balancing_makes_the_classes_equal_and_part_of_it_does_not():
    probabilities = np.random.default_rng(0).dirichlet([4, 1, 1], 500)
    assert balanced(probabilities, 1).mean(0) == pytest.approx(1 / 3, abs=1e-3)
    assert 0.35 < balanced(probabilities, 0.6)[:, 0].mean() < probabilities[:, 0].mean()


@pytest.mark.parametrize("answered", [[], [0], [0, 1, 2, 3]])
def test_answers_and_names_reach_a_long_tail_without_evening_it_out(answered):
    vectors, classes = blobs([400, 80, 40, 20])
    answers = np.zeros((len(classes), 4), np.float32)
    for label in answered:
        answers[np.flatnonzero(classes == label)[0], label] = 1
    names = np.eye(4, 16, dtype=np.float32) * (len(answered) < 4)
    targets = soft_targets(vectors, NeighbourGraph.of(vectors), answers, names)
    assert targets.sum(1) == pytest.approx(1, abs=1e-4)
    assert (targets.argmax(1) == classes).mean() > 0.98


def test_answers_outrank_a_misleading_name_and_may_have_several_labels():
    vectors, classes = blobs([100, 100])
    answers = np.zeros((200, 3), np.float32)
    answers[np.flatnonzero(classes == 0)[:5]] = [1, 0, 1]
    answers[np.flatnonzero(classes == 1)[:5]] = [0, 1, 0]
    names = np.eye(16, dtype=np.float32)[[1, 0, 1]]
    targets = soft_targets(vectors, NeighbourGraph.of(vectors), answers, names, multilabel=True)
    assert ((targets > 0.5) == np.array([[1, 0, 1], [0, 1, 0]])[classes]).mean() > 0.98
