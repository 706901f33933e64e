"""Tiny look-alikes of the pretrained models that Korean users name."""

import shutil

import numpy as np
import psutil
import pytest

from munseo import TextClassifier
from pipeline.base.errors import MunseoError
from pipeline.base.files import read_json, write_json
from pipeline.models import model_class
from pipeline.packaging.export import export
from pipeline.pretrained.encoders import load_encoder, open_saved, save_encoder
from pipeline.pretrained.hub import Pretrained
from pipeline.pretrained.prompts import default_prompt
from pipeline.runtime.sentence import SentenceScorer
from pipeline.training.model import FitContext
from tests import toy
from tests.classify.test_sentence import fitted
from tests.encoder import write_encoder, write_encoder_decoder

QWEN_PROMPTS = {
    "query": "Instruct: Given a web search query, retrieve relevant passages that answer the query\nQuery:",
    "document": "",
}


def sentence_transformer(folder, **options):
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(str(folder), device="cpu", **options)


def reopened(model, folder):
    model.save(folder)
    return SentenceScorer.open(folder, {})


def test_a_static_encoder_answers_any_text_alike_after_saving_and_exporting(tmp_path):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import Normalize, StaticEmbedding
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(write_encoder(tmp_path / "bert") / "tokenizer.json"))
    vectors = np.random.default_rng(0).normal(size=(tokenizer.get_vocab_size(), 16)).astype(np.float16)
    static = SentenceTransformer(modules=[StaticEmbedding(tokenizer, vectors), Normalize()], device="cpu")
    static.save(str(tmp_path / "potion"), create_model_card=False)

    model, folder = fitted(tmp_path / "potion"), tmp_path / "model"
    documents = toy.read(["", "환불", "택배 도착 오늘 모르는말", "카드 " * 900])
    expected = model.predict(documents)
    assert np.isfinite(expected).all()
    scorer = reopened(model, folder)
    np.testing.assert_allclose(scorer.predict(documents), expected, atol=1e-5)
    export("sentence", scorer, folder)
    np.testing.assert_allclose(SentenceScorer.open(folder, {}).predict(documents), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("name", "prompts", "expected"),
    [
        ("intfloat/multilingual-e5-base", {}, "query: "),
        ("intfloat/e5-small-v2", {"query": "", "document": ""}, "query: "),
        ("nlpai-lab/KoE5", {}, "query: "),
        ("intfloat/multilingual-e5-large-instruct", {}, ""),
        ("Qwen/Qwen3-Embedding-0.6B", QWEN_PROMPTS, ""),
        ("team/own", {"query": "query: ", "Classification": "분류: "}, "분류: "),
        ("e5/snapshot-4e5f", {}, ""),
    ],
)
def test_the_default_prompt(name, prompts, expected):
    assert default_prompt(name, prompts, None) == expected


def test_the_prompt_is_a_setting_and_a_stored_model_keeps_its_own(tmp_path):
    encoder = write_encoder(tmp_path / "multilingual-e5-tiny")
    context, documents = FitContext("ko", cache=tmp_path / "cache"), toy.read(["환불 취소"])
    oracle = sentence_transformer(encoder)
    scores = []
    for setting, prompt in ((None, "query: "), ("", ""), ("문의 ", "문의 ")):
        model = fitted(encoder, context, prompt=setting)
        scores.append(model.held_out.scores.tobytes())
        found = reopened(model, tmp_path / f"model-{len(scores)}").embed(documents)
        expected = oracle.encode([f"{prompt}환불 취소"], normalize_embeddings=True)
        np.testing.assert_allclose(found, expected, atol=2e-3)
    assert len(set(scores)) == 3  # the cache kept them apart


def test_batch_size_bounds_what_the_encoder_reads_at_once(tmp_path):
    scorer = reopened(fitted(write_encoder(tmp_path / "bert"), batch_size=3), tmp_path / "model")
    sizes = []
    scorer.encoder.model[1].register_forward_hook(lambda _, __, out: sizes.append(len(out["input_ids"])))
    scorer.predict(toy.documents(7, 5))
    assert sizes == [3, 3, 1]


@pytest.mark.parametrize("kind", ["sentence", "transformer"])
def test_the_older_layout_opens_and_a_loaded_model_maps_no_file(kind, tmp_path):
    old, first = tmp_path / "old", tmp_path / "old" / "0_Transformer"
    sentence_transformer(write_encoder(tmp_path / "bert")).save(str(first), create_model_card=False)
    shutil.move(first / "1_Pooling", old)
    modules = read_json(first / "modules.json")
    (first / "modules.json").unlink()
    modules[0]["path"] = first.name
    write_json(old / "modules.json", modules)
    write_json(old / "config.json", {"__version__": "0.3.8"})

    model, folder = (
        fitted(old, kind=kind, **({"epochs": 1} if kind == "transformer" else {})),
        tmp_path / "new",
    )
    folder.mkdir()
    model.save(folder)
    loaded = model_class(kind).load(folder, model.settings)
    documents = toy.documents(5, 3)
    np.testing.assert_allclose(loaded.predict(documents), model.predict(documents), atol=1e-5)
    if not psutil.MACOS:  # which doesn't list them
        assert [each.path for each in psutil.Process().memory_maps() if str(folder) in each.path] == []


def assert_reads_korean(folder, saved):
    network, tokenizer = load_encoder(Pretrained("t5", str(folder), None), toy.documents(9).texts, True)
    save_encoder(network, tokenizer, saved)
    for each in (tokenizer, open_saved(saved, with_decoder=True)[1]):
        pieces = each("환불 취소")["input_ids"]
        assert pieces[-1] == each.eos_token_id
        assert each.decode(pieces, skip_special_tokens=True).strip() == "환불 취소"


def test_a_t5_with_byte_level_bpe_opens(tmp_path):
    folder = write_encoder_decoder(tmp_path / "pko-t5")
    config = {"tokenizer_class": "T5Tokenizer", "eos_token": "</s>", "pad_token": "<pad>"}
    write_json(folder / "tokenizer_config.json", config)
    assert_reads_korean(folder, tmp_path / "saved")


def test_a_t5_with_only_a_sentencepiece_model_opens(tmp_path):
    import sentencepiece

    folder = write_encoder_decoder(tmp_path / "ke-t5")
    for path in folder.glob("tokenizer*"):
        path.unlink()
    with (folder / "spiece.model").open("wb") as file:
        ids = {"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1}
        texts = iter(toy.documents(60).texts)
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=texts,
            model_writer=file,
            vocab_size=70,
            hard_vocab_limit=False,
            minloglevel=2,
            **ids,
        )
    assert_reads_korean(folder, tmp_path / "saved")


def test_the_estimator_does_without_the_hub_and_says_so(caplog):
    texts, labels = zip(*toy.rows(60), strict=True)
    assert TextClassifier().fit(texts, labels).predict(["택배 도착"])[0] == "배송,지연"
    assert "without a sentence encoder" in caplog.text
    with pytest.raises(MunseoError, match="team/mine"):  # the user's own choice is never dropped
        TextClassifier(settings={"encoder": "team/mine"}).fit(texts, labels)
