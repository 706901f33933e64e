"""Bylines and copyright tails of news articles, which name the outlet and so give labels away."""

import re

_EMAIL = r"(?a:[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,4})"
_ROLE = r"(?:(?:선임|수습|인턴|객원|사진|[가-힣]{0,4}전문) ?)?(?:기자|특파원|통신원|논설위원)"
_REPORTER = rf"[가-힣]{{2,4}}(?:[ ·,]{{1,2}}[가-힣]{{2,4}}){{0,3}}(?<![는던의]) ?{_ROLE}"
_NAME = r"[A-Z][\w.'’-]{0,20}(?: [A-Z][\w.'’-]{0,20}){1,3}"
_DESK = r"[\w ]{0,30}(?:[Cc]orrespondent|[Rr]eporter|[Ww]riter|[Ee]ditor|News|Press)"

_OPENING = re.compile(
    rf"[\[(【][^\])】\n]{{1,20}}=[^\])】\n]{{1,20}}[\])】] ?(?:{_REPORTER} ?= ?)?"  # (서울=통신사) … 기자 =
    rf"|[\[(【][^\])】\n]{{0,30}}{_ROLE} ?[\])】] ?"  # [매체 … 기자]
    rf"|(?:\[[^\]\n]{{1,20}}\] ?)?{_REPORTER} ?[=|] ?"
    r"|(?:[A-Z][A-Z .,/]{2,30}(?:[A-Z][a-z]{2,8}\.? \d{1,2} )?)?"
    r"\((?:Reuters|AP|AFP|UPI|Yonhap|CNN)\) ?[-–—]+ ?"
)
_BYLINE = re.compile(
    rf"(?:[\w ]{{1,12}}[=/] ?)?{_REPORTER}(?: ?[(<\[]?{_EMAIL}[)>\]]?)?"
    rf"|{_EMAIL}|\(끝\)"
    rf"|(?:By|BY) {_NAME}(?:(?:,| and) {_NAME}){{0,3}}(?:,? {_DESK})?"
    r"|\((?:Additional r|R)eporting by [^\n]{1,200}\)"
)
_NOTICE = re.compile(
    r"[<\[(]? ?(?:저작권자 ?(?:\(c\)|[ⓒ©])|copyrights? ?(?:\(c\)|[ⓒ©]|\d{4}\b)|[ⓒ©] ?\w)", re.IGNORECASE
)
_PROHIBITION = re.compile(
    r"(?:무단 ?(?:전재|복제|전제)[^\n]{0,40}(?:금지|금합니다|금지합니다)|all rights reserved)\W{0,4}"
    r"(?:$|\d{4}|this material)",
    re.IGNORECASE,
)
_SIGNATURE = re.compile(
    rf"(?<=[.!?”\"]) ?(?:/? ?{_REPORTER}(?: ?\(?{_EMAIL}\)?)?|{_EMAIL}|\(Reporting by [^\n]{{1,200}}\))$"
)
_SENTENCE_END = re.compile(r"(?<=다\.) ?|(?<=[a-z]{3}[.!?]) ")
_EDGE_LINES = 3
_LONGEST_NOTICE = 200


def strip_news_boilerplate(text: str) -> str:
    """Remove bylines from the top and the end, and copyright notices from the end. The middle is kept."""
    lines = text.strip().split("\n")
    top = []
    for line in lines[:_EDGE_LINES]:
        if not _BYLINE.fullmatch(line.strip()):
            opening = _OPENING.match(line)
            top.append(line[opening.end() :] if opening else line)
    lines[:_EDGE_LINES] = top
    while lines:
        last = _without_tail(lines.pop().rstrip())
        if last:
            lines.append(last)
            break
    return "\n".join(lines).strip()


def _without_tail(line: str) -> str:
    cut = max(len(line) - _LONGEST_NOTICE, 0)
    notice = _NOTICE.search(line, cut)
    if notice and (_PROHIBITION.search(line, cut) or _starts_sentence(line, notice.start())):
        line = line[: notice.start()].rstrip()
    elif prohibition := _PROHIBITION.search(line, cut):
        ends = [end.end() for end in _SENTENCE_END.finditer(line, cut, prohibition.start())]
        line = line[: ends[-1] if ends else prohibition.start() if cut else 0].rstrip()
    if _BYLINE.fullmatch(line.strip()):
        return ""
    signature = _SIGNATURE.search(line, max(len(line) - _LONGEST_NOTICE, 0))
    if signature and (signature[0][0] in " /" or line[signature.start() - 2] == "다"):
        return line[: signature.start()]
    return line


def _starts_sentence(line: str, position: int) -> bool:
    before = line[:position].rstrip()
    return not before or before[-1] in '.!?”"'
