"""The `titles-pretrained` model: a Hugging Face encoder-decoder, such as KoBART or a T5, fine-tuned on titles."""

import math
import re
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from pipeline.metrics.rouge import repeats
from pipeline.pretrained.encoders import load_encoder, open_saved, save_encoder, speed_up
from pipeline.pretrained.hub import find_pretrained, import_transformers
from pipeline.text.documents import Documents
from pipeline.titles.base import Titler, Validate
from pipeline.titles.marks import tidy
from pipeline.titles.ranking import Draft
from pipeline.titles.settings import TitlerSettings
from pipeline.titles.spans import passage
from pipeline.titles.textrank import select
from pipeline.training.batches import make_batches
from pipeline.training.model import FitContext
from pipeline.training.search import Span
from pipeline.training.trainer import Objective, Trainer

ENCODER_DECODERS = {"ko": "gogamza/kobart-base-v2", "en": "google-t5/t5-small"}
_MAX_PIECES = 1024
_LETTERS_PER_PIECE = 20  # more than any text averages, so a huge token need not be split whole
_LONGEST_TITLE = 128  # word pieces
_HYPOTHESES = {"cpu": 96, "cuda": 512}  # titles decoded in one step
_IGNORED = -100  # the label that transformers' loss passes over
_UNIT = re.compile(r"[가-힣]|[^\W_가-힣]+")

Pieces = list[int]


class PretrainedTitlerSettings(TitlerSettings):
    SPACE: ClassVar[dict[str, Any]] = {
        "learning_rate": Span(2e-5, 1e-3),
        "budget": [100, 150, 250],
        "epochs": [2, 3, 5],
    }
    GRID: ClassVar[dict[str, list[Any]]] = {"learning_rate": [3e-5, 1e-4, 3e-4]}

    encoder: str | None = None
    """A Hugging Face name, or a folder. By default `gogamza/kobart-base-v2` or `google-t5/t5-small`."""
    revision: str | None = None
    """The branch, tag or commit of a named model. A commit makes training repeatable."""
    prefix: str | None = None
    """Stands before every body. By default the model's own for summaries, as T5 has `summarize: `."""
    epochs: int = Field(3, ge=1)
    """The most passes over the training documents."""
    batch_size: int | None = Field(16, ge=1)
    """Documents in a batch."""
    batch_tokens: int = Field(8192, ge=1)
    """A batch also ends at this many word pieces, which bounds memory on long documents."""
    learning_rate: float | None = Field(None, gt=0)  # type: ignore[assignment]
    """The highest rate. By default 3e-4 for a T5, whose weights are on a larger scale, and else 5e-5."""
    schedule: Literal["constant", "linear"] = "linear"
    """`linear` raises the rate over the first tenth of all steps, and lowers it to 0 over the rest."""
    clip: float | None = Field(1.0, gt=0)
    """The largest gradient norm; null for no clipping."""
    average: bool = False
    """Validate and keep a moving average of the weights, which is steadier than the last step's."""
    checkpoint_seconds: float = Field(300, ge=0)
    """The most training time that a crash can lose."""
    min_tokens: int = Field(2, ge=1)
    """The fewest word pieces in a title."""
    max_tokens: int | None = Field(None, ge=1, le=200)
    """The most word pieces in a title. By default enough for 99% of the training titles."""

    def side_folders(self) -> list[str]:
        return [self.encoder] if self.encoder else []


def units(title: str) -> list[str]:
    """Words, and in Korean syllables. Candidates are compared in these, which need no tokenizer."""
    return _UNIT.findall(title.lower())


class PretrainedTitler(Titler[PretrainedTitlerSettings, Pieces]):
    settings_class = PretrainedTitlerSettings

    network: Any
    tokenizer: Any
    prefix: str
    longest: int
    """Word pieces enough for nearly every training title, with its special ones."""

    def prepare(self, train: Documents, context: FitContext) -> None:
        settings = self.settings
        name = settings.encoder or ENCODER_DECODERS[context.language]
        found = find_pretrained(name, settings.revision, context.base)
        context.note("encoder.txt", f"{name} {found.commit or ''}".strip())
        self.network, self.tokenizer = load_encoder(found, train.texts, with_decoder=True)
        speed_up(self.network)
        tasks = getattr(self.network.config, "task_specific_params", None) or {}
        own_prefix = tasks.get("summarization", {}).get("prefix", "")
        self.prefix = own_prefix if settings.prefix is None else settings.prefix
        # One tuned for summaries would insist on their length, so only its special tokens are kept.
        own = self.network.generation_config
        special = {key: getattr(own, f"{key}_token_id") for key in ("bos", "eos", "pad", "decoder_start")}
        special = {f"{key}_token_id": value for key, value in special.items()}
        self.network.generation_config = import_transformers().GenerationConfig(**special)

    def learn(self, train: Documents, validate: Validate, context: FitContext) -> None:
        bodies = self.read_bodies(train)
        titles = [self._title_pieces(title or "") for title in train.titles]
        self.longest = int(np.ceil(np.quantile([len(title) for title in titles], 0.99)))

        def loss(rows: np.ndarray, _: int) -> tuple[Tensor, dict[str, float]]:
            labels = self._padded([titles[row] for row in rows], _IGNORED)
            inputs = self._inputs([bodies[row] for row in rows])
            return self.network(**inputs, labels=labels, use_cache=False).loss, {}

        lengths = np.array([len(body) for body in bodies])
        objective = Objective(lengths, loss, lambda: validate(f"{trainer.at.epoch + 1:02}"))
        rate = self.settings.learning_rate or (3e-4 if "t5" in self.network.config.model_type else 5e-5)
        settings = self.settings.model_copy(update={"learning_rate": rate})
        trainer: Trainer = Trainer(self.network, settings, objective, context)
        trainer.fit()

    def read_bodies(self, documents: Documents) -> list[Pieces]:
        settings = self.settings
        positions = getattr(self.network.config, "max_position_embeddings", _MAX_PIECES)
        most = min(self.tokenizer.model_max_length, positions, _MAX_PIECES) // 8 * 8
        bodies = []
        for text, sentences in zip(documents.texts, documents.tokens, strict=True):
            selected = passage(text, sentences, select(sentences, settings.budget, settings.selection))
            bodies.append(self._pieces(most, text=self.prefix + selected[: most * _LETTERS_PER_PIECE]))
        return bodies

    def _title_pieces(self, title: str) -> Pieces:
        return self._pieces(_LONGEST_TITLE, text_target=title)

    def _pieces(self, most: int, **text: str) -> Pieces:
        """With the end's token last, which KoBART's tokenizer leaves out."""
        # Text that spells out a special token, such as </s>, stays text.
        pieces = self.tokenizer(**text, truncation=True, max_length=most, split_special_tokens=True)[
            "input_ids"
        ]
        end = self.tokenizer.eos_token_id
        return pieces if end is None or end in pieces[-2:] else [*pieces[: most - 1], end]

    def _padded(self, rows: list[Pieces], padding: int) -> Tensor:
        """[rows, a multiple of 8]: kernels are compiled for each shape, and suit such sizes."""
        width = 8 * math.ceil(max(map(len, rows)) / 8)
        return torch.tensor([row + [padding] * (width - len(row)) for row in rows]).to(self.network.device)

    def _inputs(self, bodies: list[Pieces]) -> dict[str, Tensor]:
        mask = self._padded([[1] * len(body) for body in bodies], 0)
        return {"input_ids": self._padded(bodies, self.tokenizer.pad_token_id or 0), "attention_mask": mask}

    def references(self, documents: Documents) -> list[list[str]]:
        return [units(title or "") for title in documents.titles]

    def search(self, bodies: list[Pieces], beam: int) -> list[list[Draft]]:
        drafts: list[list[Draft]] = [[] for _ in bodies]
        size = max(_HYPOTHESES.get(self.network.device.type, _HYPOTHESES["cpu"]) // beam, 1)
        lengths = np.array([len(body) for body in bodies], np.int64)
        for rows in make_batches(lengths, size, self.settings.batch_tokens):
            found = self._beam_search([bodies[row] for row in rows], beam)
            for i, row in enumerate(rows):
                drafts[row] = [self._draft(*title) for title in found[i * beam : (i + 1) * beam]]
        return drafts

    def _beam_search(self, bodies: list[Pieces], beam: int) -> list[tuple[Pieces, float]]:
        """`beam` titles for each body, each with its log-probability. A greedy one has no rival, and gets 0."""
        settings, tokenizer = self.settings, self.tokenizer
        most = settings.max_tokens + len(self._title_pieces("")) if settings.max_tokens else self.longest
        least = settings.min_tokens + len(self._title_pieces("")) - 1
        found = self.network.generate(
            **self._inputs(bodies),
            do_sample=False,
            num_beams=beam,
            num_return_sequences=beam,
            min_new_tokens=least,
            max_new_tokens=max(most, least + 1),
            no_repeat_ngram_size=0 if settings.allow_repeats else 3,
            suppress_tokens=None if tokenizer.unk_token_id is None else [tokenizer.unk_token_id],
            return_dict_in_generate=True,
            output_scores=beam > 1,
        )
        titles = found.sequences[:, 1:].tolist()  # after the token that starts the decoder
        if beam == 1:
            return [(title, 0.0) for title in titles]
        totals = found.sequences_scores * (found.beam_indices >= 0).sum(1)  # the search ranks by the mean
        return list(zip(titles, totals.tolist(), strict=True))

    def _draft(self, pieces: Pieces, log_probability: float) -> Draft:
        raw = " ".join(self.tokenizer.decode(pieces, skip_special_tokens=True).split())
        text = tidy(raw)
        cut_off = self.tokenizer.eos_token_id not in pieces or "\N{REPLACEMENT CHARACTER}" in text
        repeated = not self.settings.allow_repeats and repeats(text.split())
        return Draft(text, units(text), log_probability, text != raw or cut_off or repeated)

    def write(self, folder: Path) -> dict[str, Any]:
        save_encoder(self.network, self.tokenizer, folder / "encoder")
        return {"prefix": self.prefix, "longest": self.longest}

    def read(self, folder: Path, stored: dict[str, Any]) -> None:
        self.prefix, self.longest = stored["prefix"], stored["longest"]
        self.network, self.tokenizer = open_saved(folder / "encoder", with_decoder=True)
