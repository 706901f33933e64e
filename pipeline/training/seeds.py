"""Training a model again with other seeds."""

from dataclasses import replace
from pathlib import Path

from pipeline.base.console import log
from pipeline.text.documents import Documents
from pipeline.training.held_out import Fit
from pipeline.training.model import FitContext, Model


def train_seeds(
    model: Model,
    count: int,
    fit: Fit,
    train: Documents,
    validation: Documents,
    context: FitContext,
    folder: Path,
) -> None:
    """Train with the `count - 1` seeds after the model's own, and save each under `folder`."""
    for seed in range(model.settings.seed + 1, model.settings.seed + count):
        log.info("Training again with seed %d.", seed)
        copy = type(model)(model.settings.model_copy(update={"seed": seed}))
        checkpoints = context.checkpoints and context.checkpoints.with_name(f"seed-{seed}")
        fit(copy, train, validation, replace(context, checkpoints=checkpoints))
        (folder / str(seed)).mkdir(parents=True)
        copy.save(folder / str(seed))
