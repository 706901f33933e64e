"""What every title model must do."""

import json
from dataclasses import replace
from functools import cache

import pytest
import torch

from pipeline.base.errors import MunseoError
from pipeline.models import MODELS, model_class
from pipeline.titles.evaluate import evaluate
from pipeline.training.model import FitContext
from tests.encoder import write_encoder_decoder
from tests.titles.news import SMALL, articles, documents, tokenize

VARIANTS = {"titles": "titles", "t5": "titles-pretrained", "bart": "titles-pretrained"}


def tagged(count, seed):
    """Most titles have a series tag, or a stock phrase, that no body has."""
    plain, tags = articles(count, seed), ["[Deal of the day] ", "UPDATE 2-", "[Markets] ", ""]
    return documents(plain.texts, [tags[i % 4] + title for i, title in enumerate(plain.titles)])


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    @cache
    def fit(variant):
        kind = model_class(VARIANTS[variant])
        given = {**SMALL, "epochs": 3}
        if variant != "titles":
            encoder = write_encoder_decoder(tmp_path_factory.mktemp(variant), variant)
            given = {"encoder": str(encoder), "learning_rate": 0.03, "epochs": 6, "device": "cpu"}
        model = kind(kind.settings_class.parse({**given, "top": 3}, variant))
        model.fit(tagged(200, 0), tagged(8, 1), FitContext("en"))
        return model

    return fit


@pytest.fixture(params=VARIANTS)
def model(request, fitted):
    return fitted(request.param)


def under(model, **changes):
    other = type(model)(model.settings)
    vars(other).update(vars(model), settings=model.settings.model_copy(update=changes))
    return other


def test_every_title_model_is_covered():
    assert set(VARIANTS.values()) == {name for name, kind in MODELS.items() if kind.target == "title"}


def test_it_learns_the_form_of_a_title_and_none_of_its_tags(model, tmp_path):
    test = articles(10, 2)
    answers = model.answer(test)
    assert all(": buys" in answer["title"] for answer in answers)
    assert not any(tag in json.dumps(answers).lower() for tag in ("deal", "update", "[markets"))
    assert model.completeness(test.titles[0]) > 0.9 > 0.2 > model.completeness("The firm said it had")
    metrics = evaluate(model, test, tokenize, tmp_path, "simple")["metrics"]
    assert metrics["rougeL"] > 0.2 < model.score(test)
    assert metrics["unsupported_tag_rate"] == metrics["incomplete_rate"] == 0


def test_whatever_it_says_that_the_body_lacks_is_listed(model):
    body = "The firm McAbcde said it had bought 500 ships this year."
    (answer,) = under(model, avoid_unsupported=False, top=6).answer(documents([body]))
    said = {
        word
        for title in [answer["title"], *answer["alternatives"]]
        for word in title.replace(":", " ").split()
    }
    lacking = {word for word in said if word.lower() not in body.lower() and word.lower() != "buys"}
    assert bool(lacking) <= bool(answer.get("unsupported"))
    assert not {"McAbcde", "500", "ships", "buys"} & set(answer.get("unsupported", []))


def test_a_saved_model_answers_the_same_and_a_newer_one_is_refused(model, tmp_path):
    test = articles(3, 3)
    model.save(tmp_path)
    assert type(model).load(tmp_path, model.settings).generate(test) == model.generate(test)
    stored = json.loads((tmp_path / "titles.json").read_text(encoding="utf-8"))
    (tmp_path / "titles.json").write_text(json.dumps({**stored, "format": 99}), encoding="utf-8")
    with pytest.raises(MunseoError, match="Upgrade"):
        type(model).load(tmp_path, model.settings)


@pytest.mark.parametrize("variant", VARIANTS)
def test_it_resumes_from_a_checkpoint_though_its_weights_may_be_tied(fitted, variant, tmp_path):
    kind, seen = type(fitted(variant)), []
    settings = fitted(variant).settings.model_copy(update={"epochs": 3, "checkpoint_seconds": 0})

    def fit(**context):
        model = kind(settings)
        model.fit(articles(32, 0), articles(2, 1), FitContext("en", **context))
        return model.network.state_dict()

    def die_in_epoch_two(row):
        seen.append(row)
        if len(seen) == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit(checkpoints=tmp_path, report=die_in_epoch_two)
    resumed = fit(checkpoints=tmp_path, report=seen.append)
    assert seen[2] == seen[0]  # the same seconds too, so it was not run again
    torch.testing.assert_close(resumed, fit())


def test_odd_bodies_get_the_same_answer_alone_and_in_a_batch(model):
    texts = ["", "환불", "?!", "zzz </s> 😀 xxx", "It rained on 3 farms. " * 60, *articles(2, 4).texts]
    together = model.answer(documents(texts))
    assert together == [model.answer(documents([text]))[0] for text in texts]
    assert together[0] == {"title": "", "confidence": 0, "alternatives": []}
    assert all(answer["title"] for answer in together[3:])
    assert not any(special in json.dumps(together).lower() for special in ("unk", "<pad>"))
    assert model.answer(documents([])) == []


def test_it_reads_only_its_budget_of_a_huge_body(model):
    text = articles(1, 5).texts[0]
    short, huge = (documents([text + " Shares rose again in the afternoon." * n]) for n in (50, 30_000))
    lead = under(model, selection="lead", budget=30)
    assert lead.answer(huge) == lead.answer(short)


def test_nothing_to_learn_from_is_an_error(model):
    fresh, some = type(model)(model.settings), articles(2, 0)
    with pytest.raises(MunseoError, match="both a body and a title"):
        fresh.fit(replace(some, titles=["", "?"]), some, FitContext("en"))
    with pytest.raises(MunseoError, match="No validation document"):
        fresh.fit(some, some.take([]), FitContext("en"))
