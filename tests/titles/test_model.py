from unittest.mock import ANY

import numpy as np
import pytest
import torch

from pipeline.base.errors import MunseoError
from pipeline.embeddings.vectors import Vectors
from pipeline.metrics.rouge import repeats
from pipeline.titles.pointer.model import TitleModel
from pipeline.titles.pointer.settings import TitleSettings
from pipeline.training.model import FitContext
from tests.titles.news import articles, decoding, documents, fit, trained


def test_copies_unseen_names_and_numbers_with_their_case_and_spacing():
    test = articles(20, 2)
    assert trained().answer(test) == [{"title": title, "confidence": ANY} for title in test.titles]
    assert trained().score(test) == 1


def test_a_two_megabyte_body():
    test = articles(1, 5)
    huge = documents([test.texts[0] + " Shares rose again in the afternoon." * 60_000])
    for selection in ("lead", "lead-textrank"):
        assert (
            test.titles[0].split(":")[0] in decoding(selection=selection, budget=16).answer(huge)[0]["title"]
        )


def test_top_titles_differ_keep_their_length_and_never_repeat():
    for titles in decoding(top=3, min_tokens=7, max_tokens=9).generate(articles(6, 6)):
        assert len({title.text for title in titles}) == len(titles) == 3
        assert all(len(title.tokens) <= 9 and not repeats(title.tokens) for title in titles)
        assert len(titles[0].tokens) >= 7


def test_a_name_that_the_body_lacks_is_avoided_or_flagged():
    body = documents(["The firm McAbcde said it had bought 500 ships this year."])
    model = fit(epochs=1, count=24, copying=False, beam=1, max_tokens=2, min_tokens=1)
    with torch.no_grad():
        model.network.word_bias[model.lexicon.index["farms"]] = 100
        model.network.word_bias[model.lexicon.index["ships"]] = 90
    assert model.answer(body)[0]["title"].startswith("Ships")
    assert "unsupported" not in model.answer(body)[0]
    model.settings = model.settings.model_copy(update={"avoid_unsupported": False})
    assert model.answer(body) == [{"title": "Farms ships", "confidence": ANY, "unsupported": ["farms"]}]


@pytest.mark.parametrize("preset", [name for name in TitleSettings.PRESETS if name != "paper"])
def test_the_papers_configurations_train(preset):
    model = fit(preset=preset, count=24, batch_size=8, epochs=3)
    assert all("uys" in answer["title"] for answer in model.answer(articles(3, 7)))


def test_reinforce_logs_rewards_gamma_and_samples_and_resumes(tmp_path):
    rows, notes = [], {}
    context = FitContext("en", checkpoints=tmp_path, report=rows.append, note=notes.__setitem__)
    options = {"count": 32, "epochs": 2, "reinforce_epochs": 2, "checkpoint_seconds": 0, "gamma_end": 1.0}
    first = fit(context, **options)
    assert [row.get("gamma") for row in rows] == [None, None, *map(pytest.approx, (17 / 28, 25 / 28))]
    assert all(0 < row["sample_reward"] <= 1 and 0 < row["greedy_reward"] <= 1 for row in rows[2:])
    assert articles(12, 1).titles[0] in notes["titles-reinforce-02.txt"]
    assert len(notes) == 4
    notes.clear()
    second = fit(context, **options)
    assert not notes
    assert torch.equal(first.network.said.weight, second.network.said.weight)


def test_pretrained_vectors_start_the_table_and_travel_with_the_model(tmp_path):
    table = np.random.default_rng(0).normal(size=(3, 10)).astype(np.float32)
    Vectors(["firm", "said", "unseen"], table).save(tmp_path)
    model = fit(FitContext("en", tmp_path), count=24, epochs=1, standardize=False, tune_vectors=False)
    words = model.network.table
    assert words.table.weight[words.index["said"]].tolist() == table[1].tolist()
    (tmp_path / "model").mkdir()
    model.save(tmp_path / "model")
    test = documents(["The firm said unseen things."])
    assert TitleModel.load(tmp_path / "model", model.settings).generate(test) == model.generate(test)


def test_mistakes_are_named():
    with pytest.raises(MunseoError, match="Raise `beam`"):
        TitleSettings.parse({"top": 3, "beam": 2}, "test")
    with pytest.raises(MunseoError, match="copying is off"):
        fit(count=8, copying=False, min_title_count=100)
    with pytest.raises(MunseoError, match="both a body and a title"):
        TitleModel(TitleSettings()).fit(documents([""], ["A title"]), articles(2, 0), FitContext("en"))
