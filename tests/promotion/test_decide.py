"""Guards and comparisons, on real models."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score

from pipeline.metrics.drift import DriftWatch, Profile
from pipeline.models import model_class
from pipeline.promotion.compare import compare
from pipeline.promotion.contender import Contender
from pipeline.promotion.decide import Rules, decide
from pipeline.promotion.promises import lost_promises
from pipeline.promotion.scores import Predictions, RowScores
from pipeline.runtime.folder import Manifest
from pipeline.runtime.model import TrainedModel
from pipeline.runtime.precision import PrecisionCurve
from pipeline.text.processor import TextProcessor
from pipeline.text.settings import CleanSettings
from pipeline.text.tokenizers.simple import SimpleTokenizer
from pipeline.training.model import FitContext
from pipeline.training.saving import save_model
from tests import toy
from tests.promotion.exports import (
    CLASSES,
    challenge,
    contender,
    export,
    relabelled,
    rewritten,
    shifted,
    shuffled,
)
from tests.titles import news

ROWS = export(600)
BY_CLASS = sorted(ROWS, key=lambda row: row[1])


@pytest.fixture(scope="module")
def champion(tmp_path_factory):
    return contender(tmp_path_factory.mktemp("champion") / "model", ROWS)


def test_rows_that_the_queue_picked_count_only_if_their_class_is_new(champion, tmp_path):
    picked_rows = export(80, 1) + export(40, 2, ["coupons"])
    challenger = contender(tmp_path / "model", ROWS + picked_rows)
    texts = {text for text, _ in picked_rows}
    picked = np.flatnonzero([text in texts for text in challenger.texts])
    assert "on 720 held-out rows" in challenge(challenger, champion).reason
    assert "on 640 held-out rows" in challenge(challenger, champion, picked=picked).reason


def test_a_promise_that_the_new_champion_cannot_keep_is_told():
    old = PrecisionCurve(400, [0.9, 0.5], [200, 400], [198, 340])
    new = PrecisionCurve(400, [0.9, 0.5], [200, 400], [184, 350])
    (warning,) = lost_promises(new, old, [0.8, 0.95, 0.95, 0.999])
    assert "automated 50% at a precision of 95.0%" in warning
    assert "at most 88.2%" in warning


def renamed(rows, **names):
    return relabelled(rows, [names.get(label, label) for _, label in rows])


@pytest.mark.parametrize(
    ("rows", "found"),
    [
        (BY_CLASS[:180], "shrunk from 600 rows to learn from to 180"),
        (BY_CLASS[:500], "Classes are lost, or mostly so: 'returns'"),
        (ROWS[:420], "shrunk"),
        (shuffled(ROWS), "no better than the commonest class"),
        (shifted(ROWS), "far below its own record"),
        (ROWS[:520] + shifted(ROWS[520:]), "shuffled or shifted"),
        (ROWS + shuffled(export(250, 1)), "can't learn them either"),
        (renamed(ROWS, billing="login", login="billing"), "shuffled or shifted"),
        (relabelled(ROWS, [str(i % 9) for i in range(600)]), "Only 0 of the champion's 4 classes"),
    ],
)
def test_a_broken_export_holds_the_champion(champion, tmp_path, rows, found):
    decision = challenge(contender(tmp_path / "model", rows), champion)
    assert not decision.promoted
    assert found in " ".join(decision.guards)


def test_ordinary_growth_trips_no_guard_and_is_promoted(tmp_path):
    rows, promoted = export(60), 0
    best = contender(tmp_path / "first", rows)
    for night, count in enumerate([5, 20, 40, 1, 100, 30, 400, 10, 60, 25], 1):
        rows = rows + export(count, night)
        challenger = contender(tmp_path / str(night), rows)
        decision = challenge(challenger, best)
        assert (decision.guards, decision.drift) == ([], [])
        promoted += decision.promoted
        best = challenger if decision.promoted else best
    assert promoted >= 9


def test_hard_rows_one_class_and_corrections_are_ordinary(champion, tmp_path):
    pool = export(1500, 5)
    confidence = champion.model.predict_proba([text for text, _ in pool]).max(1)
    unsure = [pool[i] for i in np.argsort(confidence)[:300]]
    one_class = [row for row in pool if row[1] == "login"]
    for name, added in {"unsure": unsure, "one": one_class}.items():
        assert challenge(contender(tmp_path / name, ROWS + added), champion).guards == []
    noisy = contender(tmp_path / "noisy", shuffled(ROWS[:250]) + ROWS[250:])
    decision = challenge(champion, noisy)
    assert (decision.promoted, decision.guards) == (True, [])
    assert decision.diff["rows_relabelled"] == sum(
        a != b for a, b in zip(shuffled(ROWS[:250]), ROWS, strict=False)
    )


def test_merged_and_added_classes_are_named_and_only_the_added_cost_the_champion(champion, tmp_path):
    rows = renamed(ROWS, billing="money", returns="money") + export(150, 2, ["praise"])
    challenger = contender(tmp_path / "model", rows)
    decision = challenge(challenger, champion)
    assert decision.guards == []
    assert decision.changes[:3] == [
        "Rows: 150 added, 0 removed, 0 relabelled.",
        "Classes merged or renamed: 'billing' into 'money', 'returns' into 'money'.",
        "Classes added: 'praise'.",
    ]
    held_out = champion.model.held_out
    merged = np.column_stack([held_out.scores[:, [0, 3]].sum(1), held_out.scores[:, 1:3]])
    truth = [{"delivery": 1, "login": 2}.get(label, 0) for label in held_out.truth]
    today = Contender(champion.model, challenger.documents, challenger.texts)
    theirs = today.predictions(["money", "delivery", "login"], decision.diff["classes_merged"], np.arange(0))
    assert theirs.score() == pytest.approx(np.mean(merged.argmax(1) == truth))
    assert "above the champion on 750 held-out rows" in decision.reason


def test_rows_that_a_model_trained_on_never_judge_it(champion):
    """Without out-of-fold predictions, and with every text changed, so that only the keys tell."""
    model = TrainedModel.load(champion.model.folder)
    vars(model)["held_out"] = None
    old = Contender(model, champion.documents, [f"{text} again" for text in champion.texts])
    old = replace(old, documents=replace(old.documents, texts=old.texts))
    judged = old.predictions(CLASSES, {}, np.arange(600)).rows
    assert [model.rows.parts[i] for i in judged] == ["validation"] * model.rows.parts.count("validation")


def test_a_champion_without_keys_is_compared_cautiously(champion, tmp_path):
    rows = champion.model.rows
    np.savez(tmp_path / "trained_on.npz", hashes=rows.hashes[rows.trained])
    (tmp_path / "profile.json").write_bytes((champion.model.folder / "profile.json").read_bytes())
    keyless = replace(
        champion, model=replace(champion.model, folder=tmp_path, manifest=Manifest("linear", {}, format=2))
    )

    decision = challenge(contender(tmp_path / "grown", ROWS + export(900, 1)), keyless)
    assert decision.promoted
    assert f"on {900 + rows.parts.count('validation')} held-out rows" in decision.reason
    assert "without row keys" in decision.reason
    assert "shrunk" in challenge(contender(tmp_path / "cut", BY_CLASS[:180]), keyless).guards[0]
    merged = challenge(contender(tmp_path / "merged", renamed(ROWS, billing="login")), keyless)
    assert (merged.guards, merged.diff["classes_merged"]) == ([], {"billing": "login"})
    changed = challenge(
        contender(tmp_path / "text", [(f"re {text}", label) for text, label in ROWS]), keyless
    )
    assert "Only 0% of the champion's training texts" in changed.guards[0]


def test_a_refitted_model_is_judged_out_of_fold(champion, tmp_path):
    best = contender(tmp_path / "best", ROWS + export(300, 1), "best", encoder="none")
    assert best.trained.all()
    decision = challenge(best, champion)
    assert (decision.promoted, decision.guards) == (True, [])
    assert "on 900 held-out rows" in decision.reason
    assert challenge(contender(tmp_path / "shifted", shifted(ROWS)), best).guards


def test_title_models_are_compared_and_slipped_titles_hold_the_champion(tmp_path):
    train, validation = news.articles(60, 0), news.articles(40, 1)
    kind = model_class("titles")
    model = kind(kind.settings_class.parse({"hidden": 6, "epochs": 1, "device": "cpu"}, "titles"))
    model.fit(train, validation, FitContext("ko"))
    save_model(
        tmp_path,
        "titles",
        model,
        TextProcessor("ko", CleanSettings(), "simple", SimpleTokenizer()),
        train,
        validation,
    )
    both = Contender(TrainedModel.load(tmp_path), validation, validation.texts)
    decision = decide(both, both, Rules(30))
    assert (decision.promoted, decision.guards) == (True, [])
    assert "on 40 held-out rows" in decision.reason
    slipped = replace(both, documents=replace(validation, titles=["전혀 다른 제목"] * 40))
    assert "0.00 on today's titles" in decide(slipped, slipped, Rules(30, title_record=0.3)).guards[0]


def test_too_few_rows_keep_the_champion(champion):
    decision = decide(champion, champion, Rules(601))
    assert (decision.promoted, decision.guards) == (False, [])
    assert "Only 600 held-out rows" in decision.reason
    assert decide(champion, champion, Rules(600)).promoted


def marks(right, first=0):
    return RowScores(np.arange(len(right)) + first, np.array(right, float)[:, None], np.ones((len(right), 1)))


def test_a_loss_within_chance_is_tolerated_only_if_asked():
    theirs = marks([1] * 400 + [0] * 100)
    ours = marks([0] * 33 + [1] * 397 + [0] * 70)  # 33 losses and 30 wins: the standard error is .016
    assert not compare(ours, theirs, 30, tolerant=False).passed
    tolerated = compare(ours, theirs, 30, tolerant=True)
    assert (tolerated.passed, tolerated.shortfall) == (True, pytest.approx(0.006))
    assert not compare(marks([0] * 45 + [1] * 385 + [0] * 70), theirs, 30, tolerant=True).passed


def test_on_the_same_labels_any_loss_is_refused(champion, tmp_path):
    tried = [contender(tmp_path / str(c), ROWS, c=c, naive_bayes=False) for c in (0.05, 1, 8)]
    lower = [each for each in tried if each.record().score() < champion.record().score()]
    assert lower
    assert not any(challenge(each, champion).promoted for each in lower)


def test_a_small_batch_that_nobody_can_learn_draws_a_warning(champion, tmp_path):
    decision = challenge(contender(tmp_path / "model", ROWS + shuffled(export(120, 1))), champion)
    assert decision.guards == []
    assert "can't learn them either" in decision.warnings[0]


def test_rows_of_a_group_that_the_champion_trained_on_never_judge_it(champion, tmp_path):
    copies = rewritten(ROWS[:300], lambda text, _: f"{text} thanks")
    decision = challenge(contender(tmp_path / "model", ROWS + copies), champion)
    judged = 600 + (~champion.model.trained_on(text for text, _ in ROWS[:300])).sum()
    assert decision.guards == []
    assert f"on {judged} held-out rows" in decision.reason


def test_scores_from_before_the_groups_were_named_do_not_defend_a_champion(tmp_path):
    rows = [(f"topic{i // 6}x topic{i // 6}y {text}", label) for i, (text, label) in enumerate(BY_CLASS)]
    groups = [str(i // 6) for i in range(600)]
    champion = contender(tmp_path / "leaky", rows)
    same = challenge(contender(tmp_path / "same", rows, groups=groups), champion)
    assert not same.promoted
    assert "without today's groups" in same.warnings[0]
    grown = contender(tmp_path / "grown", rows + export(200, 1), groups=groups + [None] * 200)
    assert "on 200 held-out rows" in challenge(grown, champion).reason


def test_after_a_new_split_each_is_scored_on_its_own_rows():
    better, worse = marks([1] * 40 + [0] * 10), marks([1] * 20 + [0] * 30, first=45)
    assert compare(better, worse, 30, tolerant=False).passed
    assert not compare(worse, better, 30, tolerant=False).passed


@given(st.integers(0, 10**6), st.integers(2, 6), st.integers(1, 40))
def test_scores_agree_with_scikit_learn(seed, classes, count):
    truth, chosen = np.random.default_rng(seed).random((2, count, classes)) < 0.4
    truth[:, 0] |= ~truth.any(1)
    answers, used = (
        Predictions(np.arange(count), chosen * 1.0, chosen, truth),
        np.flatnonzero((truth | chosen).any(0)),
    )
    for average in ("micro", "macro"):
        expected = f1_score(truth, chosen, average=average, labels=used, zero_division=0)
        assert answers.row_scores(f"{average}_f1").score() == pytest.approx(expected, abs=1e-6)


def test_drift_is_told_only_of_change_for_the_worse():
    def warnings(profile, documents):
        watch = DriftWatch(profile)
        watch.add(documents)
        return " ".join(watch.warnings())

    familiar = toy.documents(300)
    strange = toy.read([f"전혀 다른 낱말 {i}" for i in range(90)], ["배송,지연"] * 90)
    profile = Profile.of(familiar, toy.documents(90, 1))
    assert warnings(profile, toy.documents(300, 8)) == ""
    assert "0% of their tokens are common" in warnings(profile, strange)
    assert "'배송,지연' is 100%" in warnings(profile, strange)
    skewed = replace(Profile.of(familiar, strange), classes=dict(zip(toy.CUES, (900, 50, 50), strict=True)))
    assert warnings(skewed, familiar) == ""


def test_the_reference_for_drift_tokenizes_only_a_sample_of_long_documents():
    read = []

    def tokenize(texts):
        read.extend(texts)
        return [[text.split()] for text in texts]

    labels = ["배송"] * 200 + ["환불"] * 200
    documents = replace(toy.read(labels, labels), texts=[f"{label} " * 4000 for label in labels])
    profile = Profile.of(replace(documents, token_source=tokenize), toy.documents(30))
    assert sum(map(len, read)) <= 1_000_000
    assert sorted(profile.words) == ["배송", "환불"]
    assert profile.classes == {"배송": 200, "환불": 200}
