"""JSON as corpora and annotation tools write it. The text is model-written."""

import json

import pytest

from pipeline.base.errors import MunseoError
from pipeline.corpus.read import read_rows
from pipeline.corpus.settings import ReadSettings
from tests.corpus.support import items, pairs, prepared, save, warned

CLASSES = ["문화", "경제", "체육"] * 4
TITLES = [f"솔내시, {number}번째 도서관 연다" for number in range(12)]
STORIES = [
    [f"시는 {number}번째 도서관을 연다고 밝혔다.", f"공사에는 {number}개월이 걸렸다."] for number in range(12)
]
ARTICLES = list(zip(TITLES, STORIES, CLASSES, strict=True))
EXPECTED = [["\n".join(story), label] for _, story, label in ARTICLES]


def save_json(path, value):
    return save(path, json.dumps(value, ensure_ascii=False))


def folder_of(folder, document, name=lambda label: ""):
    for number, (title, story, label) in enumerate(ARTICLES):
        save_json(folder / name(label) / f"{number:02}.json", document(title, story, label))
    return folder


@pytest.mark.parametrize("text", [None, "text", "text.sentence"])
def test_text_as_lists_of_sentence_objects(tmp_path, text):
    def sentences(story):
        return [[{"index": n, "sentence": sentence, "marks": "0,2"}] for n, sentence in enumerate(story)]

    documents = [{"category": label, "title": t, "text": sentences(story)} for t, story, label in ARTICLES]
    assert (
        pairs(save_json(tmp_path / "a.json", {"name": "보기", "documents": documents}), text=text) == EXPECTED
    )


@pytest.mark.parametrize("text", [None, "paragraph.form"])
def test_paragraphs_under_documents_with_metadata(tmp_path, text):
    documents = [
        {
            "paragraph": [{"id": f"X.{number}.{n}", "form": form} for n, form in enumerate(story)],
            "id": f"X.{number}",
            "metadata": {"title": title, "topic": label},
        }
        for number, (title, story, label) in enumerate(ARTICLES)
    ]
    path = save_json(tmp_path / "a.json", {"id": "X", "metadata": {"title": "말뭉치"}, "document": documents})
    assert pairs(path, text=text) == EXPECTED
    assert [(item.id, item.title) for item in items(path)][1] == ("X.1", TITLES[1])
    with pytest.raises(MunseoError, match=r"whole path: paragraph\.form"):
        pairs(path, text="form")


def test_nested_data_is_never_silently_the_text(tmp_path, caplog):
    rows = [
        {"sentence_form": t, "annotation": [["제품 전체#" + "품질" * 9, [t, 0, 2], "no"]]} for t in TITLES
    ]
    path = save(tmp_path / "a.jsonl", "\n".join(map(json.dumps, rows)))
    assert pairs(path) == [[title, None] for title in TITLES]
    assert warned(prepared(tmp_path, path, text="annotation")[0], "is JSON or a list")
    cells = save(tmp_path / "a.csv", [["text"], *[[json.dumps({"body": title})] for title in TITLES]])
    assert warned(prepared(tmp_path, cells)[0], "is JSON or a list")
    caplog.clear()
    assert len(list(read_rows(cells, ReadSettings()))) == 12 and caplog.text.count("is JSON") == 1
    assert not warned(
        prepared(tmp_path, save(tmp_path / "b.csv", [["text"], ["[속보] 개관 [사진]"]]))[0], "JSON"
    )


def test_label_studio_json(tmp_path):
    def annotation(label):
        return {"id": 7, "result": [{"from_name": "kind", "type": "choices", "value": {"choices": [label]}}]}

    tasks = [
        {"id": n, "annotations": [annotation(label)] * (n % 3), "data": {"text": TITLES[n]}, "project": 3}
        for n, label in enumerate(CLASSES)
    ]
    path = save_json(tmp_path / "a.json", tasks)
    assert pairs(path) == [[TITLES[n], label if n % 3 else None] for n, label in enumerate(CLASSES)]
    assert [row.columns for row in read_rows(path, ReadSettings())] == tasks


def test_the_types_of_entities_are_not_the_label(tmp_path):
    rows = [{"text": title, "entities": [{"type": "LOC"}, {"type": "NUM"}]} for title in TITLES]
    assert pairs(save_json(tmp_path / "a.json", rows)) == [[title, None] for title in TITLES]


@pytest.mark.parametrize("text", [None, "content"])
def test_a_file_for_each_document_with_a_list_of_notes(tmp_path, text):
    def document(title, story, label):
        notes = [{"name": "검수자 가", "note": "이상 없음"}, {"name": "검수자 나", "note": "맞춤법 확인함"}]
        return {"category": label, "title": title, "content": "\n".join(story), "annotators": notes}

    folder = folder_of(tmp_path / "set", document)
    assert pairs(folder, text=text) == EXPECTED
    assert pairs(folder / "00.json", text=text) == EXPECTED[:1]
    save(folder / "12.json", '{"content": ')
    assert [(r["file"], r["reason"]) for r in prepared(tmp_path, folder)[2]] == [
        ("set/12.json", "not valid JSON")
    ]


def test_guesses_look_at_all_the_files_and_warn_once(tmp_path):
    def flat(title, story, _):
        return {"title": title, "slug": f"story-{title}", "length": 2, "sentences": story, "summaries": [0]}

    def nested(title, story, label):
        sentences = [{"sentenceNo": n, "sentenceContent": sentence} for n, sentence in enumerate(story)]
        source = {"newsCategory": label, "newsContent": "\n".join(story), "sentenceInfo": sentences}
        return {"source": source, "labeled": {"clickbaitClass": len(title) % 2}}

    found = items(folder_of(tmp_path / "flat", flat))
    assert [(item.title, item.label) for item in found] == [(title, None) for title in TITLES]
    card, documents, _ = prepared(tmp_path, folder_of(tmp_path / "nested", nested))
    assert [document["text"] for document in documents] == [text for text, _ in EXPECTED]
    assert sum("is taken as" in warning for warning in card["warnings"]) == 1


def test_json_documents_in_class_and_part_folders(tmp_path):
    for part in ("train", "test"):
        folder_of(tmp_path / "set" / part, lambda _, story, __: {"content": "\n".join(story)}, name=str)
    found = items(tmp_path / "set")
    assert sorted([item.text, item.label] for item in found if item.part == "test") == sorted(EXPECTED)
    assert found[0].file == "set/test/경제/01.json"
    assert {item.label for item in items(tmp_path / "set", label="none")} == {None}


def test_a_document_whose_text_is_only_in_its_list_can_be_named(tmp_path):
    def document(_, story, label):
        return {"category": label, "paragraphs": [{"text": text} for text in story]}

    assert pairs(folder_of(tmp_path / "set", document), text="paragraphs.text") == EXPECTED


@pytest.mark.parametrize(
    "remark", [{"description": "긴 설명 " * 99}, {"@odata.context": "https://" + "x" * 99}]
)
def test_a_remark_beside_the_rows_is_not_the_document(tmp_path, remark):
    for name in ("a", "b"):
        save_json(
            tmp_path / "set" / f"{name}.json", {**remark, "data": [{"text": title} for title in TITLES]}
        )
    assert [text for text, _ in pairs(tmp_path / "set")] == TITLES * 2


def test_corrected_annotations_keep_the_key(tmp_path):
    def key(opinion):
        rows = [{"sentence_form": TITLES[0], "annotation": [["제품 전체#품질", ["도서관", 0, 2], opinion]]}]
        return prepared(tmp_path, save_json(tmp_path / "a.json", rows))[1][0]["key"]

    assert key("positive") == key("negative")
