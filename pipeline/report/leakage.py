"""A score that is too good to be true."""

from pipeline.report.phrases import Phrase, say
from pipeline.report.scores import MIN_ROWS, Result, held_out_rows, held_out_score

MIN_SUSPICIOUS_SCORE = 0.99


def leakage_warning(model: Result) -> Phrase | None:
    """Return a warning if a classifier's held-out score is nearly perfect."""
    if "held_out" not in model or held_out_rows(model) < MIN_ROWS:
        return None
    if held_out_score(model) < MIN_SUSPICIOUS_SCORE:
        return None
    return say(
        "A score of {:.1%} is rare on real text, and often means leakage: the text gives the label away, as an "
        "agent's reply or a template does. Check that `text` holds only what a new row will have.",
        "실제 데이터에서 {:.1%}는 드문 점수로, 정답 누수인 경우가 많습니다. 상담원의 답변이나 양식처럼 "
        "레이블을 알려 주는 내용이 텍스트에 들어 있을 수 있습니다. "
        "`text`가 새 데이터에도 있을 내용만 담고 있는지 확인하세요.",
        held_out_score(model),
    )
