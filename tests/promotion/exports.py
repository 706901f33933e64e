"""Made-up exports on which a linear model is right about four times in five, and models trained on them."""

import random
import zlib
from dataclasses import replace
from functools import cache

from pipeline.corpus.groups import group_texts
from pipeline.models import model_class
from pipeline.promotion.contender import Contender
from pipeline.promotion.decide import Rules, decide
from pipeline.runtime.model import TrainedModel
from pipeline.text.documents import Documents
from pipeline.text.processor import TextProcessor
from pipeline.text.settings import CleanSettings
from pipeline.text.words import split_words
from pipeline.training.model import FitContext
from pipeline.training.saving import save_model

CLASSES = ["billing", "delivery", "login", "returns"]


@cache
def _word(*seed):
    return "".join(random.Random(str(seed)).choices("bcdfghklmnprstvaeiou", k=6))


def export(count, seed=0, classes=CLASSES):
    """Texts and labels. A quarter of each text's words tell its class."""
    rng = random.Random(seed)
    labels = rng.choices(classes, k=count)
    return [
        (
            " ".join(
                _word(label if rng.random() < 0.25 else rng.choice([*classes, 0, 0, 0]), rng.randrange(25))
                for _ in range(12)
            ),
            label,
        )
        for label in labels
    ]


def relabelled(rows, labels):
    return [(text, label) for (text, _), label in zip(rows, labels, strict=True)]


def rewritten(rows, change):
    return [(change(text, label), label) for text, label in rows]


def shuffled(rows, seed=0):
    return relabelled(rows, random.Random(seed).sample([label for _, label in rows], len(rows)))


def shifted(rows):
    return relabelled(rows, [label for _, label in [rows[-1], *rows[:-1]]])


def contender(folder, rows, name="linear", ids=False, groups=None, **settings):
    """A tenth of the groups are validation. With `ids`, a row's key is its position, and else its text."""
    texts, labels = zip(*rows, strict=True)
    keys = [f"k{row if ids else zlib.crc32(text.encode()):016x}" for row, text in enumerate(texts)]
    found = group_texts(texts, groups).ids
    whole = replace(Documents.of(texts, split_words, labels), keys=keys, stored_groups=found)
    in_validation = found // 10 % 10 == 0
    parts = [whole.take((~in_validation).nonzero()[0]), whole.take(in_validation.nonzero()[0])]
    kind = model_class(name)
    model = kind(kind.settings_class.parse(settings or {"c": 0.5, "naive_bayes": False}, name))
    model.fit(*parts, FitContext("en"))
    folder.mkdir()
    save_model(folder, name, model, TextProcessor("en", CleanSettings()), *parts)
    documents = Documents.joined(*parts)
    return Contender(TrainedModel.load(folder), documents, documents.texts)


def challenge(challenger, champion, **rules):
    old = Contender(champion.model, challenger.documents, challenger.texts)
    return decide(challenger, old, Rules(**{"min_rows": 30, **rules}))
