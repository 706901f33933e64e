import numpy as np
import pytest
import torch

from pipeline.base.errors import MunseoError
from pipeline.classify.transformer import Transformer, TransformerSettings
from pipeline.training.model import FitContext
from tests import toy
from tests.encoder import write_encoder

TRAIN, VALIDATION = toy.documents(60), toy.documents(15, 1)


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return write_encoder(tmp_path_factory.mktemp("encoder"))


def fitted(encoder, context=None, **more):
    given = {"encoder": str(encoder), "epochs": 2, "learning_rate": 0.01, "device": "cpu", **more}
    model = Transformer(TransformerSettings.parse(given, "entry"))
    model.fit(TRAIN, VALIDATION, context or FitContext("ko"))
    return model


def test_logits_are_those_of_the_saved_encoder_in_plain_transformers(encoder, tmp_path):
    from transformers import AutoModel, AutoTokenizer

    model = fitted(encoder)
    model.save(tmp_path)
    theirs, tokenizer = (kind.from_pretrained(tmp_path / "encoder") for kind in (AutoModel, AutoTokenizer))
    with torch.no_grad():
        means = [theirs(**tokenizer(text, return_tensors="pt"))[0][0].mean(0) for text in VALIDATION.texts]
        np.testing.assert_allclose(
            model.logits(VALIDATION), model.network.output(torch.stack(means)), atol=1e-5
        )


def test_frozen_layers_stay_as_they_were(encoder):
    from safetensors.torch import load_file

    before = load_file(encoder / "model.safetensors")
    after = fitted(encoder, frozen_layers=1).network.encoder.state_dict()
    changed = {name for name in before if not torch.equal(before[name], after[name])}
    assert changed
    assert all(name.startswith("encoder.layer.1.") for name in changed)


def test_a_text_that_spells_a_special_token_stays_text(encoder):
    pieces = fitted(encoder, epochs=1).inputs(toy.read(["택배[SEP]"]))
    assert pieces.ids.tolist() == [2, 1, 3]


def test_it_resumes_to_the_same_weights(encoder, tmp_path):
    def die(row):
        if len(rows) == 1:
            raise KeyboardInterrupt
        rows.append(row)

    rows = []
    with pytest.raises(KeyboardInterrupt):
        fitted(encoder, FitContext("ko", None, tmp_path, report=die), checkpoint_seconds=0)
    resumed = fitted(encoder, FitContext("ko", None, tmp_path), checkpoint_seconds=0)
    np.testing.assert_array_equal(resumed.logits(VALIDATION), fitted(encoder).logits(VALIDATION))


@pytest.mark.parametrize(
    ("given", "message"),
    [({"max_length": 49}, "at most 48"), ({"frozen_layers": 3}, "has 2 separate layers")],
)
def test_settings_that_the_encoder_cannot_meet(encoder, given, message):
    with pytest.raises(MunseoError, match=message):
        fitted(encoder, **given)


def test_an_encoder_that_is_not_there(tmp_path):
    for name in (tmp_path, tmp_path / "gone"):
        with pytest.raises(MunseoError, match=r"Could not open the encoder.*Set `encoder`"):
            fitted(name)
