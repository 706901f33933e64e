"""Which candidates suit the data and the hardware, and what each is expected to cost.

Costs are estimated from the amount of text, not timed, so that the same data and machine get the same plan
every night. They are seconds of one modern core, on the slow side, from runs of `benchmarks.few_labels`.
"""

from dataclasses import dataclass, field, replace
from typing import Any

from pipeline.base.compute import cores
from pipeline.base.messages import message
from pipeline.classify.best.settings import NO_ENCODER, BestSettings
from pipeline.classify.mean_vectors import MAX_CHARACTERS
from pipeline.classify.self_training import MAX_TAUGHT
from pipeline.classify.sentence import LETTERS_PER_WORD_PIECE
from pipeline.discover.neighbours import MAX_GRAPH_ROWS
from pipeline.pretrained.hub import SENTENCE_ENCODERS
from pipeline.text.documents import Documents
from pipeline.text.normalize import Language
from pipeline.training.folds import COARSE_FOLDS
from pipeline.training.model import FitContext
from pipeline.training.placement import training_device

SPREAD = "spread"
"""The candidate that learns from class names and from answers spread to the unlabelled rows."""

_LARGE_ENGLISH_ENCODER = "sentence-transformers/all-mpnet-base-v2"
_SHORT_TEXT = 160  # characters. On a CPU, the large encoder would predict longer ones too slowly
_MAX_WORD_PIECES = 1024  # that are read of one document
_MAX_HEAD_ROWS = 20_000  # a kernel head costs no more with more

# What is cheap is tried, and held-out rows decide. These bounds are only where nothing could be learned.
_MIN_CHARACTERS = 10_000  # to learn vectors from
_MIN_UNLABELLED = 100
_MIN_UNLABELLED_PER_LABEL = 0.25
_MIN_LABELS_FOR_COPIES = 50  # to fill every fold's train and validation parts
_MAX_LABELS_FOR_SELF_TRAINING = 10_000  # with more, a teacher has little to add
_MIN_VALIDATION = 500  # to compare on, where folds would cost too much
_MIN_CHARACTERS_FOR_HAN = 1_000_000
_MIN_ANSWERS_SHARE = 0.25  # of the labels, for spreading them to be tried

# Training. A pair is the seconds to start, and the seconds for each character.
_LINEAR_TRAINING = (5, 3e-6)
_SKIP_GRAM_TRAINING = (30, 4e-6)
_SELF_TRAINING = (2, 4e-6)  # for each copy
_HAN_TRAINING = (30, 1e-5)  # for each epoch
_SELF_TRAINING_PER_CHARACTER_AND_CLASS = 1e-7
_TEACHER_PER_LABEL, _HEAD_PER_LABEL = 2e-3, 3e-3
_SPREADING_PER_ROW = 1e-3  # for each copy
_OPENING_AN_ENCODER = 15
_ENCODINGS_PER_TRAINING_STEP = 5
_GPU_CORES = 50  # what a GPU is taken to be worth

# Predicting, on a CPU, since that is where most models are served.
_ANSWERING = 4e-7  # for each character: cleaning it and judging its novelty, which all members share
_LINEAR_PREDICTING, _SKIP_GRAM_PREDICTING, _HAN_PREDICTING = 5e-7, 3e-6, 1e-5  # for each character
_HEAD_PREDICTING = 1e-8  # for each labelled row
_SECONDS_PER_WORD_PIECE = {SENTENCE_ENCODERS["en"]: 0.0003, SENTENCE_ENCODERS["ko"]: 0.0006}
_SECONDS_PER_WORD_PIECE_BASE = 0.002  # of a base-size encoder, which any other is taken to be


@dataclass(frozen=True)
class DatasetStats:
    """The size of the data, and of the machine."""

    language: Language
    labelled: int
    validation: int
    unlabelled: int
    mean_length: float
    """Of a labelled document, in characters."""
    unlabelled_characters: int
    classes: int
    cores: int
    gpu: bool
    began_unlabelled: bool = False
    """Whether the data set lists its classes, or many of its labels are answers to the review queue."""

    @classmethod
    def of(
        cls,
        labelled: Documents,
        unlabelled: Documents,
        settings: BestSettings,
        context: FitContext,
        validation: int = 0,
        classes: int = 0,
    ) -> "DatasetStats":
        """Measure the documents. `validation` and `classes` are the numbers of those."""
        return cls(
            language=context.language,
            labelled=len(labelled),
            validation=validation,
            unlabelled=len(unlabelled),
            mean_length=sum(map(len, labelled.texts)) / len(labelled),
            unlabelled_characters=sum(map(len, unlabelled.texts)),
            classes=classes,
            cores=cores(),
            gpu=training_device(vars(settings)).startswith("cuda"),
            began_unlabelled=bool(context.classes) or context.answers >= _MIN_ANSWERS_SHARE * len(labelled),
        )

    @property
    def labelled_characters(self) -> float:
        return self.labelled * self.mean_length

    @property
    def characters(self) -> float:
        return self.labelled_characters + self.unlabelled_characters

    @property
    def network_cores(self) -> int:
        return _GPU_CORES if self.gpu else self.cores

    @property
    def answering_seconds(self) -> float:
        """What one prediction costs, whatever the members."""
        return self.mean_length * _ANSWERING


@dataclass(frozen=True)
class Candidate:
    name: str
    kind: str
    settings: dict[str, Any] = field(default_factory=dict)
    seconds: float = 0.0
    """The expected wall time of training."""
    copies: bool = False
    """Whether its out-of-fold predictions need a whole copy trained for each fold."""
    unsuitable: str = ""
    """Why it is skipped whatever the budget."""
    predict_seconds: float = 0.0
    """What it is expected to add to one prediction."""
    epochs: int = 1
    """The most that each copy trains for."""
    headroom: float = 1.0
    """It is started only if the budget has this many times its `seconds`."""


def plan(stats: DatasetStats, settings: BestSettings) -> list[Candidate]:
    """The candidates, in the order in which they get their share of the budget."""
    encoder = _encoder(stats, settings)
    return [
        _letters(stats),
        *([_spread(stats, settings)] if stats.began_unlabelled else []),
        _skip_gram(stats),
        _sentence(stats, settings, encoder),
        _self_trained(stats),
        _han(stats, settings),
        _fine_tuned(stats, settings, encoder),
    ]


def _seconds(cost: tuple[float, float], characters: float) -> float:
    start, per_character = cost
    return start + characters * per_character


def _letters(stats: DatasetStats) -> Candidate:
    return Candidate(
        "letters",
        "linear",
        seconds=_seconds(_LINEAR_TRAINING, stats.labelled_characters),
        predict_seconds=stats.mean_length * _LINEAR_PREDICTING,
    )


def _skip_gram(stats: DatasetStats) -> Candidate:
    unsuitable = ""
    if stats.characters < _MIN_CHARACTERS:
        unsuitable = message("too_little_text", "too little text to learn vectors from")
    head_rows = min(stats.labelled, _MAX_HEAD_ROWS)
    return Candidate(
        "skip-gram",
        "mean-vectors",
        seconds=_seconds(_SKIP_GRAM_TRAINING, min(stats.characters, MAX_CHARACTERS))
        + head_rows * _HEAD_PER_LABEL,
        unsuitable=unsuitable,
        predict_seconds=stats.mean_length * _SKIP_GRAM_PREDICTING + head_rows * _HEAD_PREDICTING,
    )


def _self_trained(stats: DatasetStats) -> Candidate:
    unsuitable = _skip_gram(stats).unsuitable  # its teacher has those vectors
    if stats.unlabelled < max(_MIN_UNLABELLED, _MIN_UNLABELLED_PER_LABEL * stats.labelled):
        unsuitable = message("few_unlabelled", "too few unlabelled rows")
    elif stats.labelled < _MIN_LABELS_FOR_COPIES:
        unsuitable = message("few_labels", "too few labels")
    elif stats.labelled > _MAX_LABELS_FOR_SELF_TRAINING:
        unsuitable = message("enough_labels", "there are labels enough")
    characters = stats.characters * min(MAX_TAUGHT / max(stats.unlabelled, 1), 1)
    one_copy = _seconds(_SELF_TRAINING, characters) + stats.labelled * _TEACHER_PER_LABEL
    one_copy += characters * stats.classes * _SELF_TRAINING_PER_CHARACTER_AND_CLASS
    return Candidate(
        "self-trained",
        "linear",
        {"self_training": True},
        seconds=(COARSE_FOLDS + 1) * one_copy,
        copies=True,
        unsuitable=unsuitable,
        predict_seconds=_letters(stats).predict_seconds,
    )


def _seconds_to_encode_one(stats: DatasetStats, encoder: str) -> float:
    word_pieces = min(stats.mean_length / LETTERS_PER_WORD_PIECE[stats.language] + 2, _MAX_WORD_PIECES)
    return word_pieces * _SECONDS_PER_WORD_PIECE.get(encoder, _SECONDS_PER_WORD_PIECE_BASE)


def _seconds_to_encode_all(stats: DatasetStats, encoder: str) -> float:
    return stats.labelled * _seconds_to_encode_one(stats, encoder) / stats.network_cores


def _encoder(stats: DatasetStats, settings: BestSettings, budget_share: float = 1 / 3) -> str:
    if settings.encoder:
        return settings.encoder
    affordable = _seconds_to_encode_all(stats, _LARGE_ENGLISH_ENCODER) < 60 * settings.minutes * budget_share
    if stats.language == "en" and affordable and (stats.gpu or stats.mean_length <= _SHORT_TEXT):
        return _LARGE_ENGLISH_ENCODER
    return SENTENCE_ENCODERS[stats.language]


def _sentence(stats: DatasetStats, settings: BestSettings, encoder: str) -> Candidate:
    head_seconds = min(stats.labelled, _MAX_HEAD_ROWS) * _HEAD_PER_LABEL
    return Candidate(
        "sentence",
        "sentence",
        {"encoder": encoder, **settings.model_dump(include={"revision", "prompt", "batch_size", "device"})},
        seconds=_OPENING_AN_ENCODER + _seconds_to_encode_all(stats, encoder) + head_seconds,
        unsuitable="`encoder` is none" if encoder == NO_ENCODER else "",
        predict_seconds=_seconds_to_encode_one(stats, encoder),
    )


def embedding_candidate(stats: DatasetStats, settings: BestSettings) -> Candidate:
    """The model whose vectors serve for grouping texts and spreading answers. `stats` counts them as labelled.

    For Korean that is Kiwi's and skip-gram vectors, unless an encoder is named. Encoding may take the whole
    budget, since it is done once, and kept.
    """
    if settings.encoder == NO_ENCODER or (stats.language == "ko" and not settings.encoder):
        return replace(_skip_gram(stats), settings={"kiwi": stats.language == "ko"})
    return _sentence(stats, settings, _encoder(stats, settings, budget_share=1))


def _spread(stats: DatasetStats, settings: BestSettings) -> Candidate:
    rows = min(stats.labelled + stats.unlabelled, MAX_GRAPH_ROWS)
    embedding = embedding_candidate(replace(stats, labelled=rows), settings)
    unsuitable = ""
    if not stats.unlabelled:
        unsuitable = message("few_unlabelled", "too few unlabelled rows")
    elif stats.labelled > _MAX_LABELS_FOR_SELF_TRAINING:
        unsuitable = message("enough_labels", "there are labels enough")
    seconds = (COARSE_FOLDS + 1) * rows * _SPREADING_PER_ROW  # its vectors are cached since the first day
    return replace(embedding, name=SPREAD, seconds=seconds, unsuitable=unsuitable)


def _han(stats: DatasetStats, settings: BestSettings) -> Candidate:
    unsuitable, epochs = "", 4
    if stats.labelled_characters < _MIN_CHARACTERS_FOR_HAN or stats.validation < _MIN_VALIDATION:
        unsuitable = message("too_little_labelled_text", "too little labelled text for a network of its own")
    return Candidate(
        "han",
        "han",
        {"epochs": epochs, "patience": 1, "device": settings.device},
        seconds=_seconds(_HAN_TRAINING, stats.labelled_characters * epochs / stats.network_cores),
        unsuitable=unsuitable,
        predict_seconds=stats.mean_length * _HAN_PREDICTING,
        epochs=epochs,
    )


def _fine_tuned(stats: DatasetStats, settings: BestSettings, encoder: str) -> Candidate:
    frozen = _sentence(stats, settings, encoder)
    unsuitable = frozen.unsuitable
    if not unsuitable and stats.labelled < _MIN_LABELS_FOR_COPIES:
        unsuitable = message("few_labels", "too few labels")
    copies = stats.validation < _MIN_VALIDATION
    epochs = 4 if copies else 2
    encodings = epochs * _ENCODINGS_PER_TRAINING_STEP + 1  # the tuned encoder encodes once more
    one_copy = _OPENING_AN_ENCODER + encodings * _seconds_to_encode_all(stats, encoder)
    return Candidate(
        "fine-tuned",
        "sentence",
        {**frozen.settings, "fine_tune_epochs": epochs},
        seconds=one_copy * (COARSE_FOLDS + 1 if copies else 1),
        copies=copies,
        unsuitable=unsuitable,
        predict_seconds=frozen.predict_seconds,
        epochs=epochs,
        headroom=2,  # its cost is the least certain, and all is lost if it overruns
    )
