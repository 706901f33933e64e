from pipeline.text.documents import Documents
from pipeline.titles.grounding import Body, Grounding

PLAIN = Grounding(frozenset({"확대", "개최", "says"}))


def test_support_takes_whole_numbers_whole_words_and_abbreviations():
    body = Body("해양수산부는 2025.10.25. 1,742ha를 3.5% 늘렸다. Thailand")
    assert PLAIN.unsupported("해수부, 1742ha 3.5% 확대(10.25.)", body) == []
    assert PLAIN.unsupported("산업부 AI 742ha 5%", body) == ["742", "5", "산업부", "AI"]


def test_a_korean_word_may_join_supported_and_free_pieces_with_particles():
    body = Body("산림청은 박람회에서 목재 산업을 알린다.")
    assert PLAIN.unsupported("산림청이 목재산업박람회를 확대개최", body) == []
    assert PLAIN.unsupported("환경부가 목재수출박람회 개최", body) == ["환경부가", "목재수출박람회"]


def test_an_english_word_may_be_inflected():
    body = Body("Prices are rising, and the company planned a cut.")
    assert PLAIN.unsupported("Price rises, plans cuts, says Smith; companies rally", body) == [
        "Smith",
        "rally",
    ]


def test_free_words_are_those_that_titles_use_without_their_bodies():
    texts = ["산림청이 연다", "산림청이 연다", "산림청이 개최한다"]
    tokens = [["산림청", "개최", "1위"], ["산림청", "개최", "1위", "드문"], ["산림청", "개최"]]
    assert Grounding.learn(Documents.of(texts, [[]] * 3, title_tokens=tokens)).free_words == {"개최"}
