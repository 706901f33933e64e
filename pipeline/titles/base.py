"""What every title model shares: clean training titles, grounding, reranking, and the form of an answer."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

import numpy as np
import torch
from torch import nn

from pipeline.base.console import log
from pipeline.base.device import choose_device, predicting
from pipeline.base.errors import MunseoError
from pipeline.base.files import read_versioned, write_json
from pipeline.metrics.rouge import is_word, rouge_l, words
from pipeline.runtime.prediction import Prediction
from pipeline.text.documents import Documents
from pipeline.titles.completeness import MIN_TITLES, Completeness
from pipeline.titles.confidence import Confidence, Signals
from pipeline.titles.grounding import Body, Grounding
from pipeline.titles.marks import capitalized
from pipeline.titles.ranking import BONUSES, CandidateRanker, Draft, TitleCandidate, mean_rouge_l
from pipeline.titles.settings import TitlerSettings
from pipeline.titles.tags import Tags
from pipeline.training.model import FitContext, Model

FORMAT = 3  # 1 had no grounding or completeness, and 2 no confidence
_CHUNK = 1000  # documents whose candidates are held at once; also the most that validation reads
_SAMPLES = 5

S = TypeVar("S", bound=TitlerSettings)
B = TypeVar("B")
Validate = Callable[[str], dict[str, float]]
"""Scores the network on the validation documents, and keeps sample titles under the name that it is given."""


class Titler(Model[S], Generic[S, B]):
    """A subclass learns a network and searches it for titles. `B` is a body as that network reads it."""

    target = "title"
    data_parallel = True

    network: nn.Module
    language: str
    grounding: Grounding
    completeness: Completeness | None = None
    confidence: Confidence | None = None
    """None if an earlier release stored it, or if no validation document got a title."""
    length_bonus: float = 0.0
    """The one chosen on validation, which the setting of that name overrides."""

    def prepare(self, train: Documents, context: FitContext) -> None:
        """Open what `read_bodies` needs, if anything."""

    @abstractmethod
    def learn(self, train: Documents, validate: Validate, context: FitContext) -> None:
        """Build and train `network`, on documents that all have a body and a title."""

    @abstractmethod
    def read_bodies(self, documents: Documents) -> list[B]:
        """Each body, cut to the budget."""

    @abstractmethod
    def search(self, bodies: list[B], beam: int) -> list[list[Draft]]:
        """The titles that a beam search finds for each of these bodies, none of which is empty."""

    @abstractmethod
    def references(self, documents: Documents) -> list[list[str]]:
        """The true titles, in the tokens that `search` gives."""

    @abstractmethod
    def write(self, folder: Path) -> dict[str, Any]:
        """Save the network. Returns what to keep in titles.json."""

    @abstractmethod
    def read(self, folder: Path, stored: dict[str, Any]) -> None:
        """Open what `write` saved."""

    def fit(self, train: Documents, validation: Documents, context: FitContext) -> None:
        settings = self.settings
        train, validation = self.examples(train, validation)
        titles = [title or "" for title in train.titles]
        self.language = context.language
        self.grounding = Grounding.learn(train)
        torch.manual_seed(settings.seed)
        self.prepare(train, context)
        self.learn(train, self.validator(validation, context), context)
        if settings.completeness and len(titles) >= MIN_TITLES:
            self.completeness = Completeness.learn(titles, train.texts, settings.seed)
        elif settings.completeness:
            log.info(
                "Learning what a complete title looks like takes %d titles, so it is left out.", MIN_TITLES
            )
        self.calibrate(validation)

    def examples(self, train: Documents, validation: Documents) -> tuple[Documents, Documents]:
        """The documents to learn from and to validate on, with their titles' ungrounded tags taken out."""
        if not len(validation):
            raise MunseoError("No validation document has a title.", "Give the validation split some.")
        pairs = zip(train.texts, train.titles, strict=True)
        usable = np.flatnonzero([is_word(body) and is_word(title or "") for body, title in pairs])
        if not len(usable):
            raise MunseoError(
                "No training document has both a body and a title.", "Check the `title` column."
            )
        if empty := len(train) - len(usable):
            log.warning("%d training documents have an empty body or title, and are left out.", empty)
            train = train.take(usable)
        if len(validation) > _CHUNK:
            validation = validation.take(np.linspace(0, len(validation) - 1, _CHUNK).astype(int))
        if not self.settings.strip_tags:
            return train, validation
        tags = Tags.learn(train)
        stripped = tags.strip_all(train)
        if changed := sum(old != new for old, new in zip(train.titles, stripped.titles, strict=True)):
            stock = f" Stock phrases: {', '.join(map(repr, sorted(tags.stock)[:10]))}." if tags.stock else ""
            log.info(
                "Took tags that the body gives no ground for out of %d training titles.%s", changed, stock
            )
        return stripped, tags.strip_all(validation)

    def validator(self, validation: Documents, context: FitContext) -> Validate:
        """Its score is the ROUGE-L of greedy titles."""
        bodies, references = self.read_bodies(validation), self.references(validation)

        def validate(name: str) -> dict[str, float]:
            rankers = self._rankers(validation, bodies, beam=1)
            lines = [
                f"true:      {true}\ngenerated: {''.join(c.text for c in ranker.candidates)}\n"
                for true, ranker in zip(validation.titles[:_SAMPLES], rankers, strict=False)
            ]
            context.note(f"titles-{name}.txt", "\n".join(lines))
            return {"validation_score": mean_rouge_l(rankers, references, 0.0)}

        return validate

    def calibrate(self, validation: Documents) -> None:
        """Choose `length_bonus`, and fit `confidence`, on the titles that the search finds for these documents."""
        rankers = self._rankers(validation, self.read_bodies(validation), self.settings.beam)
        references = self.references(validation)
        if self.settings.beam > 1 and self.settings.length_bonus is None:
            self.length_bonus = max(BONUSES, key=lambda bonus: mean_rouge_l(rankers, references, bonus))
            log.info("The length bonus that does best on validation is %g.", self.length_bonus)
        rows, scores = [], []
        for ranker, reference, text in zip(rankers, references, validation.texts, strict=True):
            for title in ranker.best(self._bonus, 1):
                rows.append(Signals.of(title, ranker, self._bonus, text))
                scores.append(rouge_l(words(title.tokens), words(reference)))
        self.confidence = Confidence.fit(rows, np.array(scores)) if rows else None

    @property
    def _bonus(self) -> float:
        return self.length_bonus if self.settings.length_bonus is None else self.settings.length_bonus

    def _rankers(self, documents: Documents, bodies: list[B], beam: int) -> list[CandidateRanker]:
        settings = self.settings
        filled = np.flatnonzero(documents.tokens.lengths).tolist()
        with predicting(self.network):
            found = dict(zip(filled, self.search([bodies[i] for i in filled], beam), strict=True))
        return [
            CandidateRanker(
                self._judge(found.get(i, []), text),
                settings.consensus and beam > 1,
                settings.avoid_unsupported,
            )
            for i, text in enumerate(documents.texts)
        ]

    def _judge(self, drafts: Sequence[Draft], text: str) -> list[TitleCandidate]:
        body, candidates = Body(text), []
        for draft in drafts:
            tags = Tags().ungrounded(draft.text, text) if self.settings.strip_tags else []
            lacking = [draft.text[start:end] for start, end in tags]
            lacking += self.grounding.unsupported(draft.text, body)
            complete = (
                self.completeness(draft.text) ** self.settings.completeness if self.completeness else 1.0
            )
            title = capitalized(draft.text) if self.language == "en" else draft.text
            candidates.append(
                TitleCandidate(title, draft.tokens, draft.log_probability, draft.flawed, lacking, complete)
            )
        return candidates

    def generate(self, documents: Documents) -> list[list[TitleCandidate]]:
        """Up to `top` titles for each document, best first. A body with no tokens has none."""
        return [ranker.best(self._bonus, self.settings.top) for ranker in self._searched(documents)]

    def _searched(self, documents: Documents) -> Iterator[CandidateRanker]:
        for start in range(0, len(documents), _CHUNK):
            chunk = documents.take(range(start, min(start + _CHUNK, len(documents))))
            yield from self._rankers(chunk, self.read_bodies(chunk), self.settings.beam)

    def answer(self, documents: Documents) -> list[Prediction]:
        answers = []
        for ranker, text in zip(self._searched(documents), documents.texts, strict=True):
            titles = ranker.best(self._bonus, self.settings.top)
            answer: Prediction = {"title": titles[0].text if titles else ""}
            if self.confidence:
                signals = Signals.of(titles[0], ranker, self._bonus, text) if titles else None
                answer["confidence"] = self.confidence(signals) if signals else 0.0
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
            for titles, reference in zip(self.generate(documents), self.references(documents), strict=True)
        ]
        return sum(scores) / max(len(scores), 1)

    def use_device(self, name: str) -> None:
        self.network.to(choose_device(name))

    def save(self, folder: Path) -> None:
        stored = {
            "format": FORMAT,
            "language": self.language,
            "length_bonus": self.length_bonus,
            "free_words": sorted(self.grounding.free_words),
            "completeness": asdict(self.completeness) if self.completeness else None,
            "confidence": asdict(self.confidence) if self.confidence else None,
            **self.write(folder),
        }
        write_json(folder / "titles.json", stored, indent=None)

    @classmethod
    def load(cls, folder: Path, settings: S) -> Self:
        model, stored = cls(settings), read_versioned(folder / "titles.json", FORMAT)
        if stored["format"] == 1:
            stored["free_words"] = set(stored["lexicon"]["words"]) - set(stored["lexicon"]["names"])
        model.language, model.length_bonus = stored["language"], stored["length_bonus"]
        model.grounding = Grounding(frozenset(stored["free_words"]))
        if stored.get("completeness"):
            model.completeness = Completeness(**stored["completeness"])
        if stored.get("confidence"):
            model.confidence = Confidence.from_json(stored["confidence"])
        model.read(folder, stored)
        model.network.eval()
        return model
