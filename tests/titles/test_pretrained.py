import pytest
import torch

from pipeline.base.errors import MunseoError
from pipeline.titles.pretrained import PretrainedTitler, PretrainedTitlerSettings
from pipeline.training.model import FitContext
from tests.encoder import write_encoder, write_encoder_decoder
from tests.titles.news import articles, documents


def fit(encoder, **changes):
    given = {"encoder": str(encoder), "epochs": 2, "learning_rate": 0.03, "device": "cpu", **changes}
    model = PretrainedTitler(PretrainedTitlerSettings.parse(given, "test"))
    model.fit(articles(48, 0), articles(2, 1), FitContext("en"))
    return model


@pytest.mark.parametrize("architecture", ["t5", "bart"])
def test_a_titles_log_probability_is_that_of_teacher_forcing(architecture, tmp_path):
    model = fit(
        write_encoder_decoder(tmp_path, architecture), allow_repeats=True, min_tokens=1, max_tokens=30
    )
    (body,) = model.read_bodies(articles(1, 2))
    for pieces, total in model._beam_search([body], 3):
        labels = torch.tensor([pieces[: pieces.index(1) + 1] if 1 in pieces else pieces])
        mean = model.network(input_ids=torch.tensor([body]), labels=labels).loss
        assert total == pytest.approx(-mean.item() * labels.numel(), abs=1e-3)


def test_it_reads_the_selected_sentences_after_the_prefix(tmp_path):
    model = fit(write_encoder_decoder(tmp_path), epochs=1, selection="textrank", budget=8, prefix="title: ")
    (body,) = model.read_bodies(documents(["Red hens run. Tax fell. Red hens sleep."]))
    assert model.tokenizer.decode(body).strip() == "title: Red hens run. Red hens sleep.</s>"


def test_an_encoder_without_a_decoder_is_refused(tmp_path):
    with pytest.raises(MunseoError, match=r"no encoder with a decoder.*Set `encoder`"):
        fit(write_encoder(tmp_path))
