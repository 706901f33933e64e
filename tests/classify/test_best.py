"""`best`, its plan and its selection; and learning from unlabelled rows."""

import random
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax

import pipeline
from pipeline.base.console import part_of_job, progress
from pipeline.base.errors import MunseoError
from pipeline.classify.best import model as best_model
from pipeline.classify.best.plan import Candidate, DatasetStats, plan
from pipeline.classify.best.schedule import Schedule
from pipeline.classify.best.selection import Selector
from pipeline.classify.best.settings import BestSettings
from pipeline.classify.criteria import Softmax
from pipeline.config import parse_config
from pipeline.models import model_class
from pipeline.pretrained.hub import SENTENCE_ENCODERS
from pipeline.text.processor import TextProcessor
from pipeline.text.settings import CleanSettings
from pipeline.training.model import FitContext
from pipeline.training.saving import save_model
from pipeline.workspace.plan import plan as plan_entries
from tests import toy
from tests.encoder import write_encoder
from tests.project import Project


def topics(count, seed, words=2):
    """Each class has 300 words, so that a few labelled rows show few of them."""
    rng = random.Random(seed)
    labels = [i % 2 for i in range(count)]
    texts = [
        " ".join(chr(0xB000 + 2 * rng.randrange(300) + label) * 2 for _ in range(words)) for label in labels
    ]
    return toy.read(texts, [str(label) for label in labels])


TRAIN, VALIDATION, TEST = topics(50, 0), topics(14, 1), topics(300, 2)
UNLABELLED = replace(topics(2200, 3, words=16), labels=[None] * 2200)
CONTEXT = FitContext("ko", unlabelled=lambda: UNLABELLED)  # its vectors are learned once


def fitted(kind, context=CONTEXT, train=TRAIN, validation=VALIDATION, **settings):
    model = model_class(kind)
    model = model(model.settings_class.parse(settings, kind))
    model.fit(train, validation, context)
    return model


def test_best_learns_from_unlabelled_rows_and_teaches_a_student(tmp_path):
    assert fitted("linear").score(TEST) < 0.75
    best = fitted("best", encoder="none")
    assert best.score(TEST) > 0.9
    trials = {trial["name"]: trial for trial in best.trials}
    assert trials["skip-gram"]["score"] > trials["letters"]["score"]
    assert trials["self-trained"]["score"] > trials["letters"]["score"]
    assert (trials["sentence"]["score"], trials["sentence"]["note"]) == (None, "`encoder` is none")
    assert sum(trial["weight"] for trial in best.trials if trial["kept"]) == pytest.approx(1)

    save_model(tmp_path, "best", best, TextProcessor("ko", CleanSettings()), TRAIN, VALIDATION)
    loaded = pipeline.load(tmp_path)
    assert loaded.rows.trained.all()
    assert (loaded.held_out.method, len(loaded.held_out.keys)) == ("out-of-fold", 64)
    assert fitted("student", replace(CONTEXT, features=tmp_path)).score(TEST) > 0.9


@pytest.mark.parametrize(
    ("kind", "settings"), [("linear", {}), ("bag-of-means", {"width": 8, "epochs": 3, "device": "cpu"})]
)
def test_self_training_helps_any_model(kind, settings):
    gain = fitted(kind, self_training=True, **settings).score(TEST) - fitted(kind, **settings).score(TEST)
    assert gain > 0.15


def test_held_out_scores_are_honest_when_labels_are_random():
    def shuffled(documents):
        return replace(documents, labels=random.Random(0).choices("01", k=len(documents)))

    train, validation = shuffled(topics(200, 0, words=6)), shuffled(topics(40, 1, words=6))
    best = fitted("best", train=train, validation=validation, encoder="none")
    assert max(trial["score"] or 0 for trial in best.trials) < 0.62
    assert best.validation_score(validation) < 0.62


def test_best_is_refitted_on_the_validation_rows():
    validation = toy.read(
        [*toy.documents(30, 1).texts, *["새로운 종류"] * 3], [*toy.documents(30, 1).labels, *"xxx"]
    )
    best = fitted("best", FitContext("ko"), toy.documents(60), validation, encoder="none")
    assert best.answer(toy.read(["새로운 종류"]))[0]["label"] == "x"


def test_networks_are_tried_and_stopped_by_the_budget(tmp_path, monkeypatch):
    tuned = {"encoder": str(write_encoder(tmp_path)), "fine_tune_epochs": 1, "device": "cpu"}
    candidates = [
        Candidate("letters", "linear"),
        Candidate("han", "han", {"epochs": 1, "hidden": 4, "device": "cpu"}),
        Candidate("fine-tuned", "sentence", tuned, copies=True),
        Candidate("slow", "linear", seconds=1e6),
    ]
    monkeypatch.setattr(best_model, "plan", lambda *_: candidates)
    data = FitContext("ko"), toy.documents(60), toy.documents(15, 1)
    trials = fitted("best", *data).trials
    assert [trial["score"] is not None for trial in trials] == [True, True, True, False]
    assert "more `minutes`" in trials[3]["note"]
    monkeypatch.setattr(Schedule, "is_over", True)
    assert fitted("best", *data).trials[1]["note"] == "it ran out of `minutes`"


def test_a_default_encoder_that_lacks_the_words_is_left_out_and_a_named_one_refused(tmp_path, monkeypatch):
    monkeypatch.setitem(SENTENCE_ENCODERS, "ko", str(write_encoder(tmp_path)))
    trials = {trial["name"]: trial for trial in fitted("best", FitContext("ko"), minutes=1).trials}
    assert "doesn't know this text's words" in trials["sentence"]["note"]
    with pytest.raises(MunseoError, match="UNK"):
        fitted("best", FitContext("ko"), encoder=str(tmp_path))


def test_the_plan_suits_the_data_and_the_hardware():
    def tried(**facts):
        stats = replace(DatasetStats("ko", 500, 50, 0, 30, 0, 7, 2, False), **facts)
        return {
            c.name: c
            for c in plan(stats, BestSettings())
            if not c.unsuitable and c.seconds * c.headroom < 500
        }

    assert set(tried(labelled=100)) - {"fine-tuned"} == {"letters", "sentence"}
    chat = tried(labelled=200, mean_length=18, unlabelled=5000, unlabelled_characters=90_000)
    assert {"skip-gram", "self-trained"} <= set(chat)
    assert set(tried(unlabelled=20_000, unlabelled_characters=600_000)) == {
        "letters",
        "sentence",
        "skip-gram",
        "self-trained",
    }
    assert "fine-tuned" in tried(gpu=True)
    assert set(tried(labelled=150_000, validation=15_000)) == {"letters", "skip-gram", "han"}
    assert "mpnet" in tried(language="en")["sentence"].settings["encoder"]
    assert "MiniLM" in tried(language="en", mean_length=1500)["sentence"].settings["encoder"]


@given(st.lists(st.floats(0, 2), min_size=1, max_size=4), st.integers(0, 100))
def test_the_selection_is_never_clearly_worse_than_its_best_candidate(strengths, seed):
    rng = np.random.default_rng(seed)
    targets = rng.integers(3, size=200)
    signal = np.array(strengths)[:, None, None] * np.eye(3)[targets]
    log_probs = log_softmax(signal + rng.normal(size=signal.shape), axis=2)
    combined = Selector(log_probs, targets, Softmax(), "accuracy").most_accurate().logits
    assert (combined.argmax(1) == targets).mean() >= (log_probs.argmax(2) == targets).mean(1).max() - 0.018


@pytest.mark.parametrize(
    ("rows", "mended", "broken", "slowness", "kept"),
    [
        (1000, 2, 0, 100, [0]),
        (1000, 2, 0, 5, [1]),  # it costs little
        (300, 23, 20, 100, [0]),  # a point, with a standard error of two
        (300, 29, 20, 100, [1]),  # three points, though that may be chance
        (20_000, 100, 0, 100, [1]),  # half a point, beyond chance
    ],
)
def test_a_slow_member_stays_for_a_point_or_a_gain_beyond_chance(rows, mended, broken, slowness, kept):
    row, targets = np.arange(rows), np.arange(rows) % 2
    right = np.stack([row >= rows // 5, (row >= rows // 5 - mended) & (row < rows - broken)])
    log_probs = np.log(np.where(right[:, :, None] == np.eye(2, dtype=bool)[targets], 0.8, 0.2))
    selector = Selector(log_probs, targets, Softmax(), "accuracy")
    accurate = selector.most_accurate([1])
    groups = np.random.default_rng(0).permutation(rows)
    assert selector.worth_its_cost(accurate, np.array([1, slowness]), 1, groups).members == kept


def test_the_log_says_what_speed_cost_and_a_setting_asks_for_accuracy(monkeypatch):
    candidates = [
        Candidate("fast", "linear", {"c": 0.001, "letter_ngrams": 1}, predict_seconds=1e-6),
        Candidate("slow", "linear", predict_seconds=1),
    ]
    monkeypatch.setattr(best_model, "plan", lambda *_: candidates)
    monkeypatch.setattr(Selector, "most_accurate", lambda self, among=(1,): self._combine(list(among)))
    data = FitContext("en"), toy.documents(60), toy.documents(15, 1)
    fast, slow = fitted("best", *data).trials
    assert (fast["kept"], slow["kept"]) == (True, False)
    assert "would be 100.0% with `weigh_speed: false`" in slow["note"]
    assert [trial["kept"] for trial in fitted("best", *data, weigh_speed=False).trials] == [False, True]


def test_progress_shows_the_fold_and_the_time_left_for_all_candidates(monkeypatch, capsys):
    now = [0]
    monkeypatch.setattr("pipeline.classify.best.schedule.monotonic", lambda: now[0])
    tuned = Candidate("fine-tuned", "sentence", seconds=600, copies=True, epochs=4)
    later = [Candidate("too long", "han", seconds=1e6), Candidate("last", "linear", seconds=120)]
    schedule = Schedule([tuned, *later], minutes=60)
    schedule.start(tuned)
    assert schedule.status() == "fine-tuned; about 12 min left in all"
    schedule.start_fold()
    schedule.finish_epoch()
    schedule.finish_epoch()
    now[0] = 300  # for a quarter of the work
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    with part_of_job(schedule.status), progress("Epoch 3", 10):
        assert "Epoch 3: 0% (fine-tuned, fold 1 of 5; about 17 min left in all)" in capsys.readouterr().err


@pytest.mark.parametrize("features", ["x-best", "none", "x-student.model", "x-ensemble.model"])
def test_a_student_needs_a_teacher_that_does_not_need_it(features):
    params = plan_entries("x", {"source": "x.csv"}, ["student", "ensemble"])
    assert list(params["models"]) == ["x-linear", "x-best", "x-student"]
    parse_config(params)
    params["ensembles"]["x-ensemble"]["members"].append("x-student")
    params["models"]["x-student"]["features"] = features
    with pytest.raises(MunseoError, match=r"student takes a classifier.*x-best\.model"):
        parse_config(params)


def test_init_plans_best_without_a_hub_and_a_student_follows_its_teacher(tmp_path):
    project = Project(tmp_path)
    toy.write_csv(tmp_path / "toy.csv", toy.rows(300) + [(text, "") for text, _ in toy.rows(100, 5)])
    told = project.run("munseo", "init", ".", "--data", "toy.csv", "--models", "student").stderr
    assert "planned without a sentence encoder" in told
    assert "dvc add toy.csv" in told
    ran = project.repro("evaluate@toy-student")
    assert {"train@toy-best", "train@toy-student"} <= ran
    # So no Java was started.
    assert project.json("data/tokenized/toy/text.json")["tokenizer"]["name"] == "none"
    assert project.json("reports/models/toy-student/metrics.json")["accuracy"] > 0.9
