"""Sentence splitting for Korean and English. It cuts at spaces, and after a Korean stop that lacks one."""

import re

_CLOSERS = "\"'’”」』)\\]"


def _syllables_ending_in(*finals: int) -> str:
    return "".join(chr(0xAC00 + 28 * block + final) for block in range(19 * 21) for final in finals)


# Final endings, which close a sentence even with no full stop: 했다, 한다, 합니다, 좋아요, 하죠.
# 다 and 요 need the syllable before them, since nouns end in them too (바다, 필요).
_ENDING = (
    f"(?:[{_syllables_ending_in(4, 20)}니이없좋싶같많않하]다|[니]까\\?|습니까"
    "|[어아여해워와봐줘돼져려네세예에게께까나군데래대거든지]요|[가-힣]죠)[ㅋㅎㅠㅜ~^;♡♥]*"
)
# Words that carry the sentence on after such an ending: 좋다 하는, 먹었다 보니.
_GOES_ON = re.compile(
    r"(?:[라이]?고|[라]?며|라는|라면|하[고는며면여더니다]|[한할함해했]\w{0,2}|보[니면]\w?|싶\w+|못해|[ㅋㅎㅠㅜ]+)(?!\w)|[^\w\"'‘“(\[<]"
)
_NOT_AN_ENDING = {
    "판다",
    "혼다",
    "우간다",
    "르완다",
    "아젠다",
    "어젠다",
    "베란다",
    "사이다",
    "레이다",
    "소나요",
    "고대요",
}
_ABBREVIATION = re.compile(
    r"(?:mr|mrs|ms|dr|prof|st|jr|sr|vs|gen|gov|sen|rep|lt|col|sgt|mt|no|fig|\w|(?:[a-z]\.)+[a-z])\.",
    re.IGNORECASE,
)
_DATE_OR_NUMBERING = re.compile(r"\W*[\d.~]+\.")
_CANDIDATE = re.compile(
    f"(?:(?P<mark>[.!?…。][{_CLOSERS}]?[ㅋㅎㅠㅜ~^]*)|(?P<ending>{_ENDING})|(?=\n))\\s+"
    "|(?P<unspaced>(?<=[가-힣][다요죠까])[.!?])(?=[가-힣])"
)
# 하다 and 이다 are also short for 하다가 and 이다가. A writer who ends sentences in 다. would have put a stop here.
_SHORT_CONNECTIVE = re.compile(r"(?<=[하이]다)[^\n.!?]{1,300}다\.")
_QUOTING_PARTICLE = re.compile(r"(?:[이]?라[고는며]|[고며는로])(?!\w)")
_LAST_WORD = re.compile(r"\S*\Z")
_HANGUL = re.compile("[가-힣]")


def split_sentences(text: str) -> list[str]:
    """The sentences of `text`, without the space between them."""
    sentences = []
    start = 0
    korean = bool(_HANGUL.search(text))
    for gap in _CANDIDATE.finditer(text):
        if _ends_sentence(text, gap, korean):
            sentences.append(text[start : gap.end()].strip())
            start = gap.end()
    return [sentence for sentence in (*sentences, text[start:].strip()) if sentence]


def _ends_sentence(text: str, gap: re.Match[str], korean: bool) -> bool:
    if gap["unspaced"]:
        return not _QUOTING_PARTICLE.match(text, gap.end())
    end = gap.start() + len(gap["mark"] or gap["ending"] or "")
    word = _LAST_WORD.search(text, max(end - 20, 0), end)[0]  # type: ignore[index]
    following = text[gap.end() : gap.end() + 1]
    if "\n" in gap[0] and (korean or gap["mark"]):
        return True
    if gap["ending"]:
        goes_on = _GOES_ON.match(text, gap.end()) or _SHORT_CONNECTIVE.match(text, end)
        return word not in _NOT_AN_ENDING and not goes_on
    if not gap["mark"]:  # English lines may be wrapped; a heading is followed by a capital
        return not following.islower() and not word.endswith(",")
    if korean:
        quoted = following.isalpha() and _GOES_ON.match(text, gap.end()) and gap["mark"][-1] in _CLOSERS
        return not (
            quoted or _DATE_OR_NUMBERING.fullmatch(word) or (word.isascii() and _ABBREVIATION.fullmatch(word))
        )
    if _ABBREVIATION.fullmatch(word.lstrip("(\"'")):
        return False
    return gap["mark"] == "." or len(word) == 1 or not following.islower()
