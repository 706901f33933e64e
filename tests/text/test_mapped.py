"""Memory-mapped columns against plain lists."""

import pickle
import tracemalloc

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from hypothesis import given
from hypothesis import strategies as st

from pipeline.text.documents import Tokens
from pipeline.text.mapped import MappedTexts, join_texts, take_texts
from pipeline.text.parquet import FORMAT, read_documents, read_texts
from tests import toy

TEXTS = st.lists(st.text("가a😀\n\0", max_size=4), max_size=8)
SENTENCES = st.lists(
    st.lists(st.lists(st.sampled_from("가나다라"), min_size=1, max_size=3), max_size=3), max_size=4
)


@given(TEXTS, TEXTS, st.data())
def test_mapped_texts_behave_as_a_list_does(texts, more, data):
    mapped = MappedTexts.of(texts)
    part = data.draw(st.slices(len(texts)))
    rows = np.arange(len(texts))[part]
    assert (list(mapped), mapped[part], [mapped[row] for row in rows]) == (texts, texts[part], texts[part])
    assert list(join_texts(take_texts(mapped, rows), more)) == texts[part] + more
    assert pickle.loads(pickle.dumps(mapped)) == texts  # as it is sent to a cluster
    assert (mapped == more) == (texts == more)


@given(
    rows=st.lists(st.tuples(st.text("가a😀\n\0", max_size=4), st.sampled_from(["train", "test"])), max_size=8)
)
def test_a_files_texts_are_read_as_they_were_written(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "texts.parquet"
    schema = pa.schema({"text": pa.string(), "split": pa.string()}, {"munseo.format": str(FORMAT)})
    pq.write_table(
        pa.Table.from_pylist([{"text": text, "split": split} for text, split in rows], schema), path
    )
    assert read_texts(path, ["train"], "text") == [text for text, split in rows if split == "train"]


@given(SENTENCES, SENTENCES)
def test_joined_tokens_are_those_of_the_joined_lists(first, second):
    joined = Tokens.joined(Tokens.from_lists(first), Tokens.from_lists(second))
    assert list(joined) == first + second
    assert joined.counts().tolist() == Tokens.from_lists(first + second).counts().tolist()


def test_a_data_sets_texts_and_tokens_are_not_held_in_memory(tmp_path):
    texts = [" ".join(toy.FILLER * 40)] * 300
    path = toy.write_tokenized(tmp_path / "documents.parquet", toy.read(texts))
    read_documents(path, ["train"])  # the first call imports modules
    tracemalloc.start()
    documents = read_documents(path, ["train"])
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (documents.texts, documents.tokens.flat(299)) == (texts, toy.FILLER * 40)
    assert held < len(documents.tokens.ids)  # under a byte for each token
