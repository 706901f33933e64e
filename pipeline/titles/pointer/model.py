"""The `titles` model: fitting in two phases, searching, and its stored form."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch

from pipeline.base.errors import MunseoError
from pipeline.nn.words import WordTable
from pipeline.text.documents import Documents, Tokens
from pipeline.titles.base import Titler, Validate
from pipeline.titles.grounding import Body
from pipeline.titles.pointer.examples import TitleExamples
from pipeline.titles.pointer.lexicon import Title, TitleVocabulary, is_content
from pipeline.titles.pointer.losses import Losses
from pipeline.titles.pointer.network import TitleNetwork
from pipeline.titles.pointer.readable import write_out
from pipeline.titles.pointer.reinforce import gamma
from pipeline.titles.pointer.search import SearchRules, beam_search
from pipeline.titles.pointer.settings import TitleSettings
from pipeline.titles.pointer.source import SelectedBody, read_sources
from pipeline.titles.ranking import Draft
from pipeline.training.batches import make_batches
from pipeline.training.model import FitContext
from pipeline.training.trainer import Objective, Trainer
from pipeline.training.weights import load_weights, save_weights

_HYPOTHESES = {"cpu": 256, "cuda": 2048}  # titles decoded in one step

Pairs = tuple[list[SelectedBody], list[Title]]


class TitleModel(Titler[TitleSettings, SelectedBody]):
    settings_class = TitleSettings

    network: TitleNetwork
    lexicon: TitleVocabulary

    @property
    def longest(self) -> int:
        """The most tokens in a generated title."""
        return self.settings.max_tokens or max(self.lexicon.longest, self.settings.min_tokens)

    def read_bodies(self, documents: Documents) -> list[SelectedBody]:
        return read_sources(documents, self.settings)

    def references(self, documents: Documents) -> list[list[str]]:
        return [tokens or [] for tokens in documents.title_tokens]

    def learn(self, train: Documents, validate: Validate, context: FitContext) -> None:
        sources, titles = self.pairs(train)
        self._build(sources, titles, context)
        losses = self.losses(sources, titles)
        self.teacher_forcing(losses, validate, context)
        if self.settings.reinforce_epochs:
            self.reinforce(losses, validate, context)

    def pairs(self, train: Documents) -> Pairs:
        """The selected bodies and their titles, where the tokenizer left something of both."""
        texts = zip(train.titles, self.references(train), strict=True)
        titles = [Title.read(text or "", tokens, self.settings.punctuation) for text, tokens in texts]
        sources = self.read_bodies(train)
        kept = [i for i, source in enumerate(sources) if source.words and titles[i].tokens]
        return [sources[i] for i in kept], [titles[i] for i in kept]

    def _build(self, sources: list[SelectedBody], titles: list[Title], context: FitContext) -> None:
        settings = self.settings
        self.lexicon = TitleVocabulary.build(titles, self.grounding, settings)
        if not (settings.copying or self.lexicon.words):
            raise MunseoError(
                "No word is in enough titles to be learned, and copying is off.",
                "Set `copying: true`, or lower `min_title_count`.",
            )
        sized = settings.model_copy(update={"width": settings.width or settings.hidden})
        tokens = Tokens.from_lists([source.words] for source in sources)
        table = WordTable.build(tokens, settings if context.features else sized, context.features)
        self.network = TitleNetwork(table, len(self.lexicon), settings)

    def losses(self, sources: list[SelectedBody], titles: list[Title]) -> Losses:
        """The network's losses on these pairs."""
        examples = TitleExamples(sources, self.network.table, self.lexicon, titles, self.settings.copying)
        return Losses(self.network, self.lexicon, examples)

    def teacher_forcing(self, losses: Losses, validate: Validate, context: FitContext) -> None:
        """The first phase, from the network as it stands."""
        lengths = losses.examples.lengths
        # Most bodies fill the budget, so it is the titles' lengths that decide how much a batch is padded.
        sort_by = np.array([len(target) for target in losses.examples.targets]) + lengths // 32 * 1000
        forced = Objective(
            lengths,
            lambda rows, _: losses.forced(rows),
            lambda: validate(f"pretrain-{trainer.at.epoch + 1:02}"),
            sort_by,
            "pretrain",
        )
        trainer: Trainer = Trainer(self.network, self.settings, forced, context)
        trainer.fit()

    def reinforce(self, losses: Losses, validate: Validate, context: FitContext) -> None:
        """The second phase: the mixed loss, from the network as it stands."""
        settings = self.settings

        def loss(rows: np.ndarray, step: int) -> tuple[torch.Tensor, dict[str, float]]:
            return losses.mixed(
                rows, gamma(step, steps, settings.gamma_start, settings.gamma_end), self.longest
            )

        mixed = Objective(
            losses.examples.lengths,
            loss,
            lambda: validate(f"reinforce-{trainer.at.epoch + 1:02}"),
            name="reinforce",
        )
        second = {
            "epochs": settings.reinforce_epochs,
            "patience": settings.reinforce_epochs,  # γ must run its course
            "learning_rate": settings.reinforce_learning_rate,
        }
        trainer: Trainer = Trainer(self.network, settings.model_copy(update=second), mixed, context)
        steps = settings.reinforce_epochs * len(trainer.batches(0))
        trainer.fit()

    def search(self, bodies: list[SelectedBody], beam: int) -> list[list[Draft]]:
        network, drafts = self.network, list[list[Draft]]([] for _ in bodies)
        filled = [i for i, source in enumerate(bodies) if source.words]  # punctuation may have been all
        examples = TitleExamples([bodies[i] for i in filled], network.table, self.lexicon)
        size = max(_HYPOTHESES.get(network.device.type, _HYPOTHESES["cpu"]) // beam, 1)
        for rows in make_batches(examples.lengths, size, self.settings.batch_tokens):
            chosen = [examples.sources[row] for row in rows]
            memory = network.encode(examples.batch(rows, network.device))
            found = beam_search(network, memory, self._rules(chosen, beam))
            for row, titles, source in zip(rows, found, chosen, strict=True):
                drafts[filled[row]] = write_out(titles, source, self.lexicon, trim=self.completeness is None)
        return drafts

    def _rules(self, sources: list[SelectedBody], beam: int) -> SearchRules:
        settings, size = self.settings, len(self.lexicon)
        positions = max(len(source.words) for source in sources)
        banned, once = np.zeros((2, len(sources), size + positions), bool)
        once[:, :size] = self.lexicon.content
        for row, source in enumerate(sources):
            once[row, size : size + len(source.words)] = [is_content(word) for word in source.words]
            if settings.avoid_unsupported:
                banned[row, self.lexicon.unsupported_names(Body(source.text))] = True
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

    def write(self, folder: Path) -> dict[str, Any]:
        self.network.table.write(folder)
        save_weights(self.network, folder / "weights.safetensors")
        return {"lexicon": asdict(self.lexicon)}

    def read(self, folder: Path, stored: dict[str, Any]) -> None:
        self.lexicon = TitleVocabulary(**stored["lexicon"])
        self.network = TitleNetwork(WordTable.read(folder), len(self.lexicon), self.settings)
        load_weights(self.network, folder / "weights.safetensors")
