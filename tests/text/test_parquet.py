from pipeline.base.locate import Locator
from pipeline.corpus.prepare import prepare
from pipeline.corpus.settings import DatasetSettings
from pipeline.text.parquet import PARTS, read_documents
from pipeline.text.tokenize_file import tokenize_file
from pipeline.text.words import split_words
from tests import toy


def test_a_classifier_reads_the_subject_and_a_title_model_never_does(tmp_path):
    rows = [(f"제목{i}", text, label) for i, (text, label) in enumerate(toy.rows(60))]
    toy.write_csv(tmp_path / "a.csv", [*rows, ("제목뿐", "", rows[0][2])], ("제목", "내용", "유형"))
    entry = {"source": "a.csv", "text": ["제목", "내용"], "title": "제목", "label": "유형"}
    prepare(DatasetSettings.parse(entry, "a"), Locator(tmp_path, tmp_path), tmp_path)
    tokenize_file(tmp_path / "documents.parquet", path := tmp_path / "tokenized.parquet", split_words)

    labelled = read_documents(path, PARTS, "label")
    assert [labelled.tokens.flat(row)[0] for row in range(61)] == labelled.titles
    titled = read_documents(path, PARTS, "title")
    assert titled.keys == labelled.keys
    assert titled.texts == [text for _, text, _ in rows] + [""]
    assert not any("제목" in word for word in titled.tokens.words)
