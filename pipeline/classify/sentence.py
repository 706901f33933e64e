"""A pretrained sentence encoder with a light head. torch is imported late, since checking settings needs none."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import Field

from pipeline.base.console import log
from pipeline.base.files import read_json, write_json
from pipeline.base.settings import DeviceName
from pipeline.classify.base import HeldOutLogits
from pipeline.classify.kernel_ridge import VectorClassifier, VectorSettings
from pipeline.pretrained.cache import cached_in
from pipeline.pretrained.hub import SENTENCE_ENCODERS, find_pretrained
from pipeline.runtime.sentence import SentenceScorer
from pipeline.text.documents import Documents
from pipeline.training.model import FitContext

if TYPE_CHECKING:
    from pipeline.pretrained.sentence import SentenceEncoder

LETTERS_PER_WORD_PIECE = {"ko": 1.6, "en": 3.8}
"""On the low side, so that a piece of a long document is seldom cut short."""


class SentenceSettings(VectorSettings):
    SPACE: ClassVar[dict[str, Any]] = {"class_names": [False, True], "fine_tune_epochs": [0, 3, 8]}
    GRID: ClassVar[dict[str, list[Any]]] = SPACE

    encoder: str | None = None
    """A Hugging Face name, or a folder. By default `sentence-transformers/all-MiniLM-L6-v2` for English and
    `sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2` for Korean."""
    revision: str | None = None
    """The branch, tag or commit of a named encoder. A commit makes training repeatable."""
    prompt: str | None = None
    """Stands before every text; `""` for none. By default the encoder's own, or `query: ` for E5."""
    batch_size: int | None = Field(None, ge=1)
    """Texts that the encoder reads at once. By default 32 on the CPU and 256 on a GPU, and 16 in fine-tuning."""
    pieces: int = Field(4, ge=1)
    """A document that is too long for the encoder is read in up to this many pieces."""
    fine_tune_epochs: int = Field(0, ge=0)
    """Fine-tune the encoder on the labels for up to this many epochs before the head is fitted."""
    learning_rate: float = Field(5e-5, gt=0)
    """The highest rate of fine-tuning."""
    device: DeviceName = "auto"
    """`auto` takes a CUDA card that works, and else the CPU. `cpu`, `cuda`, `cuda:1` or `mps` must be present."""

    def side_folders(self) -> list[str]:
        return [self.encoder] if self.encoder else []

    def reads_tokens(self, named_tokenizer: bool) -> bool:
        return False

    def reads_unlabelled(self) -> bool:
        return self.self_training


class Sentence(VectorClassifier[SentenceSettings], SentenceScorer):
    settings_class = SentenceSettings
    encoder: "SentenceEncoder"
    origin: dict[str, str | None]
    """The encoder's `name` and `commit`."""

    def learn(self, train: Documents, validation: Documents, context: FitContext) -> HeldOutLogits | None:
        with cached_in(context.cache):
            return super().learn(train, validation, context)

    def start(self, train: Documents, validation: Documents, context: FitContext) -> bool:
        from pipeline.pretrained.sentence import open_encoder

        settings = self.settings
        name = settings.encoder or SENTENCE_ENCODERS[context.language]
        found = find_pretrained(name, settings.revision, context.base)
        self.origin = {"name": name, "commit": found.commit}
        context.note("encoder.txt", f"{name} {found.commit or ''}".strip())
        self.encoder = open_encoder(found, train.texts, settings.prompt, settings.batch_size)
        self.encoder.use_device(settings.device)
        log.info("Encoding on %s.", self.encoder.model.device)
        self.piece_letters = int(self.encoder.max_length * LETTERS_PER_WORD_PIECE[context.language])
        self.most_pieces = settings.pieces
        self._last = None
        if settings.fine_tune_epochs:
            from pipeline.classify.fine_tuning import FineTuning, fine_tune

            tuning = FineTuning(
                settings.fine_tune_epochs, settings.learning_rate, settings.device, self.piece_letters
            )
            fine_tune(self, self.encoder, tuning, train, validation, context)
        return bool(settings.fine_tune_epochs)

    def write(self, folder: Path) -> None:
        self.encoder.save(folder)
        self.head.save(folder)
        facts = {
            "encoder": self.origin,
            "identity": self.encoder.identity,
            "prompt": self.encoder.prompt,
            "batch_size": self.encoder.batch_size,
            "piece_letters": self.piece_letters,
            "most_pieces": self.most_pieces,
        }
        write_json(folder / "sentence.json", facts)

    def read(self, folder: Path) -> None:
        super().read(folder)
        self.origin = read_json(folder / "sentence.json")["encoder"]
