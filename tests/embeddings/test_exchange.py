import gzip
import tempfile
import unicodedata
import zipfile
from pathlib import Path

import numpy as np
import pytest
from gensim.models import KeyedVectors
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from pipeline.base.errors import MunseoError
from pipeline.base.locate import Locator
from pipeline.embeddings.exchange import export_vectors, import_vectors
from pipeline.embeddings.outside import OutsideVectors
from pipeline.embeddings.vectors import Vectors
from tests.embeddings.corpora import build, topic_tokens

WORDS = ["2024", "택배", "the", "1.5"]
TABLE = np.random.default_rng(0).normal(size=(4, 6)).astype(np.float32)


@pytest.mark.parametrize("suffix", ["", ".gz", ".bz2", ".xz"])
@pytest.mark.parametrize(("binary", "header"), [(False, False), (False, True), (True, True)])
def test_what_gensim_writes_is_read(tmp_path, suffix, binary, header):
    theirs, path = KeyedVectors(6), tmp_path / f"vectors{suffix}"
    theirs.add_vectors(WORDS, TABLE)
    theirs.save_word2vec_format(str(path), binary=binary, write_header=header)
    ours = import_vectors(path)
    assert ours.words == WORDS
    np.testing.assert_equal(ours.table, TABLE)
    assert import_vectors(path, max_words=2).words == WORDS[:2]


@pytest.mark.parametrize("name", ["v.txt", "v.bin", "v.vec.gz", "v.bin.bz2"])
def test_gensim_reads_what_is_exported(tmp_path, name):
    ours = build("jamo")
    export_vectors(ours, tmp_path / name)
    theirs = KeyedVectors.load_word2vec_format(tmp_path / name, binary=".bin" in name)
    assert theirs.index_to_key == ours.words
    np.testing.assert_allclose(theirs.vectors, ours.lookup(ours.words)[0], rtol=1e-6)


@given(arrays(np.float32, (4, 6), elements=st.floats(-9, 9, width=32)), st.sampled_from(["v.txt", "v.bin"]))
def test_any_table_survives_a_round_trip(table, name):
    with tempfile.TemporaryDirectory() as folder:
        export_vectors(Vectors(WORDS, table), Path(folder, name))
        np.testing.assert_allclose(import_vectors(Path(folder, name)).table, table, rtol=1e-6)


def test_spaces_inside_words_do_not_break_the_export(tmp_path):
    export_vectors(Vectors(["a b", "c\xa0d", "a_b", "e"], TABLE), tmp_path / "v.txt")
    theirs = KeyedVectors.load_word2vec_format(tmp_path / "v.txt")
    assert theirs.index_to_key == ["c_d", "a_b", "e"]
    np.testing.assert_allclose(theirs["a_b"], TABLE[2], rtol=1e-6)


def test_the_oddities_of_published_files(tmp_path):
    nfd = unicodedata.normalize("NFD", "택배")
    text = f"\ufeffthe 1 2 \r\n. . . 3 4\n\n{nfd} 5 6\nthe 7 8\n"
    with zipfile.ZipFile(tmp_path / "glove.zip", "w") as archive:
        archive.writestr("2d.txt", text)
        archive.writestr("3d.txt", "the 1 2 3")
    vectors = import_vectors(tmp_path / "glove.zip", member="2d.txt")
    assert vectors.words == ["the", ". . .", "택배"]
    assert vectors.table.tolist() == [[1, 2], [3, 4], [5, 6]]
    with pytest.raises(MunseoError, match=r"holds: 2d\.txt, 3d\.txt"):
        import_vectors(tmp_path / "glove.zip")


def test_the_wrong_width_is_refused_and_poor_coverage_is_said(tmp_path, caplog):
    (tmp_path / "v.txt").write_text("택배 1 2 3\n", encoding="utf-8")
    arguments = topic_tokens(), Locator(tmp_path, tmp_path), tmp_path, print
    with pytest.raises(MunseoError, match="are 3 wide, but `width` is 300"):
        OutsideVectors(source="v.txt", width=300).build(*arguments)
    assert OutsideVectors(source="v.txt", width=3).build(*arguments).words == ["택배"]
    assert "Check that its language" in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("v.txt", b"", "does not begin like"),
        ("v.txt", b"<html>Not found</html>", "does not begin like"),
        ("v.txt", b"0 3\n", "holds no vectors"),
        ("v.txt", b"a 0.1 0.2 0.3\nb 0.1 0.2\n", "line 2, ends in 2 numbers, not 3"),
        ("v.txt", b"a 0.1 0.2\nb 0.1 0.2 0.3\n", "line 2, ends in 3 numbers, not 2"),
        ("v.vec", b"1 5\na 0.125 0.25 0.375\n", "line 2, ends in 3 numbers, not 5"),
        ("v.vec", b"3 2\na 1 2\n", "announces 3 words and holds 1"),
        ("v.bin", b"2 2\na " + bytes(8) + b"b " + bytes(5), "announces 2 words and holds 1"),
        ("v.txt", b"a 1 nan\n", "'a' .* is not finite"),
        ("v.txt", "택배 1 2\n".encode("cp949"), "not UTF-8"),
        ("v.bin", bytes.fromhex("ba164f2f0c000000"), "whole fastText model"),
        ("v.gz", gzip.compress(b"a 1 2\n" * 99, mtime=0)[:-9], "Could not read"),
    ],
)
def test_bad_files_are_refused(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(MunseoError, match=message):
        import_vectors(tmp_path / name)


def test_a_gensim_pickle_is_named_and_not_opened(tmp_path):
    vectors = KeyedVectors(2)
    vectors.add_vectors(["택배"], [[1, 2]])
    vectors.save(str(tmp_path / "ko.bin"))
    with pytest.raises(MunseoError, match=r"pickle, as gensim.*save_word2vec_format"):
        import_vectors(tmp_path / "ko.bin")


@pytest.mark.parametrize("name", ["a #1?.TXT.GZ", "a.bin.xz", "a.txt.bz2"])
def test_compressed_files_of_any_name_are_written_and_read(tmp_path, name):
    export_vectors(Vectors(["택배"], np.array([[1, 2]], np.float32)), tmp_path / name)
    assert not (tmp_path / name).read_bytes().startswith(b"1 2")
    assert import_vectors(tmp_path / name).table.tolist() == [[1, 2]]
