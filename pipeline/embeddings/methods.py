"""The methods of the embed stage. Each is named, not imported, so that it reruns only for its own edits."""

from pipeline.base.lazy import pick
from pipeline.embeddings.base import Method

METHODS = {
    "word2vec": "pipeline.embeddings.word2vec:Word2Vec",
    "jamo": "pipeline.embeddings.skipgram:Ch4Jm",
    "sg": "pipeline.embeddings.skipgram:SkipGram",
    "ch": "pipeline.embeddings.skipgram:Ch",
    "jm": "pipeline.embeddings.skipgram:Jm",
    "ch4+jm": "pipeline.embeddings.skipgram:Ch4Jm",
    "ch6+jm": "pipeline.embeddings.skipgram:Ch6Jm",
    "kiwi": "pipeline.embeddings.kiwi:KiwiVectors",
    "file": "pipeline.embeddings.outside:OutsideVectors",
}


def method_class(name: str) -> type[Method]:
    return pick(METHODS, name, "embedding method")
