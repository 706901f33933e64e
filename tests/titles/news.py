"""Made-up articles whose titles follow from their bodies, with a name in each that no other has."""

import random
from functools import cache
from itertools import chain

from pipeline.text.documents import Documents
from pipeline.text.tokenizers.simple import SimpleTokenizer
from pipeline.titles.pointer.model import TitleModel
from pipeline.titles.pointer.settings import TitleSettings
from pipeline.training.model import FitContext

tokenize = SimpleTokenizer().tokenize
SMALL = {"hidden": 16, "layers": 1, "epochs": 6, "learning_rate": 0.02, "dropout": 0.0, "device": "cpu"}


def documents(texts, titles=None):
    tokens = titles and [list(chain(*sentences)) for sentences in tokenize(titles)]
    return Documents.of(texts, tokenize(texts), None, titles, tokens)


def articles(count, seed):
    rng, texts, titles = random.Random(seed), [], []
    for _ in range(count):
        name = "Mc" + "".join(rng.choices("bdfgklmnprst", k=5)).title()
        amount, thing = rng.randrange(100, 999), rng.choice(["ships", "farms", "mills"])
        opening = rng.choice(["", "It rained. ", "Markets were calm on Monday. "])
        texts.append(f"{opening}The firm {name} said it had bought {amount} {thing} this year. Shares rose.")
        titles.append(f"{name}: buys {amount} {thing}")
    return documents(texts, titles)


def fit(context=None, count=96, **changes):
    model = TitleModel(TitleSettings.parse({**SMALL, **changes}, "test"))
    model.fit(articles(count, 0), articles(12, 1), context or FitContext("en"))
    return model


@cache
def trained():
    return fit()


def decoding(**changes):
    """The trained network under other settings."""
    model = TitleModel(TitleSettings.parse({**SMALL, **changes}, "test"))
    vars(model).update({**vars(trained()), "settings": model.settings})
    return model
