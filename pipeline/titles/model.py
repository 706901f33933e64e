"""The `titles` model: fitting in two phases, answering, and its stored form."""

from dataclasses import asdict
from pathlib import Path
from typing import Self

import numpy as np
import torch

from pipeline.base.console import log
from pipeline.base.device import choose_device, predicting
from pipeline.base.errors import MunseoError
from pipeline.base.files import read_versioned, write_json
from pipeline.metrics.rouge import rouge_l, words
from pipeline.nn.words import WordTable
from pipeline.runtime.prediction import Prediction
from pipeline.text.documents import Documents, Tokens
from pipeline.titles.examples import TitleExamples
from pipeline.titles.grounding import Body
from pipeline.titles.lexicon import Title, TitleVocabulary, is_content
from pipeline.titles.losses import Losses
from pipeline.titles.network import TitleNetwork
from pipeline.titles.ranking import BONUSES, CandidateRanker, TitleCandidate, make_candidates, mean_rouge_l
from pipeline.titles.reinforce import gamma
from pipeline.titles.search import SearchRules, beam_search
from pipeline.titles.settings import TitleSettings
from pipeline.titles.source import SelectedBody, read_sources
from pipeline.training.batches import make_batches
from pipeline.training.model import FitContext, Model
from pipeline.training.trainer import Objective, Trainer
from pipeline.training.weights import load_weights, save_weights

FORMAT = 1
_CHUNK = 1000  # documents whose candidates are held at once; also the most that validation reads
_HYPOTHESES = {"cpu": 256, "cuda": 2048}  # titles decoded in one step
_SAMPLES = 5


def _references(documents: Documents) -> list[list[str]]:
    return [tokens or [] for tokens in documents.title_tokens]


class TitleModel(Model[TitleSettings]):
    settings_class = TitleSettings
    target = "title"
    data_parallel = True

    network: TitleNetwork
    lexicon: TitleVocabulary
    language: str
    length_bonus: float = 0.0
    """The one chosen on validation, which the setting of that name overrides."""

    @property
    def longest(self) -> int:
        """The most tokens in a generated title."""
        return self.settings.max_tokens or max(self.lexicon.longest, self.settings.min_tokens)

    def fit(self, train: Documents, validation: Documents, context: FitContext) -> None:
        if not len(validation):
            raise MunseoError("No validation document has a title.", "Give the validation split some.")
        torch.manual_seed(self.settings.seed)
        self.language = context.language
        losses = self._build(train, context)
        if len(validation) > _CHUNK:
            validation = validation.take(np.linspace(0, len(validation) - 1, _CHUNK).astype(int))
        sources = read_sources(validation, self.settings)
        self._train(losses, validation, sources, context)
        if self.settings.beam > 1 and self.settings.length_bonus is None:
            self.choose_length_bonus(validation)

    def _build(self, train: Documents, context: FitContext) -> Losses:
        settings = self.settings
        read = zip(read_sources(train, settings), train.titles, _references(train), strict=True)
        pairs = [
            (source, Title.read(text or "", tokens, settings.punctuation)) for source, text, tokens in read
        ]
        pairs = [(source, title) for source, title in pairs if source.words and title.tokens]
        if not pairs:
            raise MunseoError(
                "No training document has both a body and a title.", "Check the `title` column."
            )
        if len(pairs) < len(train):
            log.warning(
                "%d training documents have an empty body or title, and are left out.",
                len(train) - len(pairs),
            )
        sources, titles = [source for source, _ in pairs], [title for _, title in pairs]
        self.lexicon = TitleVocabulary.build(titles, [source.text for source in sources], settings)
        if not (settings.copying or self.lexicon.words):
            raise MunseoError(
                "No word is in enough titles to be learned, and copying is off.",
                "Set `copying: true`, or lower `min_title_count`.",
            )
        sized = settings.model_copy(update={"width": settings.width or settings.hidden})
        tokens = Tokens.from_lists([source.words] for source in sources)
        table = WordTable.build(tokens, settings if context.features else sized, context.features)
        self.network = TitleNetwork(table, len(self.lexicon), settings)
        return Losses(
            self.network, self.lexicon, TitleExamples(sources, table, self.lexicon, titles, settings.copying)
        )

    def _train(
        self, losses: Losses, validation: Documents, sources: list[SelectedBody], context: FitContext
    ) -> None:
        settings, lengths = self.settings, losses.examples.lengths
        # Most bodies fill the budget, so it is the titles' lengths that decide how much a batch is padded.
        sort_by = np.array([len(target) for target in losses.examples.targets]) + lengths // 32 * 1000

        def validate(name: str) -> dict[str, float]:
            rankers = self._rankers(sources, beam=1)
            lines = [
                f"true:      {true}\ngenerated: {''.join(c.text for c in ranker.candidates)}\n"
                for true, ranker in zip(validation.titles[:_SAMPLES], rankers, strict=False)
            ]
            context.note(f"titles-{name}-{trainer.at.epoch + 1:02}.txt", "\n".join(lines))
            return {"validation_score": mean_rouge_l(rankers, _references(validation), 0.0)}

        forced = Objective(
            lengths, lambda rows, _: losses.forced(rows), lambda: validate("pretrain"), sort_by, "pretrain"
        )
        trainer = Trainer(self.network, settings, forced, context)
        trainer.fit()
        if not settings.reinforce_epochs:
            return
        steps = settings.reinforce_epochs * len(trainer.batches(0))
        mixed = Objective(
            lengths,
            lambda rows, step: losses.mixed(
                rows, gamma(step, steps, settings.gamma_start, settings.gamma_end), self.longest
            ),
            lambda: validate("reinforce"),
            name="reinforce",
        )
        second = {
            "epochs": settings.reinforce_epochs,
            "patience": settings.reinforce_epochs,  # γ must run its course
            "learning_rate": settings.reinforce_learning_rate,
        }
        trainer = Trainer(self.network, settings.model_copy(update=second), mixed, context)
        trainer.fit()

    def choose_length_bonus(self, validation: Documents) -> None:
        """Set `length_bonus` to the one with the highest ROUGE-L on these documents."""
        rankers = self._rankers(read_sources(validation, self.settings), self.settings.beam)
        self.length_bonus = max(
            BONUSES, key=lambda bonus: mean_rouge_l(rankers, _references(validation), bonus)
        )
        log.info("The length bonus that does best on validation is %g.", self.length_bonus)

    def _rankers(self, sources: list[SelectedBody], beam: int) -> list[CandidateRanker]:
        settings, network = self.settings, self.network
        candidates: list[list[TitleCandidate]] = [[] for _ in sources]
        filled = [i for i, source in enumerate(sources) if source.words]
        examples = TitleExamples([sources[i] for i in filled], network.table, self.lexicon)
        size = max(_HYPOTHESES.get(network.device.type, _HYPOTHESES["cpu"]) // beam, 1)
        with predicting(network):
            for rows in make_batches(examples.lengths, size, settings.batch_tokens):
                chosen = [examples.sources[row] for row in rows]
                bodies = [Body(source.text) for source in chosen]
                memory = network.encode(examples.batch(rows, network.device))
                found = beam_search(network, memory, self._rules(chosen, bodies, beam))
                for row, titles, source, body in zip(rows, found, chosen, bodies, strict=True):
                    candidates[filled[row]] = make_candidates(
                        titles, source, body, self.lexicon, self.language == "en"
                    )
        return [
            CandidateRanker(titles, settings.consensus and beam > 1, settings.avoid_unsupported)
            for titles in candidates
        ]

    def _rules(self, sources: list[SelectedBody], bodies: list[Body], beam: int) -> SearchRules:
        settings, size = self.settings, len(self.lexicon)
        positions = max(len(source.words) for source in sources)
        banned, once = np.zeros((2, len(sources), size + positions), bool)
        once[:, :size] = self.lexicon.content
        for row, (source, body) in enumerate(zip(sources, bodies, strict=True)):
            once[row, size : size + len(source.words)] = [is_content(word) for word in source.words]
            if settings.avoid_unsupported:
                banned[row, self.lexicon.unsupported_names(body)] = True
                banned[row, self.lexicon.source_ids(source)] = False
        width = size + positions if settings.copying else size
        masks = [torch.from_numpy(mask[:, :width]).to(self.network.device) for mask in (banned, once)]
        return SearchRules(
            beam,
            settings.min_tokens,
            self.longest,
            masks[0],
            None if settings.allow_repeats else masks[1],
            settings.length_bonus or 0.0,
        )

    def generate(self, documents: Documents) -> list[list[TitleCandidate]]:
        """Up to `top` titles for each document, best first. A body with no tokens has none."""
        settings = self.settings
        titles: list[list[TitleCandidate]] = []
        bonus = self.length_bonus if settings.length_bonus is None else settings.length_bonus
        for start in range(0, len(documents), _CHUNK):
            chunk = documents.take(range(start, min(start + _CHUNK, len(documents))))
            rankers = self._rankers(read_sources(chunk, settings), settings.beam)
            titles.extend(ranker.best(bonus, settings.top) for ranker in rankers)
        return titles

    def answer(self, documents: Documents) -> list[Prediction]:
        answers = []
        for titles in self.generate(documents):
            answer: Prediction = {"title": titles[0].text if titles else ""}
            if self.settings.top > 1:
                answer["alternatives"] = [title.text for title in titles[1:]]
            if lacking := list(dict.fromkeys(item for title in titles for item in title.unsupported)):
                answer["unsupported"] = lacking
            answers.append(answer)
        return answers

    def score(self, documents: Documents) -> float:
        """Mean ROUGE-L of the generated tokens."""
        scores = [
            rouge_l(words(titles[0].tokens), words(reference)) if titles else 0.0
            for titles, reference in zip(self.generate(documents), _references(documents), strict=True)
        ]
        return sum(scores) / max(len(scores), 1)

    def use_device(self, name: str) -> None:
        self.network.to(choose_device(name))

    def save(self, folder: Path) -> None:
        stored = {
            "language": self.language,
            "length_bonus": self.length_bonus,
            "lexicon": asdict(self.lexicon),
        }
        write_json(folder / "titles.json", {"format": FORMAT, **stored}, indent=None)
        self.network.table.write(folder)
        save_weights(self.network, folder / "weights.safetensors")

    @classmethod
    def load(cls, folder: Path, settings: TitleSettings) -> Self:
        model, stored = cls(settings), read_versioned(folder / "titles.json", FORMAT)
        model.language, model.length_bonus = stored["language"], stored["length_bonus"]
        model.lexicon = TitleVocabulary(**stored["lexicon"])
        model.network = TitleNetwork(WordTable.read(folder), len(model.lexicon), settings).eval()
        load_weights(model.network, folder / "weights.safetensors")
        return model
