import pytest

from pipeline.text.sentences import split_sentences


@pytest.mark.parametrize(
    "sentences",
    [
        ["판매량은 지난달까지 내림세를 보이다 이달 들어 반등했다."],
        ["고양이는 담을 넘어 도망하다 주인에게 붙잡혔다."],
        ["정말 지루하다 ", "돈이 아깝네요"],
        ["이건 명작이다\n", "또 보고 싶다."],
        ["시는 예산안을 발표했다.", "의회는 심사를 시작했다."],
        ["언제 오나요?", "급해요!"],
        ["늦을 수 있다.는 말과 가.나.다.라 순서"],
    ],
)
def test_connectives_and_stops_without_a_space(sentences):
    assert split_sentences("".join(sentences)) == [sentence.strip() for sentence in sentences]
