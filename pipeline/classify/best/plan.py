"""Which candidates suit the data and the hardware, and what each is expected to cost.

Costs are estimated from the amount of text, not timed, so that the same data and machine get the same plan
every night. They are seconds of one modern core, on the slow side.
"""

from dataclasses import dataclass, field
from typing import Any

from pipeline.base.messages import message
from pipeline.classify.best.settings import NO_ENCODER, BestSettings
from pipeline.classify.mean_vectors import MOST_LETTERS
from pipeline.classify.self_training import MOST_TAUGHT
from pipeline.classify.sentence import LETTERS_PER_WORD_PIECE
from pipeline.pretrained.hub import SENTENCE_ENCODERS
from pipeline.text.normalize import Language
from pipeline.training.folds import COARSE_FOLDS

_LARGE_ENGLISH_ENCODER = "sentence-transformers/all-mpnet-base-v2"
_SECONDS_PER_WORD_PIECE = {SENTENCE_ENCODERS["en"]: 0.0003, SENTENCE_ENCODERS["ko"]: 0.0006}
_SECONDS_PER_WORD_PIECE_BASE = 0.002  # of a base-size encoder, which any other is taken to be
_HEADROOM = 2  # for fine-tuning, whose cost is the least certain, and all lost if it overruns
_GPU_CORES = 50  # what a GPU is taken to be worth
_MOST_WORD_PIECES = 1024  # that are read of one document
_SHORT_TEXT = 160  # letters. On a CPU, the large encoder would predict longer ones too slowly
_LEAST_LETTERS = 100_000  # to learn vectors from
_LEAST_UNLABELLED = 500
_LEAST_FOR_COPIES = 50  # labels, to fill every fold's train and validation parts
_MOST_SELF_TRAINED = 10_000  # labels. With more, a teacher has little to add
_LEAST_VALIDATION = 500  # to compare on, where folds would cost too much
_LEAST_LETTERS_FOR_HAN = 1_000_000


@dataclass(frozen=True)
class Situation:
    language: Language
    labelled: int
    validation: int
    unlabelled: int
    letters: float
    """The mean length of a labelled document."""
    unlabelled_letters: int
    """In all."""
    classes: int
    cores: int
    gpu: bool


@dataclass(frozen=True)
class Candidate:
    name: str
    kind: str
    settings: dict[str, Any] = field(default_factory=dict)
    seconds: float = 0.0
    """The expected wall time."""
    copies: bool = False
    """Whether its out-of-fold predictions need a whole copy trained for each fold."""
    unsuitable: str = ""
    """Why it is skipped whatever the budget."""


def plan(situation: Situation, settings: BestSettings) -> list[Candidate]:
    """The candidates, in the order in which they get their share of the budget."""
    encoder = _encoder(situation, settings)
    return [
        Candidate("letters", "linear", seconds=5 + situation.labelled * situation.letters * 3e-6),
        _skip_gram(situation),
        _sentence(situation, settings, encoder),
        _self_trained(situation),
        _han(situation, settings),
        _fine_tuned(situation, settings, encoder),
    ]


def _all_letters(situation: Situation) -> float:
    return situation.labelled * situation.letters + situation.unlabelled_letters


def _skip_gram(situation: Situation) -> Candidate:
    letters = min(_all_letters(situation), MOST_LETTERS)
    return Candidate(
        "skip-gram",
        "mean-vectors",
        seconds=30 + letters * 4e-6 + min(situation.labelled, 20_000) * 3e-3,
        unsuitable=message("too_little_text", "too little text to learn vectors from")
        if letters < _LEAST_LETTERS
        else "",
    )


def _self_trained(situation: Situation) -> Candidate:
    unsuitable = _skip_gram(situation).unsuitable
    if situation.unlabelled < max(_LEAST_UNLABELLED, situation.labelled):
        unsuitable = message("few_unlabelled", "too few unlabelled rows")
    elif situation.labelled < _LEAST_FOR_COPIES:
        unsuitable = message("few_labels", "too few labels")
    elif situation.labelled > _MOST_SELF_TRAINED:
        unsuitable = message("enough_labels", "there are labels enough")
    letters = _all_letters(situation) * min(MOST_TAUGHT / max(situation.unlabelled, 1), 1)
    seconds = (COARSE_FOLDS + 1) * (
        2 + situation.labelled * 2e-3 + letters * (4e-6 + 1e-7 * situation.classes)
    )
    return Candidate("self-trained", "linear", {"self_training": True}, seconds, True, unsuitable)


def _encoding_seconds(situation: Situation, encoder: str) -> float:
    word_pieces = min(situation.letters / LETTERS_PER_WORD_PIECE[situation.language] + 2, _MOST_WORD_PIECES)
    each = _SECONDS_PER_WORD_PIECE.get(encoder, _SECONDS_PER_WORD_PIECE_BASE)
    return situation.labelled * word_pieces * each / (_GPU_CORES if situation.gpu else situation.cores)


def _encoder(situation: Situation, settings: BestSettings) -> str:
    if settings.encoder:
        return settings.encoder
    affordable = _encoding_seconds(situation, _LARGE_ENGLISH_ENCODER) < 60 * settings.minutes / 3
    if situation.language == "en" and affordable and (situation.gpu or situation.letters <= _SHORT_TEXT):
        return _LARGE_ENGLISH_ENCODER
    return SENTENCE_ENCODERS[situation.language]


def _sentence(situation: Situation, settings: BestSettings, encoder: str) -> Candidate:
    return Candidate(
        "sentence",
        "sentence",
        {"encoder": encoder, "revision": settings.revision, "device": settings.device},
        15 + _encoding_seconds(situation, encoder) + min(situation.labelled, 20_000) * 3e-3,
        unsuitable="`encoder` is none" if encoder == NO_ENCODER else "",
    )


def _han(situation: Situation, settings: BestSettings) -> Candidate:
    letters, epochs = situation.labelled * situation.letters, 4
    enough = letters >= _LEAST_LETTERS_FOR_HAN and situation.validation >= _LEAST_VALIDATION
    return Candidate(
        "han",
        "han",
        {"epochs": epochs, "patience": 1, "device": settings.device},
        30 + letters * epochs * 1e-5 / (_GPU_CORES if situation.gpu else situation.cores),
        unsuitable=""
        if enough
        else message("too_little_labelled_text", "too little labelled text for a network of its own"),
    )


def _fine_tuned(situation: Situation, settings: BestSettings, encoder: str) -> Candidate:
    frozen, copies = _sentence(situation, settings, encoder), situation.validation < _LEAST_VALIDATION
    epochs = 4 if copies else 2
    # A training step costs about five times what encoding does. Then the tuned encoder encodes once more.
    once = 15 + _encoding_seconds(situation, encoder) * (5 * epochs + 1)
    return Candidate(
        "fine-tuned",
        "sentence",
        {**frozen.settings, "fine_tune_epochs": epochs},
        _HEADROOM * once * (COARSE_FOLDS + 1 if copies else 1),
        copies,
        frozen.unsuitable
        or (message("few_labels", "too few labels") if situation.labelled < _LEAST_FOR_COPIES else ""),
    )
