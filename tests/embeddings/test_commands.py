import unicodedata

import pytest
from gensim.models import KeyedVectors

from pipeline.base.errors import MunseoError
from pipeline.cli.vectors import export, neighbours
from pipeline.embeddings.vectors import FILE
from tests.embeddings.corpora import build


def test_neighbours_are_those_that_gensim_finds_in_the_export(tmp_path, capsys):
    build("jamo").save(tmp_path)
    export(str(tmp_path), tmp_path / "out.bin")
    neighbours(str(tmp_path), unicodedata.normalize("NFD", "택배"), top=8)
    printed = dict(line.split("\t") for line in capsys.readouterr().out.splitlines())
    theirs = KeyedVectors.load_word2vec_format(tmp_path / "out.bin", binary=True).most_similar("택배", topn=8)
    assert {word: float(cosine) for word, cosine in printed.items()} == pytest.approx(dict(theirs), abs=1e-3)
    assert (tmp_path / FILE).stat().st_mode == (tmp_path / "out.bin").stat().st_mode


def test_an_export_that_cannot_be_written_is_the_users_mistake(tmp_path):
    build("sg").save(tmp_path)
    with pytest.raises(MunseoError, match="Could not write"):
        export(str(tmp_path), tmp_path / FILE / "out.txt")
