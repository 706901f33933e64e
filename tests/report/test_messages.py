"""Every message that a stage writes has its Korean, and keeps it through JSON and MLflow's tags."""

import ast
import json
from pathlib import Path
from string import Formatter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import pipeline
from pipeline.base.messages import join_messages, list_some, message, restore_messages, with_messages
from pipeline.promotion.decision import Decision
from pipeline.promotion.diff import DataDiff
from pipeline.report.messages import KOREAN, translated


def calls_of_message():
    """The id, the English pattern and the names of the values of each call in the source."""
    for file in Path(pipeline.__file__).parent.rglob("*.py"):
        source = file.read_text(encoding="utf-8")
        for node in ast.walk(ast.parse(source)) if "message(" in source else ():
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "message":
                message_id, english = map(ast.literal_eval, node.args)
                yield message_id, english, {keyword.arg for keyword in node.keywords}


def fields(pattern):
    return {field for _, field, _, _ in Formatter().parse(pattern) if field is not None}


def stored(record):
    return restore_messages(json.loads(json.dumps(with_messages(record))))


def test_no_message_lacks_its_korean_and_no_korean_is_left_over():
    calls = list(calls_of_message())
    assert {message_id for message_id, _, _ in calls} == KOREAN.keys()
    assert len({call[:2] for call in calls}) == len(KOREAN), "one id stands for two sentences"
    for message_id, english, values in calls:
        assert fields(english) == fields(KOREAN[message_id]) == values, message_id


def test_a_reworded_message_keeps_its_korean():
    reworded = message(
        "data_shrunk", "Just {now:,} of {before:,} rows remain.", before=np.int64(4000), now=100
    )
    said = translated(stored({"guards": [reworded]})["guards"][0])
    assert said.english == "Just 100 of 4,000 rows remain."
    assert said.korean == "학습할 데이터가 4,000건에서 100건으로 줄었습니다."


def test_what_an_earlier_release_stored_is_shown_in_english():
    earlier = restore_messages({"reason": "It is the first {0} version."})
    assert translated(earlier["reason"]).korean == "It is the first {0} version."
    assert translated(stored({"reason": message("retired", "Gone.")})["reason"]).korean == "Gone."
    assert Decision.recalled(True, "Old.", {"changes": "One.\nTwo."}).changes == ["One.", "Two."]


def test_a_decision_keeps_its_korean_in_a_versions_tags():
    classes = {"가": 500, "나": 500, "다": 9}, {"가": 100, "나": 900, "라": 9}
    diff = DataDiff((1009, 1009), classes, 4, {"마": "가"}, added=1200, removed=0, relabelled=3)
    decision = Decision(True, message("first_version", "It is the first version."), changes=diff.sentences())
    tags = {name: str(value) for name, value in decision.tags().items() if value is not None}
    recalled = Decision.recalled(True, tags["reason"], tags)
    assert translated(recalled.reason).korean == KOREAN["first_version"]
    korean = translated(join_messages(recalled.changes)).korean
    assert korean.startswith("데이터 변화: 추가 1,200건, 삭제 0건, 레이블 변경 3건.")
    assert "합치거나 이름을 바꾼 클래스: '마' → '가'." in korean
    assert korean.endswith("비중이 달라진 클래스: '가' 50% → 10%, '나' 50% → 89%.")


@given(st.lists(st.text("{}0'a가 ,", max_size=4), min_size=1, max_size=5))
def test_any_class_names_stay_as_typed_in_both_languages(names):
    added = message("classes_added", "Classes added: {classes}.", classes=list_some(names, 3))
    said = translated(stored({"changes": [join_messages([added])]})["changes"][0])
    more = len(names) - 3
    assert said.english == added
    assert said.korean == f"새 클래스: {', '.join(names[:3])}{f' 외 {more}개' if more > 0 else ''}."
