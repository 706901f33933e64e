"""Made-up texts that exercise a model, for where its data is not at hand."""

import random

from pipeline.runtime.model import TrainedModel

_UNFAMILIAR = ["뷁쉛했습니다", "zqxjk", "3,500원", "ㅋㅋㅋ", "🙂"]


def sample_texts(model: TrainedModel, count: int) -> list[str]:
    """Sentences of the model's commonest training words, and of a few that it has never seen."""
    words = model.profile().words[:1000] + _UNFAMILIAR
    chance = random.Random(0)

    def sentence() -> str:
        return " ".join(chance.choices(words, k=chance.randint(2, 12))) + "."

    texts = [" ".join(sentence() for _ in range(chance.randint(1, 3))) for _ in range(count - 1)]
    return [*texts, " ".join([*_UNFAMILIAR, sentence()])]
