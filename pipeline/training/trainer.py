"""The training loop that every neural model uses."""

import math
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field

import numpy as np
import torch
from torch import Tensor, nn

from pipeline.base.compute import keep_freed_memory
from pipeline.base.console import log, progress
from pipeline.base.device import choose_device, mixed_precision, predicting
from pipeline.base.errors import MunseoError
from pipeline.base.files import digest
from pipeline.training.batches import default_batch_size, make_batches
from pipeline.training.epoch_choice import kept_epoch
from pipeline.training.model import FitContext
from pipeline.training.optimizer import Optimizer
from pipeline.training.parallel import make_parallelism
from pipeline.training.settings import TrainSettings
from pipeline.training.weights import load_checkpoint, save_checkpoint

_AVERAGES_PER_EPOCH = 20
_AVERAGE_WEIGHT = 0.1
_WARM_UP = 0.1


@dataclass(frozen=True)
class Objective:
    """What to learn. Its functions may draw only on torch's random numbers, which checkpoints hold."""

    lengths: np.ndarray
    """[examples], in tokens."""
    loss: Callable[[np.ndarray, int], tuple[Tensor, dict[str, float]]]
    """From a batch's example indices and the steps done: its mean loss, and other figures to average and log."""
    validate: Callable[[], dict[str, float]]
    """Must give `validation_score` (higher is better), and may give a loss too. See `kept_epoch`."""
    sort_by: np.ndarray | None = None
    """[examples]; batches hold similar values of this. By default the length."""
    name: str = "train"
    """Tells apart the checkpoints of a model that trains in phases."""
    validation_rows: int = 0
    """How many rows the score is a share of. 0 for a score that is no share."""


@dataclass
class _Progress:
    epoch: int = 0
    position: int = 0  # batches done in this epoch; the batches follow from the seed and the epoch
    step: int = 0
    best: list[float] | None = None  # starts with the highest score
    stale: int = 0
    seconds: float = 0.0
    sums: dict[str, float] = field(default_factory=dict)
    history: list[dict[str, float]] = field(default_factory=list)


class Trainer:
    """Trains a network with early stopping and checkpoints.

    Seed torch before you build the network. `fit` leaves it on its device, with its best weights.
    """

    def __init__(
        self, network: nn.Module, settings: TrainSettings, objective: Objective, context: FitContext
    ) -> None:
        keep_freed_memory()
        self.device = choose_device(settings.device)
        self.network = network.to(self.device)
        self.settings = settings
        self.objective = objective
        self.context = context
        self.parallelism = make_parallelism(objective.loss, network, settings.seed)
        self.optimizer = Optimizer(network, settings)
        self.at = _Progress()
        self.best: dict[str, Tensor] = {}
        self.average: dict[str, Tensor] = {}
        self.path = context.checkpoints / f"{objective.name}.safetensors" if context.checkpoints else None
        self.fingerprint = digest([context.fingerprint, settings.model_dump(mode="json"), self.device.type])
        self.saved = time.monotonic()
        self._batches_in_epoch = 1

    def fit(self) -> list[dict[str, float]]:
        """Train until the epochs or the patience run out. Returns a row of metrics per epoch."""
        log.info("Training on %s.", self.device)
        self._resume()
        while self.at.epoch < self.settings.epochs and self.at.stale < self.settings.patience:
            self._train_epoch()
            self._validate()
            # An epoch's end is worth saving sooner, but not so often that short epochs are all writing.
            self._checkpoint(after=self.settings.checkpoint_seconds / 6)
        self.network.load_state_dict(self.best)
        self.network.eval()
        return self.at.history

    def batches(self, epoch: int) -> list[np.ndarray]:
        """List an epoch's batches of example indices. They follow from the seed and the epoch alone."""
        lengths = self.objective.lengths
        size = self.settings.batch_size or default_batch_size(len(lengths))
        rng = np.random.default_rng([self.settings.seed, epoch])
        return make_batches(lengths, size, self.settings.batch_tokens, rng, self.objective.sort_by)

    def step(self, batch: np.ndarray) -> dict[str, float]:
        """Take one optimizer step on these examples, and return the loss and the objective's other figures."""
        precision = mixed_precision(self.device, self.settings.mixed_precision, self.settings.CPU_BFLOAT16)
        figures = self.parallelism.backward(batch, self.at.step, precision)
        self.at.step += 1
        gradient_norm = self.optimizer.step(self.at.step, self._rate())
        loss = figures["train_loss"]
        if not math.isfinite(loss + gradient_norm):
            raise MunseoError(
                f"Training stopped at step {self.at.step}: the loss ({loss}) or its gradient is not finite.",
                "Lower `learning_rate`, or set `clip`.",
            )
        return figures

    def _rate(self) -> float:
        settings, at = self.settings, self.at
        rate = settings.learning_rate * settings.learning_rate_decay**at.epoch
        if settings.schedule == "linear":
            done = (at.epoch + (at.position + 0.5) / self._batches_in_epoch) / settings.epochs
            rate *= min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))
        return rate

    def _train_epoch(self) -> None:
        at, batches = self.at, self.batches(self.at.epoch)
        self._batches_in_epoch = len(batches)
        steps_per_average = math.ceil(len(batches) / _AVERAGES_PER_EPOCH)
        self.network.train()
        title = f"Epoch {at.epoch + 1} of at most {self.settings.epochs}"
        with progress(title, len(batches), at.position) as advance:
            for batch in batches[at.position :]:
                began = time.monotonic()
                for name, value in self.step(batch).items():
                    at.sums[name] = at.sums.get(name, 0.0) + value * len(batch)
                at.position += 1
                steps_left = len(batches) - at.position
                if self.settings.average and steps_left % steps_per_average == 0:
                    self._update_average(at.position / len(batches))
                at.seconds += time.monotonic() - began
                self._checkpoint(after=self.settings.checkpoint_seconds)
                advance(1)

    def _update_average(self, share_of_epoch: float) -> None:
        if not self.average:
            self.average = self._weights()
        # Early weights are poor, so the average forgets them quickly at first.
        updates = (self.at.epoch + share_of_epoch) * _AVERAGES_PER_EPOCH
        weight = min(max(_AVERAGE_WEIGHT, 4 / updates), 1.0)
        latest = {name: each for name, each in self.network.state_dict().items() if each.is_floating_point()}
        torch._foreach_lerp_([self.average[name] for name in latest], list(latest.values()), weight)

    def _weights(self) -> dict[str, Tensor]:
        return {name: tensor.clone() for name, tensor in self.network.state_dict().items()}

    def _validate(self) -> None:
        at = self.at
        latest = self._weights() if self.average else None  # set aside while the average is validated
        if latest:
            self.network.load_state_dict(self.average)
        with predicting(self.network):
            metrics = self.parallelism.from_leader(self.objective.validate)
        if kept_epoch([*at.history, metrics], self.objective.validation_rows) == at.epoch:
            self.best = self._weights()
        # A lower loss may change the kept epoch, but only a better score earns more epochs.
        if at.best is None or metrics["validation_score"] > at.best[0]:
            at.best, at.stale = [metrics["validation_score"]], 0
        else:
            at.stale += 1
        if latest:
            self.network.load_state_dict(latest)
        means = {name: total / len(self.objective.lengths) for name, total in at.sums.items()}
        row = {**means, **metrics, "epoch_seconds": at.seconds}
        at.history.append(row)
        at.epoch += 1
        at.position = 0
        at.seconds = 0.0
        at.sums = {}
        log.info("Epoch %d: %s", at.epoch, ", ".join(f"{name} {value:.4g}" for name, value in row.items()))
        self.context.report(row)

    def _checkpoint(self, after: float) -> None:
        if self.path is None or time.monotonic() - self.saved < after:
            return
        random = {"cpu": torch.get_rng_state()}
        if self.device.type != "cpu":
            random["device"] = torch.get_device_module(self.device).get_rng_state(self.device)
        groups = {
            "network": self.network.state_dict(),
            "optimizer": self.optimizer.state,
            "best": self.best,
            "average": self.average,
            "random": random,
        }
        save_checkpoint(self.path, self.fingerprint, asdict(self.at), groups)
        self.saved = time.monotonic()

    def _resume(self) -> None:
        found = self.parallelism.from_leader(
            lambda: load_checkpoint(self.path, self.fingerprint) if self.path else None
        )
        if found is None:
            return
        saved_progress, groups = found
        self.at = _Progress(**saved_progress)
        self.network.load_state_dict(groups["network"])
        for name, state in self.optimizer.state.items():
            state.copy_(groups["optimizer"][name])
        self.best = groups.get("best", {})
        self.average = {name: tensor.to(self.device) for name, tensor in groups.get("average", {}).items()}
        torch.set_rng_state(groups["random"]["cpu"])
        if self.device.type != "cpu":
            torch.get_device_module(self.device).set_rng_state(groups["random"]["device"], self.device)
        log.info("Resuming from the checkpoint at step %d, in epoch %d.", self.at.step, self.at.epoch + 1)
        for row in self.at.history:
            self.context.report(row)
