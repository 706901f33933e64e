import json
import logging

import pytest

from pipeline.base.errors import MunseoError
from pipeline.graph.graph import Graph
from pipeline.graph.settings import GraphSettings
from pipeline.graph.words import choose_words
from tests.graph.corpora import row, rows, write_graph
from tests.graph.oracle import tokens_of


def stored(folder):
    return {path.name: path.read_bytes() for path in (folder / "graph").iterdir()}


def test_an_inductive_graph_holds_nothing_of_held_out_text(tmp_path):
    unlabelled = row(["새말"] * 5, None, "train")
    statistics = write_graph(tmp_path / "a", [*rows(), unlabelled])
    write_graph(tmp_path / "b", [*rows(validation=1, test=40), unlabelled])
    assert stored(tmp_path / "a") == stored(tmp_path / "b")
    graph = Graph.load(tmp_path / "a/graph")
    assert (statistics["documents"], graph.labelled.sum()) == (61, 60)
    assert "새말" in graph.words


def test_a_transductive_graph_holds_every_split_and_says_so(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("munseo"), "handlers", [caplog.handler])
    with caplog.at_level(logging.INFO, "munseo"):
        statistics = write_graph(tmp_path, [*rows(), row([], "환불", "test")], preset="paper")
    assert (statistics["documents"], statistics["isolated_documents"]) == (91, 1)
    assert "only-test" in Graph.load(tmp_path / "graph").words
    assert f"Transductive graph: {statistics['nodes']} nodes" in caplog.text
    assert "no word in the graph: 1" in caplog.text


def test_a_stop_word_file_is_a_side_file_and_is_stored_by_content(tmp_path):
    (tmp_path / "stop.txt").write_text("배송\r\n\r\nSIZE\r\n", encoding="utf-8-sig")
    write_graph(tmp_path, rows(), stop_words="stop.txt")
    graph = Graph.load(tmp_path / "graph")
    assert {"배송", "size", "택배"} & set(graph.words) == {"택배"}
    assert GraphSettings(stop_words="stop.txt").side_files() == ["stop.txt"]
    assert graph.settings.side_files() == GraphSettings().side_files() == []


def test_a_stop_word_file_in_another_encoding_is_refused(tmp_path):
    (tmp_path / "stop.txt").write_text("배송", encoding="cp949")
    with pytest.raises(MunseoError, match=r"stop\.txt.*UTF-8"):
        write_graph(tmp_path, rows(), stop_words="stop.txt")


def test_defaults_keep_grammar_in_short_text_and_thin_long_text():
    short = tokens_of([["not", "good", "!"], ["good", "film", "not", "good", "!"]])
    assert choose_words(short, GraphSettings(), "en") == ["good", "!", "not"]
    long = tokens_of([["The", "interest", "rate", "."] * 50 + ["rare"]])
    assert choose_words(long, GraphSettings(), "en") == ["interest", "rate"]


def test_a_graph_with_no_words_is_refused(tmp_path):
    with pytest.raises(MunseoError, match=r"No word is left.*min_count"):
        write_graph(tmp_path, rows(), min_count=1000)


def test_a_newer_graph_is_refused(tmp_path):
    write_graph(tmp_path, rows())
    (tmp_path / "graph/graph.json").write_text(json.dumps({"format": 99}), encoding="utf-8")
    with pytest.raises(MunseoError, match="format version 99"):
        Graph.load(tmp_path / "graph")
