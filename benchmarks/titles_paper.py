"""The five configurations of Cho and Kim (2020) on the press releases, each before and after REINFORCE.

Teacher forcing runs until validation stops improving, first on TextRank's 100 tokens. The configurations that read
another part of a body go on from that network, until validation stops improving again.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.corpora import arguments
from benchmarks.measure import print_table
from benchmarks.title_data import TitleSet, press
from benchmarks.titles import COLUMNS, cells, kept, new_titler, write_titles
from pipeline.base.files import read_json
from pipeline.text.documents import Documents
from pipeline.titles.base import Validate
from pipeline.titles.evaluate import Yardstick, retokenized
from pipeline.titles.pointer.losses import Losses
from pipeline.titles.pointer.model import TitleModel
from pipeline.training.model import FitContext

SMALL = {"hidden": 64, "title_words": 4000, "learning_rate": 0.008}
STARTS = {
    "paper-rouge": "paper-attention",
    "paper-100": "paper-100",
    "paper-80": "paper-80",
    "paper-50": "paper-50",
}
"""Each configuration with a reward, and the one whose teacher forcing it starts from."""
_GOING_ON = {"learning_rate": 0.002, "patience": 2}


def _lessons(model: TitleModel, data: TitleSet, context: FitContext) -> tuple[Losses, Validate]:
    documents, validation = model.examples(data.train, data.validation)
    return model.losses(*model.pairs(documents)), model.validator(validation, context)


def pretrained(preset: str, data: TitleSet) -> Path:
    given = {"preset": preset, **SMALL, "reinforce_epochs": 0}

    def train(context: FitContext) -> TitleModel:
        if preset != "paper-100":
            model = TitleModel.open(pretrained("paper-100", data), given | _GOING_ON)
            model.teacher_forcing(*_lessons(model, data, context), context)
        else:
            model = new_titler("titles", given)
            model.fit(data.train, data.validation, context)
        return model

    return kept(f"{preset}-forced", given, data.text.language, train)


def reinforced(preset: str, changes: dict[str, Any], data: TitleSet) -> Path:
    given = {"preset": preset, **SMALL, **changes}

    def train(context: FitContext) -> TitleModel:
        model = TitleModel.open(pretrained(STARTS[preset], data), given)
        model.reinforce(*_lessons(model, data, context), context)
        return model

    return kept(f"{preset}-reinforced", given, data.text.language, train)


def rows(
    presets: list[str], changes: dict[str, Any], data: TitleSet, scored: Documents
) -> Iterator[list[str]]:
    yardstick = Yardstick(scored)

    def row(name: str, preset: str, folder: Path) -> list[str]:
        titles = write_titles(TitleModel.open(folder, {"preset": preset, **SMALL}), scored)
        training = read_json(folder / "training.json")
        scores = cells(yardstick, titles, retokenized(titles, data.text.tokenizer.tokenize))
        length = sum(len(title.split()) for title in titles) / len(titles)
        minutes = training["seconds"] / 60
        return [name, *scores, f"{length:.1f}", str(len(training["curve"])), f"{minutes:.1f}"]

    for preset in presets:
        start = STARTS[preset]
        yield row(f"{start}, teacher forcing", start, pretrained(start, data))
        yield row(f"{preset}, REINFORCE", preset, reinforced(preset, changes, data))


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("presets", nargs="+", choices=STARTS)
    parser.add_argument("--settings", default={}, type=json.loads, help="JSON of settings for REINFORCE")
    parser.add_argument("--test", action="store_true", help="score the test part, and not validation")
    options = parser.parse_args()
    data = press(options.data_dir)
    scored = data.test if options.test else data.validation
    header = ["", *COLUMNS, "Words", "Epochs", "Minutes"]
    print_table(header, rows(options.presets, options.settings, data, scored))


if __name__ == "__main__":
    main()
