"""What gets into each queue, and in what order."""

from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.feature_extraction.text import TfidfVectorizer

from pipeline.base.arrays import unit
from pipeline.base.errors import MunseoError
from pipeline.base.ports import LOOPBACK, listen
from pipeline.review import label_queue, linear_predictions
from pipeline.review.check_queue import check_queue
from pipeline.review.ranking import doubt_labels, herding_order, uncertainty
from pipeline.review.start import model_named, start_session
from pipeline.training import folds
from tests import toy
from tests.corpus.support import sentences
from tests.encoder import write_encoder
from tests.review.support import PAYMENT, RETURNS, SHIPPING, Desk, inquiries


@given(st.integers(0, 1000))
def test_each_pick_raises_the_coverage_most(seed):
    rng = np.random.default_rng(seed)
    vectors, labelled, weights = unit(rng.normal(size=(15, 4))), unit(rng.normal(size=(3, 4))), rng.random(15)
    width = np.median(cdist(vectors, labelled, "cosine").min(1))

    def coverage(rows):
        return weights @ np.exp(-cdist(vectors, np.vstack([labelled, vectors[rows]]), "cosine") / width).max(
            1
        )

    order = list(herding_order(vectors, weights, labelled))
    assert sorted(order) == list(range(15))
    for step in range(6):
        best = max(coverage([*order[:step], row]) for row in range(15))
        assert coverage(order[: step + 1]) == pytest.approx(best, abs=1e-4)


def test_doubt_and_uncertainty_by_hand():
    scores = np.array([[0.9, 0.08, 0.02], [0.5, 0.4, 0.1], [0.02, 0.97, 0.01]])
    given_labels = np.array([[0, 1, 0], [0, 1, 0], [1, 0, 0]], bool)
    plausibility, suggested = doubt_labels(scores, given_labels, multilabel=False)
    likeness = np.corrcoef(np.log(scores[:2]))[0, 1]
    relative = np.array([0.08 / 0.24, 0.4 / 0.24, 0.02 / 0.02])
    assert plausibility == pytest.approx(np.log(relative) + np.array([likeness, likeness, 0]) / 6)
    assert suggested.argmax(1).tolist() == [0, 1, 0]  # the model has never recognised the last row's class
    plausibility, suggested = doubt_labels(scores, given_labels, multilabel=True)
    assert np.exp(plausibility) == pytest.approx([0.1, 0.5, 0.03])
    assert suggested.tolist() == [*given_labels[:2].tolist(), [True, True, False]]
    assert uncertainty(scores, multilabel=False) == pytest.approx([0.18, 0.9, 0.05])
    assert uncertainty(np.array([[0.5, 0.5], [1, 0.25]]), multilabel=True) == pytest.approx([1, 0.25])


def test_among_many_classes_a_wrong_label_comes_before_a_hard_row():
    near = -np.abs(np.arange(20)[:, None] - np.arange(20)).astype(float)  # neighbours are confused
    logits = np.vstack([near, near, near[5] * 3, near[12] / 2])
    given_labels = np.eye(20, dtype=bool)[[*range(20), *range(20), 3, 3]]
    scores = softmax(logits, 1)
    assert scores[-2, 3] < scores[-1, 3]
    assert np.argsort(doubt_labels(scores, given_labels, multilabel=False)[0])[:2].tolist() == [41, 40]


def test_rare_classes_that_the_model_has_not_learned_are_not_doubted():
    labels = np.array([0] * 20 + [*range(1, 11)] * 2)
    scores = np.full((len(labels), 11), 0.01)
    scores[:, 0] = 0.9  # it takes everything for the large class,
    scores[0] = np.roll(scores[0], 1)  # apart from one of that class's own rows
    _, suggested = doubt_labels(scores, np.eye(11, dtype=bool)[labels], multilabel=False)
    assert np.flatnonzero(suggested.argmax(1) != labels).tolist() == [0]


def test_a_long_check_queue_does_not_bury_the_rows_to_label(desk):
    session = desk.session(size=2)
    tasks = [item.task for item in session.batch()]
    assert tasks[:5] == ["check", "check", "label", "label", "check"]
    assert tasks.count("check") == len(session.queues["check"])


def test_many_rows_to_check_come_in_batches_that_hold_doubts_and_conflicts(tmp_path, swapped, monkeypatch):
    for module in ("check_queue", "session"):
        monkeypatch.setattr(f"pipeline.review.{module}.CHECK_BATCH", 4)
    table = [[text, PAYMENT if text in swapped else label] for text, label in inquiries()]
    conflicts = [[text, label] for text in toy.gibberish(9) for label in (SHIPPING, RETURNS)]
    desk = Desk.of(tmp_path, table + conflicts).train()
    first = [item for item in desk.session(size=2).batch() if item.task == "check"]
    assert [item.reason for item in first] == ["conflict", "conflict", "doubted", "doubted"]

    with desk.corrections_file().edit() as corrections:
        for item in first:
            corrections.decide(item.row, None, "check")
    second = [item for item in desk.session(size=2).batch() if item.task == "check"]
    assert len(second) == 4
    assert not {item.row.key for item in first} & {item.row.key for item in second}

    with desk.corrections_file().edit() as corrections:
        corrections.decide(second[0].row, None, "check")
    assert sum(item.task == "check" for item in desk.session(size=2).batch()) == 4  # a sheet is filled up


def test_a_taken_port_advises_only_an_option_that_the_command_has(desk):
    with listen(LOOPBACK, 0) as taken, pytest.raises(MunseoError, match=r"Choose another --port\.$"):
        desk.review("--port", taken.getsockname()[1])


def test_folded_vectors_keep_the_cosines_of_tfidf():
    texts = [text for text, _ in inquiries(40, 0)]
    exact = TfidfVectorizer(analyzer="char", ngram_range=(1, 4), sublinear_tf=True).fit_transform(
        f" {text} " for text in texts
    )
    vectors = label_queue.ngram_vectors(texts)
    assert np.abs(vectors @ vectors.T - (exact @ exact.T).toarray()).mean() < 0.04


def wrong_outside_test(desk, swapped):
    rows = desk.corrections_file().dataset.rows.values()
    return {row.text: swapped[row.text] for row in rows if row.text in swapped and row.split != "test"}


def test_swapped_labels_head_the_check_queue_and_test_rows_stay_out(desk, swapped):
    wrong = wrong_outside_test(desk, swapped)
    assert 0 < len(wrong) < len(swapped)
    queue = desk.session().queues["check"]
    assert {item.row.text: item.suggested for item in queue[: len(wrong)]} == wrong
    assert all(item.row.split != "test" for item in queue)


@pytest.mark.parametrize("large", [False, True])
def test_without_out_of_fold_predictions_a_linear_model_checks_and_says_so(
    desk, swapped, told, monkeypatch, large
):
    desk.train(max_megabytes=1)
    assert desk.advisor().model.held_out.method == "validation"
    if large:
        monkeypatch.setattr(folds, "_MAX_CROSS_VALIDATED_ROWS", 10)
    wrong = wrong_outside_test(desk, swapped)
    assert len({item.row.text for item in desk.session().queues["check"]} & wrong.keys()) >= 0.75 * len(wrong)
    assert "a linear model is cross-validated" in told.text


def test_many_labels_are_all_checked_by_models_of_a_sample(tmp_path, monkeypatch):
    monkeypatch.setattr(linear_predictions, "MAX_TRAINING_ROWS", 300)
    table = inquiries(1000, 0)
    wrong = {text for text, label in table[:60] if label != PAYMENT}
    rare = [[text, "드문 유형"] for text in toy.gibberish(2)]
    desk = Desk.of(tmp_path, [[text, PAYMENT if text in wrong else label] for text, label in table] + rare)
    desk.prepare()
    dataset = desk.corrections_file().dataset
    queue = check_queue(dataset, linear_predictions.linear_predictions(dataset, "ko", multilabel=False))
    outside_test = {row.text for row in dataset.rows.values() if row.split != "test"}
    found = {item.row.text for item in queue}
    assert found <= wrong
    assert len(found) >= 0.75 * len(wrong & outside_test)


@pytest.mark.parametrize("max_rows", [300, 20_000])
@pytest.mark.parametrize("shops", [3, 4, 5])
def test_labels_in_a_few_groups_are_checked_too(tmp_path, monkeypatch, shops, max_rows):
    monkeypatch.setattr(linear_predictions, "MAX_TRAINING_ROWS", max_rows)
    table = [[text, label, f"shop{row // 10 % shops}"] for row, (text, label) in enumerate(inquiries(900, 0))]
    desk = Desk.of(tmp_path, table, ("text", "label", "shop"), split="group:shop", label="label")
    desk.prepare()
    dataset = desk.corrections_file().dataset
    predictions = linear_predictions.linear_predictions(dataset, "ko", multilabel=False)
    assert len(predictions.held_out.keys) == sum(row.split != "test" for row in dataset.rows.values())


def test_groups_that_are_classes_are_left_unchecked_with_a_warning(tmp_path, told):
    table = [[text, label, label] for text, label in inquiries(300, 0)]
    desk = Desk.of(tmp_path, table, ("text", "label", "shop"), split="group:shop", label="label")
    desk.prepare()
    dataset = desk.corrections_file().dataset
    assert not list(
        check_queue(dataset, linear_predictions.linear_predictions(dataset, "ko", multilabel=False))
    )
    assert "is not checked" in told.text


def test_a_data_set_s_name_means_its_best_and_another_entry_may_check(desk, told):
    workspace = desk.workspace
    own = desk.session().queues["check"]
    workspace.model("set-linear").rename(workspace.model("set-other"))
    desk.train(max_megabytes=1)
    workspace.params["models"] |= {
        name: {"model": "best", "dataset": "set"} for name in ("untrained", "set-other")
    }
    assert model_named(workspace, "set") == "set-other"
    assert model_named(workspace, "set-linear@champion") == "set-linear@champion"
    assert start_session(workspace, desk.corrections_file(), desk.advisor(), 5).queues["check"] == own
    assert "those of set-other check them" in told.text


def test_conflicts_and_typos_come_first_without_a_model_s_opinion(tmp_path):
    table = inquiries()
    misspelt = RETURNS.replace("변심", "변신")
    table[1][1] = misspelt
    table += [table[0], [table[0][0], PAYMENT]]
    desk = Desk.of(tmp_path, table).train()
    typo, conflict = desk.session().queues["check"][:2]
    assert (typo.reason, typo.row.label, typo.suggested, typo.likely) == ("typo", misspelt, RETURNS, {})
    assert (conflict.row.label, conflict.suggested, conflict.likely) == (PAYMENT, SHIPPING, {})
    assert conflict.votes == {SHIPPING: 2, PAYMENT: 1}
    assert misspelt not in desk.corrections_file().read().classes()
    desk.decide({typo.row.key: misspelt})
    desk.prepare()
    assert misspelt in desk.corrections_file().read().classes()


def test_a_row_whose_source_label_changed_is_asked_again(tmp_path):
    table = inquiries()
    desk = Desk.of(tmp_path, table)
    key = next(iter(desk.prepare()))
    desk.decide({key: RETURNS})
    table[0][1] = PAYMENT
    desk.save(table)
    item = desk.train().session().batch()[0]
    assert (item.row.key, item.reason, item.row.label, item.suggested) == (key, "changed", PAYMENT, RETURNS)


def test_the_label_queue_has_each_unknown_topic_once_and_no_near_copies(tmp_path):
    topics = sentences(4)
    table = inquiries(unlabelled=30)
    near = [f"{table[number][0]} 요" for number in range(60) if len(table[number][0]) > 40]
    extra = [f"{topic} {number}" for topic in topics for number in range(10)]
    desk = Desk.of(tmp_path, table + [[text, ""] for text in [*extra, *near, table[0][0] + "!"]]).train()
    texts = [item.row.text for item in desk.session(size=200).queues["label"]]
    assert sorted(text.rpartition(" ")[0] for text in texts[:4]) == sorted(topics)
    assert set(texts[4:]) <= {text for text, label in table if not label}
    assert len(texts) > 25


def test_reviewed_rows_do_not_come_back_and_progress_outlasts_a_restart(desk, told):
    before = desk.session(size=10)
    done = [*before.queues["check"][:3], *before.queues["label"][:4]]
    desk.decide({item.row.key: item.row.label or item.suggested for item in done})
    keys = {item.row.key for item in done}
    again = desk.session(size=10)
    assert again.queues == before.queues
    batch = again.batch()
    assert sum(item.task == "label" for item in batch) == 10
    assert keys.isdisjoint(item.row.key for item in batch)

    desk.prepare()
    assert keys.isdisjoint(item.row.key for item in desk.session().batch())
    assert "trained on other labels" in told.text
    queues = desk.train().session(size=200).queues
    assert keys.isdisjoint(item.row.key for queue in queues.values() for item in queue)


def test_a_sentence_model_encodes_the_unlabelled_rows_once(desk, monkeypatch):
    from pipeline.pretrained.sentence import SentenceEncoder

    desk.train("sentence", encoder=str(write_encoder(desk.root / "encoder")), device="cpu")
    assert desk.advisor().sentence_vectors(["택배 문의"]).shape == (1, 16)
    queue = desk.session().queues["label"]
    monkeypatch.setattr(SentenceEncoder, "_encode", lambda *_: pytest.fail("encoded again"))
    assert len(queue) == 20
    assert desk.session().queues["label"] == queue


def test_a_large_pool_is_sampled(desk, told, monkeypatch):
    monkeypatch.setattr(label_queue, "MAX_ROWS_READ", 7)
    assert (
        len(list(islice(label_queue.label_queue(desk.corrections_file().dataset, desk.advisor()), 20))) == 7
    )
    assert "Choosing among 7 of the" in told.text


def test_multi_label_rows_go_round_a_sheet(tmp_path):
    documents = toy.mixed(300)
    table = [
        [text, label.replace("\n", "|")]
        for text, label in zip(documents.texts, documents.labels, strict=True)
    ]
    whole = {row[0]: row[1] for row in table[1:12:2]}
    for row in table[1:12:2]:
        row[1] = row[1].partition("|")[0]
    for row in table[-20:]:
        row[1] = ""
    desk = Desk.of(tmp_path, table, label_separator="|").train()
    found = [row for row in desk.sheet() if whole.get(row["text"]) == row["suggested"]]
    assert len(found) >= 3
    desk.read([{**row, "correct_label": row["suggested"]} for row in found])
    documents = desk.prepare()
    assert all(documents[row["key"]]["label"] == whole[row["text"]].replace("|", "\n") for row in found)


def test_telling_words_are_the_cues_and_the_pieces_are_the_text(desk):
    text = "오늘 혹시 택배 정말 송장 문의 . " + "아직 " * 200
    pieces = desk.advisor().telling_words(text, SHIPPING)
    assert "".join(piece for piece, _ in pieces) == text
    assert {piece for piece, weight in sorted(pieces, key=lambda pair: -pair[1])[:2]} == {"택배", "송장"}


def test_a_wrong_name_and_an_unfinished_workspace_say_what_to_do(tmp_path):
    desk = Desk.of(tmp_path, inquiries())
    with pytest.raises(MunseoError, match="Did you mean 'set-linear'"):
        desk.review("--out", "q.csv", name="set-liner")
    with pytest.raises(MunseoError, match=r"not prepared yet.*dvc repro"):
        desk.review("--out", "q.csv")
    desk.prepare()
    with pytest.raises(MunseoError, match=r"No classifier.*dvc repro"):
        desk.review("--out", "q.csv")


def test_korean_rows_are_close_by_meaning_without_a_sentence_encoder():
    texts = ["환불해주세요", "반품 원함", "야구 홈런", "tracking number"]
    model = SimpleNamespace(text=SimpleNamespace(language="ko"))
    advisor = SimpleNamespace(model=model, sentence_vectors=lambda texts: None)
    vectors = label_queue._closeness_vectors(texts, np.eye(4), advisor)
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2] + 0.07
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
