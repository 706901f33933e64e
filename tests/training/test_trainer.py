import logging

import numpy as np
import pytest
import torch

from pipeline.base.device import choose_device
from pipeline.base.errors import MunseoError
from pipeline.classify.han import HAN, HANSettings
from pipeline.training.epoch_choice import kept_epoch
from pipeline.training.model import FitContext
from pipeline.training.settings import TrainSettings
from pipeline.training.trainer import Objective, Trainer
from tests import toy

TRAIN, VALIDATION = toy.documents(60), toy.documents(21, 1)


class Crash(Exception):
    pass


def fit(folder, crash_at=None, fingerprint="a", **settings):
    model = HAN(
        HANSettings(
            **{"width": 8, "hidden": 4, "epochs": 3, "checkpoint_seconds": 0, "device": "cpu", **settings}
        )
    )
    model.labels, curve = sorted(toy.CUES), []
    trainer = model.trainer(TRAIN, VALIDATION, FitContext("ko", None, folder, fingerprint, curve.append))
    step, steps = trainer.step, []

    def counted(batch):
        if trainer.at.step == crash_at:
            raise Crash
        steps.append(trainer.at.step)
        return step(batch)

    trainer.step = counted
    trainer.fit()
    return model.network.state_dict(), steps, [row["train_loss"] for row in curve]


@pytest.mark.parametrize(("crash_at", "optimizer"), [(3, "adam"), (8, "sgd"), (13, "adadelta"), (20, "adam")])
def test_a_resumed_run_ends_with_the_same_weights(tmp_path, crash_at, optimizer):
    whole, steps, curve = fit(None, optimizer=optimizer)
    with pytest.raises(Crash):
        fit(tmp_path, crash_at, optimizer=optimizer)
    resumed, later_steps, resumed_curve = fit(tmp_path, optimizer=optimizer)
    assert (later_steps, resumed_curve) == (steps[crash_at:], curve)
    torch.testing.assert_close(resumed, whole, rtol=0, atol=0)


@pytest.mark.parametrize("change", [{"fingerprint": "other data"}, {"dropout": 0.1}])
def test_a_checkpoint_from_something_else_is_not_resumed(tmp_path, change, caplog):
    with pytest.raises(Crash):
        fit(tmp_path, 5)
    with caplog.at_level(logging.INFO, "munseo"):
        assert fit(tmp_path, **change)[1][0] == 0
    assert "starts afresh" in caplog.text


def test_a_damaged_checkpoint_is_told_and_not_resumed(tmp_path, caplog):
    (tmp_path / "train.safetensors").write_bytes(b"half")
    assert fit(tmp_path, epochs=1)[1][0] == 0
    assert "damaged" in caplog.text


def line(loss, validate, **settings):
    network = torch.nn.Linear(1, 1, bias=False)
    objective = Objective(
        np.ones(4, int), lambda batch, step: (loss(network.weight), {}), lambda: validate(network)
    )
    return network, Trainer(network, TrainSettings(device="cpu", **settings), objective, FitContext("en"))


def test_early_stopping_keeps_the_best_epoch():
    scores, seen = iter([0.5, 0.9, 0.7, 0.8, 1.0]), []

    def validate(network):
        seen.append(network.weight.item())
        return {"validation_score": next(scores)}

    network, trainer = line(torch.sum, validate, patience=2)
    assert len(trainer.fit()) == 4
    assert network.weight.item() == seen[1] != seen[3]


@pytest.mark.parametrize(
    ("scores", "losses", "rows", "kept"),
    [
        ([0.975, 0.97, 0.97], [0.3, 0.1, 0.2], 200, 1),  # one document of 200 is chance
        ([0.975, 0.97, 0.97], [0.3, 0.1, 0.2], 20_000, 0),
        ([0.975, 0.97, 0.975], [0.3, 0.1, 0.2], 0, 2),
        ([0.8, 0.95, 0.85], [0.2, 0.3, 0.1], 200, 1),
    ],
)
def test_the_loss_chooses_among_epochs_within_a_standard_error(scores, losses, rows, kept):
    history = [{"validation_score": s, "calibrated_loss": x} for s, x in zip(scores, losses, strict=True)]
    assert kept_epoch(history, rows) == kept


def test_a_loss_that_is_not_finite_stops_with_a_remedy():
    with pytest.raises(MunseoError, match=r"not finite.*learning_rate"):
        line(lambda weight: weight.sum() * torch.nan, None)[1].fit()


def test_a_device_that_is_absent_is_an_error():
    with pytest.raises(MunseoError, match=r"cuda:99.*device: auto"):
        choose_device("cuda:99")
