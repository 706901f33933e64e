"""Full-batch training for TextGCN.

The shared trainer validates in a pass of its own. Here the first layer is nearly all of the cost, and
the states that validate one epoch are the states that the next one trains on, so they are computed once.
"""

import math
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field

import numpy as np
import torch
from torch import Tensor

from pipeline.base.console import log, progress
from pipeline.base.errors import MunseoError
from pipeline.base.files import digest
from pipeline.classify.losses import label_loss
from pipeline.classify.textgcn.network import InductiveNetwork, Network
from pipeline.classify.textgcn.settings import TextGCNSettings
from pipeline.training.epoch_choice import kept_epoch
from pipeline.training.model import FitContext
from pipeline.training.weights import load_checkpoint, save_checkpoint

_MIN_LOSS_DECREASE = 1e-3  # on easy data the validation loss creeps towards 0 for ever


@dataclass(frozen=True)
class Task:
    """What the network is to learn, and how it is validated."""

    targets: np.ndarray
    """[examples], or [examples, classes] with several labels"""
    class_weights: np.ndarray
    """[classes]"""
    validation_logits: Callable[[Tensor], Tensor]
    """From the words' votes [words, classes]."""
    validation_metrics: Callable[[np.ndarray], dict[str, float]]
    """From the validation logits to `validation_score` and `validation_loss`."""
    validation_rows: int


@dataclass
class _History:
    history: list[dict[str, float]] = field(default_factory=list)
    best: int = 0  # an index into the history
    stale: int = 0
    loss_to_beat: float = 0.0


class FullBatchTrainer:
    def __init__(self, network: Network, task: Task, settings: TextGCNSettings, context: FitContext) -> None:
        self.network = network
        self.task = task
        self.settings = settings
        self.context = context
        self.device = network.first.device
        self.targets = torch.from_numpy(task.targets).to(self.device)
        self.class_weights = torch.from_numpy(task.class_weights).to(self.device)
        self.optimizer = torch.optim.Adam(
            network.parameters(), settings.learning_rate, eps=settings.epsilon, fused=True
        )
        self.random = torch.Generator(self.device)
        self.at = _History()
        self.best = {name: tensor.clone() for name, tensor in network.state_dict().items()}
        self.states: Tensor | None = None  # for the present weights, if known
        self.path = context.checkpoints / "train.safetensors" if context.checkpoints else None
        self.fingerprint = digest([context.fingerprint, settings.model_dump(mode="json"), self.device.type])

    def fit(self) -> None:
        """Train until the epochs or the patience run out, and leave the best weights in the network."""
        self._resume()
        at, settings = self.at, self.settings
        saved = time.monotonic()
        with progress(f"Epochs (at most {settings.epochs})", settings.epochs, len(at.history)) as advance:
            while len(at.history) < settings.epochs and at.stale < settings.patience:
                self.context.report(self.epoch())
                if self.path and time.monotonic() - saved >= settings.checkpoint_seconds:
                    save_checkpoint(self.path, self.fingerprint, asdict(at), self._tensors())
                    saved = time.monotonic()
                advance(1)
        self.states = None
        self.network.load_state_dict(self.best)
        figures = ", ".join(f"{name} {value:.4g}" for name, value in at.history[at.best].items())
        log.info("Kept epoch %d of %d: %s", at.best + 1, len(at.history), figures)

    def epoch(self) -> dict[str, float]:
        """One training step and one validation pass."""
        began = time.monotonic()
        network = self.network
        loss = self._step()
        self.states = network.states()
        with torch.no_grad():
            logits = self.task.validation_logits(network.votes(self.states))
        if not math.isfinite(loss) or not logits.isfinite().all():
            raise MunseoError(
                f"Training stopped in epoch {len(self.at.history) + 1}: the loss is not finite.",
                "Lower `learning_rate`.",
            )
        row = {"train_loss": loss, **self.task.validation_metrics(logits.cpu().numpy())}
        self._rank(row)
        row["epoch_seconds"] = time.monotonic() - began
        return row

    def _step(self) -> float:
        network, settings = self.network, self.settings
        # The masks follow from the seed and the epoch, so a checkpoint needs no random state.
        epoch_random = np.random.default_rng([settings.seed, len(self.at.history)])
        self.random.manual_seed(int(epoch_random.integers(2**31)))
        states, self.states = self.states, None
        if settings.feature_dropout:
            states = network.states(self._mask((len(network.first), 1), settings.feature_dropout))
        elif states is None:
            states = network.states()
        if settings.dropout:
            states = states * self._mask(states.shape, settings.dropout)
        if isinstance(network, InductiveNetwork):
            logits = network(states, self._mask(network.examples.values.shape, settings.edge_dropout))
            loss = label_loss(logits, self.targets, self.class_weights, settings.label_smoothing)
        else:
            loss = label_loss(network(states), self.targets, self.class_weights)
        loss.backward()
        self.optimizer.step()
        self.optimizer.zero_grad()
        return loss.item()

    def _mask(self, shape: tuple[int, ...], rate: float) -> Tensor:
        """Draw a dropout mask: 0 with probability `rate`, and otherwise 1 / (1 − rate)."""
        return torch.rand(shape, generator=self.random, device=self.device).ge_(rate).div_(1 - rate)

    def _rank(self, row: dict[str, float]) -> None:
        """Record an epoch's metrics, count towards the patience, and keep the weights if they are the best."""
        at = self.at
        # A score can stand still for many steps while the loss falls, so either earns more epochs.
        fell = not at.history or row["validation_loss"] < at.loss_to_beat
        if fell:
            at.loss_to_beat = row["validation_loss"] - _MIN_LOSS_DECREASE
        improved = fell or row["validation_score"] > max(each["validation_score"] for each in at.history)
        at.stale = 0 if improved else at.stale + 1
        if kept_epoch([*at.history, row], self.task.validation_rows) == len(at.history):
            at.best = len(at.history)
            for name, tensor in self.network.state_dict().items():
                self.best[name].copy_(tensor)
        at.history.append(row)

    def _tensors(self) -> dict[str, dict[str, Tensor]]:
        moments = {f"adam{i}": state for i, state in self.optimizer.state_dict()["state"].items()}
        return {"network": self.network.state_dict(), "best": self.best, **moments}

    def _resume(self) -> None:
        found = load_checkpoint(self.path, self.fingerprint) if self.path else None
        if found is None:
            return
        history, groups = found
        self.at = _History(**history)
        self.network.load_state_dict(groups["network"])
        self.best = {name: tensor.to(self.device) for name, tensor in groups["best"].items()}
        moments = {i: groups[f"adam{i}"] for i in range(len(self.best))}
        self.optimizer.load_state_dict({**self.optimizer.state_dict(), "state": moments})
        log.info("Resuming from the checkpoint after epoch %d.", len(self.at.history))
        for row in self.at.history:
            self.context.report(row)
