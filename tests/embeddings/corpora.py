"""A small generated corpus in which words of one topic share their contexts."""

import tempfile
from pathlib import Path

import numpy as np

from pipeline.base.locate import Locator
from pipeline.embeddings.methods import method_class
from pipeline.text.documents import Tokens

TOPICS = [
    ["배송됐어요", "택배", "도착", "상자", "운송장", "기사님"],
    ["야구", "투수", "홈런", "타자", "경기장", "우승했다"],
    ["국회", "예산안", "법률", "의원", "표결", "통과시켰다"],
]


def topic_tokens(sentences=300):
    random = np.random.default_rng(0)
    return Tokens.from_lists([random.choice(TOPICS[i % 3], 8).tolist()] for i in range(sentences))


def build(method, tokens=None, rows=None, **given):
    small = {"width": 24, "epochs": 4, "threads": 1, "subsample": 0}
    settings = method_class(method).parse(small | given, method)
    with tempfile.TemporaryDirectory() as name:
        folder, report = Path(name), ([] if rows is None else rows).append
        return settings.build(
            topic_tokens() if tokens is None else tokens, Locator(folder, folder), folder, report
        )
