import time
import unicodedata
from itertools import chain

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.base.errors import MunseoError
from pipeline.text.align import align
from pipeline.text.documents import Tokens
from pipeline.text.normalize import normalize
from pipeline.text.processor import TextProcessor
from pipeline.text.sentences import split_sentences
from pipeline.text.settings import CleanSettings
from pipeline.text.token_cache import TokenCache
from pipeline.text.tokenizers.corenlp import CoreNLPTokenizer
from pipeline.text.tokenizers.jvm import start_jvm
from pipeline.text.tokenizers.okt import OktTokenizer
from pipeline.text.tokenizers.simple import SimpleTokenizer
from pipeline.text.tokenizers.table import make_tokenizer
from pipeline.text.tokenizers.whitespace import WhitespaceTokenizer


def flat(tokenizer, text):
    return list(chain(*tokenizer.tokenize([text])[0]))


@pytest.fixture(scope="module")
def konlpy():
    start_jvm()
    from konlpy.tag import Okt

    return Okt()


@pytest.fixture(scope="module")
def constitution():
    from konlpy.corpus import kolaw

    lines = [" ".join(line.split()) for line in kolaw.open("constitution.txt")][:150]
    return [
        *lines,
        "재밌닼ㅋㅋㅋ 3월달에 #해시태그 a@b.com(문의) 1,200만원… 좋아요.그런데 www.example.com/가 ㅠㅠ",
    ]


@pytest.mark.parametrize(("normalizing", "stem"), [(False, False), (True, True)])
def test_okt_gives_konlpys_tokens_in_order(konlpy, constitution, normalizing, stem, monkeypatch):
    monkeypatch.setattr("pipeline.text.tokenizers.okt.cores", lambda: 3)
    ours = OktTokenizer(normalize=normalizing, stem=stem).tokenize(constitution)
    assert [list(chain(*sentences)) for sentences in ours] == [
        konlpy.morphs(t, normalizing, stem) for t in constitution
    ]


def test_okt_takes_anything_in_bounded_time():
    unspaced = "".join(chr(0xAC00 + 37 * i % 11172) for i in range(3000))
    texts = [
        "😀👍",
        "a\0b",
        "깨진 \ud800 글자",
        "",
        unspaced,
        "배송이 늦어요 " * 100_000,
        "x" * 50_000,
        "줄\n바꿈\xa0과\u3000칸",
    ]
    began = time.process_time()
    documents = OktTokenizer().tokenize(texts)
    assert time.process_time() - began < 60
    assert ["".join(chain(*d)) for d in documents] == ["".join(normalize(text).split()) for text in texts]


def test_okt_reads_nfd_as_nfc():
    assert flat(OktTokenizer(), unicodedata.normalize("NFD", "배송이 늦어요")) == ["배송", "이", "늦어요"]


def test_a_dictionary_word_is_one_token_also_in_a_stored_model(tmp_path):
    (tmp_path / "words.txt").write_text("\ufeff문서봇X2\n초록 우산\nAI\n", encoding="utf-8")
    tokenizer = OktTokenizer(dictionary=str(tmp_path / "words.txt"))
    TextProcessor("ko", CleanSettings(), "okt", tokenizer).save(tmp_path / "model")
    (tmp_path / "words.txt").unlink()
    tokens = TextProcessor.load(tmp_path / "model")(["문서봇X2를 초록 우산 MAIL"]).tokens.flat(0)
    assert tokens == ["문서봇X2", "를", "초록 우산", "MAIL"]
    assert "문서봇X2" not in flat(OktTokenizer(), "문서봇X2를")


def test_corenlp_runs_beside_okt(corenlp_jar):
    assert flat(OktTokenizer(), "사과를") == ["사과", "를"]
    texts = ["Mr. Kim can't come (yet). It's $3.50!", ""] * 40
    first = [
        ["mr.", "kim", "ca", "n't", "come", "-lrb-", "yet", "-rrb-", "."],
        ["it", "'s", "$", "3.50", "!"],
    ]
    assert CoreNLPTokenizer(jar=corenlp_jar).tokenize(texts) == [first, []] * 40


def test_a_missing_or_wrong_jar_is_an_error(tmp_path):
    with pytest.raises(MunseoError, match="does not exist"):
        flat(CoreNLPTokenizer(jar=str(tmp_path / "a.jar")), "x")
    (tmp_path / "a.jar").write_text("<html>")
    with pytest.raises(MunseoError, match="not a CoreNLP jar"):
        flat(CoreNLPTokenizer(jar=str(tmp_path / "a.jar")), "x")


def test_simple():
    assert SimpleTokenizer().tokenize(["It doesn't cost $3,000.50 in the U.S. today. Really?"]) == [
        [["it", "does", "n't", "cost", "$", "3,000.50", "in", "the", "u.s.", "today", "."], ["really", "?"]]
    ]


@pytest.mark.parametrize(
    "text",
    [
        "배송이 늦어요|환불해 주세요ㅠㅠ|정말 화가 납니다|어제 주문했다",
        "바다 보다 산이 필요 하다|좋다 하는 사람도 있다",
        "2020. 1. 2. 개정했다.|“좋다.” 고 말했다.",
        'Dr. Lee met J. Kim.|Was it late?|"No!" she said.',
    ],
)
def test_sentences(text):
    assert split_sentences(text.replace("|", " ")) == text.split("|")


texts = st.text("가다요했 .!?\n\"aAİß1'(", max_size=40).map(normalize)


@given(texts)
def test_tokens_lose_nothing_and_align_with_their_text(text):
    for tokenizer in (WhitespaceTokenizer(), SimpleTokenizer(lowercase=False)):
        tokens = flat(tokenizer, text)
        assert "".join(tokens) == "".join(text.split())
        assert [text[a:b] for a, b in align(text, tokens)] == tokens


@given(texts, st.lists(st.text("가다a-", min_size=1, max_size=3), max_size=8))
def test_any_tokens_get_ordered_spans(text, tokens):
    edges = list(chain(*align(text, tokens)))
    assert len(edges) == 2 * len(tokens)
    assert [0, *edges, len(text)] == sorted([0, *edges, len(text)])


def test_rewritten_tokens_get_the_word_that_they_came_from():
    text = "밥을 먹었다 (Yes)"
    assert [text[a:b] for a, b in align(text, ["밥", "을", "먹다", "-lrb-", "yes", "-rrb-"])] == [
        "밥",
        "을",
        "먹었다",
        "(",
        "Yes",
        ")",
    ]


@given(
    st.lists(st.lists(st.lists(st.sampled_from("abc"), min_size=1, max_size=3), max_size=3), min_size=1),
    st.data(),
)
def test_taking_documents(documents, data):
    rows = data.draw(st.lists(st.integers(0, len(documents) - 1), min_size=1))
    taken = Tokens.from_lists(documents).take(rows)
    assert list(taken) == [documents[row] for row in rows]
    assert taken.counts().all()


def test_the_cache_redoes_only_new_texts(tmp_path):
    TokenCache(tmp_path / "c.db", SimpleTokenizer()).tokenize(["One. Two", ""])
    cache = TokenCache(tmp_path / "c.db", SimpleTokenizer())
    assert cache.tokenize(["New", "One. Two", "", "New"]) == [
        [["new"]],
        [["one", "."], ["two"]],
        [],
        [["new"]],
    ]
    assert cache.tokenized == 1


def test_kiwi_reads_unspaced_text_and_keeps_every_letter(tmp_path):
    (words := tmp_path / "words.txt").write_text("배송왕 프로\n", encoding="utf-8")
    kiwi = make_tokenizer({"name": "kiwi", "dictionary": str(words)}, "ko", "tokenizer")[1]
    texts = ["배송이너무늦어서환불했다", "배송왕 프로를 샀다. 😀좋아요\x00\ud800", "", "가나다" * 1000]
    unspaced, named, empty, long = kiwi.tokenize(texts)
    assert unspaced == [["배송", "이", "너무", "늦", "어서", "환불", "했", "다"]]
    assert named[0][:2] == ["배송왕 프로", "를"]
    assert "".join(named[1]).startswith("😀좋아요")
    assert empty == []
    assert "".join(token for sentence in long for token in sentence) == texts[3]
