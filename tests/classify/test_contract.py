"""What every classifier must do."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

import pipeline
from pipeline.base.errors import MunseoError
from pipeline.base.locate import Locator
from pipeline.classify.ensemble import TrainedMember
from pipeline.graph.build import build_graph
from pipeline.graph.settings import GraphSettings
from pipeline.models import MODELS, model_class
from pipeline.text.processor import TextProcessor
from pipeline.text.settings import CleanSettings
from pipeline.text.tokenizers.whitespace import WhitespaceTokenizer
from pipeline.training.model import FitContext
from pipeline.training.saving import save_model
from tests import toy
from tests.encoder import write_encoder

KINDS = [name for name, kind in MODELS.items() if kind.target == "label"] + ["ensemble"]
SMALL = {
    "width": 24,
    "hidden": 16,
    "filters": 8,
    "learning_rate": 0.02,
    "epochs": 8,
    "patience": 8,
    "device": "cpu",
}
TEXT = TextProcessor("ko", CleanSettings(), "whitespace", WhitespaceTokenizer())
TRAIN, VALIDATION, TEST = toy.documents(150), toy.documents(45, 1), toy.documents(65, 2)
ODD = ["환불", "", "모르는 낱말 뿐", " ".join(toy.FILLER * 22), "택배 . " * 150]


def small(kind, **more):
    model = model_class(kind)
    given = (
        {}
        if kind == "textgcn"
        else {k: v for k, v in SMALL.items() if k in model.settings_class.model_fields}
    )
    if kind == "transformer":
        given |= {"encoder": "tiny", "learning_rate": 0.01}
    if kind in ("sentence", "best"):
        given |= {"encoder": "tiny"}
    if kind == "sentence":
        given |= {"fine_tune_epochs": 8, "learning_rate": 0.01}  # frozen, a random encoder tells too little
    if kind == "best":
        given |= {"minutes": 0.6}
    return model(model.settings_class.parse({**given, **more}, kind))


class Trained:
    """Trains each kind when it is first asked for, and saves it in `root / kind`."""

    def __init__(self, root, train, validation):
        self.root = root
        self.parts = train, validation
        self.models = {}

    def __getitem__(self, kind):
        if kind not in self.models:
            self.models[kind] = self._fit(kind)
        return self.models[kind]

    def folder(self, kind):
        self[kind]
        return self.root / kind

    def _fit(self, kind):
        model, features = small(kind), None
        if kind == "ensemble":
            model.members = [
                TrainedMember(name, name, self[name]) for name in ("linear", "cnn", "transformer")
            ]
        elif kind == "student":
            features = self.folder("best")
        elif kind == "textgcn":
            (features := self.root / "graph").mkdir()
            documents = toy.write_tokenized(self.root / "documents.parquet", self.parts[0])
            build_graph(documents, GraphSettings(), "ko", Locator(self.root, self.root), features)
        write_encoder(self.root / "tiny")
        model.fit(*self.parts, FitContext("ko", features, base=self.root))
        (self.root / kind).mkdir()
        save_model(self.root / kind, kind, model, TEXT, *self.parts)
        shutil.rmtree(self.root / "tiny")  # a model's folder is all that it needs
        return model


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return Trained(tmp_path_factory.mktemp("models"), TRAIN, VALIDATION)


@pytest.fixture(scope="module")
def multilabel(tmp_path_factory):
    return Trained(tmp_path_factory.mktemp("models"), toy.mixed(200), toy.mixed(90, 1))


@pytest.mark.parametrize("kind", KINDS)
def test_learns_several_labels_and_reloads(multilabel, kind):
    model, loaded = multilabel[kind], pipeline.load(multilabel.folder(kind))
    test = toy.mixed(60, 2)
    answers = loaded.predict(test.texts)
    said = ["\n".join(sorted(answer["labels"])) for answer in answers]
    assert np.mean(np.array(said) == test.labels) > 0.8  # half of them have two labels
    assert said == model.decide(model.predict(test)).tolist()
    assert answers[1]["label"] == answers[1]["labels"][0] == loaded.explain(test.texts[1]).label


@pytest.mark.parametrize("kind", KINDS)
def test_learns(trained, kind):
    assert trained[kind].score(TEST) > 0.9


@pytest.mark.parametrize("kind", KINDS)
def test_scores_are_the_same_alone_and_in_a_batch(trained, kind):
    model, documents = trained[kind], toy.read(ODD + TEST.texts)
    together = model.predict(documents)
    alone = np.vstack([model.predict(documents.take([row])) for row in range(len(documents))])
    np.testing.assert_allclose(together, alone, atol=1e-5)
    np.testing.assert_allclose(together.sum(1), 1)


def test_every_kind_reloads_in_a_new_process(trained):
    texts = ODD + TEST.texts[:5]
    script = "import json, sys, pipeline; t = json.load(sys.stdin);"
    script += "print(json.dumps([pipeline.load(f).predict(t) for f in sys.argv[1:]]))"
    done = subprocess.run(
        [sys.executable, "-c", script, *map(trained.folder, KINDS)],
        input=json.dumps(texts),
        cwd=trained.root,
        capture_output=True,
        text=True,
        check=True,
    )
    for kind, answers in zip(KINDS, json.loads(done.stdout), strict=True):
        scores = [list(answer["scores"].values()) for answer in answers]
        np.testing.assert_allclose(scores, trained[kind].predict(TEXT(texts)), atol=1e-6, err_msg=kind)


@pytest.mark.parametrize("kind", KINDS)
def test_explanation_covers_the_text(trained, kind):
    model = trained[kind]
    for text in ODD:
        explanation = model.explain(toy.read([text]))
        assert [token for sentence in explanation.sentences for token in sentence] == text.split()
        assert list(map(len, explanation.word_weights)) == list(map(len, explanation.sentences))
        assert len(explanation.sentence_weights) == len(explanation.sentences)


@pytest.mark.parametrize("kind", ["linear", "cnn", "textgcn"])
def test_leaving_words_out_finds_the_cue(trained, kind):
    explanation = trained[kind].explain(toy.read(["오늘 정말 환불 문의 ."]))
    assert explanation.label == "교환·반품(단순변심)"
    assert explanation.sentences[0][np.argmax(explanation.word_weights[0])] == "환불"


def test_a_newer_format_is_refused(trained, tmp_path):
    (tmp_path / "munseo.json").write_text('{"format": 99}')
    with pytest.raises(MunseoError, match=r"version 99.*Upgrade"):
        pipeline.load(tmp_path)


def test_a_class_with_one_example_is_named(caplog):
    train = toy.read([*TRAIN.texts, "유일한 글"], [*TRAIN.labels, "희귀"])
    model = small("linear")
    model.fit(train, VALIDATION, FitContext("ko"))
    assert "one training document, too few to learn from: '희귀'" in caplog.text
    assert "희귀" in model.labels


def test_one_class_is_refused():
    with pytest.raises(MunseoError, match="two classes"):
        small("han").fit(toy.read(["가", "나"], ["x", "x"]), VALIDATION, FitContext("ko"))


@pytest.mark.parametrize("kind", ["linear", "bag-of-means"])
def test_class_weights_favour_the_rare_class(kind):
    """Both classes use the one ambiguous text, the rare class always and the common class one time in five."""
    train = toy.read(["모호"] * 30 + ["분명"] * 80, ["드묾"] * 10 + ["흔함"] * 100)
    labels = {}
    for weights in ("none", "balanced"):
        model = small(
            kind, class_weights=weights, monitor="macro_f1" if weights == "balanced" else "accuracy"
        )
        model.fit(train, train, FitContext("ko"))
        labels[weights] = model.answer(toy.read(["모호"]))[0]["label"]
    assert labels == {"none": "흔함", "balanced": "드묾"}


@pytest.mark.parametrize(
    "kind", [name for name, kind in MODELS.items() if (kind.features, kind.target) == ("vectors", "label")]
)
def test_the_paper_preset_trains(kind):
    model = model_class(kind)
    model = model(model.settings_class.parse({"preset": "paper", "epochs": 1, "max_words": 50}, kind))
    model.fit(TRAIN.take(range(20)), VALIDATION.take(range(6)), FitContext("ko"))
    assert np.isfinite(model.predict(TEST.take([0]))).all()
