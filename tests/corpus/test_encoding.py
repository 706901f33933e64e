import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.base.encoding import decode, detect_encoding
from pipeline.base.errors import MunseoError
from tests.corpus.support import HEADER, ROWS, as_csv

TABLE = as_csv([HEADER, *ROWS])
LONG = "The shop is open on weekdays and it closes at six. " * 200


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        *[(name, TABLE) for name in ("utf-8-sig", "cp949", "utf-16", "utf-16-le", "utf-16-be", "utf-32")],
        ("utf-16-le", "only plain letters"),
        ("cp949", "좋아요!!! ♥♥♥ ㅠㅠ ^^;;"),
        ("cp949", LONG + "배송"),
        ("cp1252", LONG[:700] + "I don’t mind. " + LONG),  # also valid CP949
        ("cp1252", "A £5 café in Zürich"),
        ("cp1252", "If you´ve seen it"),
        ("mac-roman", "The café isn’t open"),
        ("cp850", "The café in Zürich"),
    ],
    ids=lambda value: value[:12],
)
def test_the_documented_encodings_are_found(encoding, text):
    assert decode(text.encode(encoding)) == text


@given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0\ufeff")))
def test_valid_utf8_is_always_utf8(text):
    assert decode(text.encode(), declared="euc-kr") == text


@pytest.mark.parametrize("declared", ["utf-8", "iso-8859-1", "shift_jis", "nonsense", "zip", ""])
def test_the_bytes_overrule_a_wrong_declaration(declared):
    assert detect_encoding(TABLE.encode("cp949"), declared) == "cp949"


def test_a_true_declaration_adds_an_encoding():
    text = "今日の東京は晴れです。明日は雨が降るでしょう。"
    assert decode(text.encode("euc_jp"), declared="EUC-JP") == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp949"])
def test_a_corrupt_byte_is_named_or_replaced(encoding):
    data = TABLE.encode(encoding).replace("원합".encode(encoding), b"\xff")
    with pytest.raises(MunseoError, match=f"a.csv, line 3, .* {encoding.upper()}"):
        decode(data, "a.csv")
    assert decode(data, errors="replace") == TABLE.replace("원합", "\ufffd")


def test_corrupt_utf8_with_few_accents_is_not_taken_for_a_western_encoding():
    with pytest.raises(MunseoError, match="line 2"):
        decode((LONG + "a cliché\n").encode() + b"bro\xffken")
