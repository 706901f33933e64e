"""Fit an ensemble's weights, and score it like any model."""

import shutil
import time

from pipeline.base.files import atomic_folder, digest, read_json, write_json
from pipeline.bundle import TrainedModel, save_model
from pipeline.classify.base import Classifier
from pipeline.ensemble import Ensemble, EnsembleSettings, Member
from pipeline.models import ENSEMBLE
from pipeline.stages import evaluate
from pipeline.stages.parts import read_part
from pipeline.text.processor import TextProcessor
from pipeline.tracking.runs import tracked
from pipeline.training.model import FitContext
from pipeline.workspace.entries import EnsembleWiring
from pipeline.workspace.layout import Workspace


def run(workspace: Workspace, name: str) -> None:
    wiring, rest = EnsembleWiring.divide(workspace.entry("ensembles", name), f"ensembles.{name}")
    model, dataset = Ensemble(EnsembleSettings.parse(rest, f"ensembles.{name}")), workspace.dataset_of(name)
    records = [read_json(workspace.run_record(member) / "run.json") for member in wiring.members]
    # The members' own device, which `evaluate` uses too.
    device = next(({"device": r["params"]["device"]} for r in records if "device" in r["params"]), {})
    model.members = [_member(workspace, member, evaluate.device_for(device)) for member in wiring.members]
    text, hashes = TextProcessor.load(workspace.tokenized(dataset)), read_json(workspace.gathered(name))
    params = {**wiring.model_dump(), **model.settings.model_dump(mode="json"), **device}
    params |= {"model": ENSEMBLE, "dataset": dataset, "data_hash": hashes["documents"]}

    with tracked(workspace, name, dataset) as run, atomic_folder(workspace.run_record(name)) as record:
        run.tags({"kind": "model", "model": ENSEMBLE})
        run.params(params)
        train, validation = (read_part(workspace, dataset, part, "label") for part in ("train", "validation"))
        context = FitContext(
            text.language,
            checkpoints=workspace.checkpoints(name),
            fingerprint=digest([params, hashes]),
            report=run.epoch,
            base=workspace.home,
        )
        began = time.monotonic()
        model.fit(train, validation, context)
        seconds = time.monotonic() - began + sum(each["train_seconds"] for each in records)
        run.metrics({f"weight/{member}": share for member, share in model.shares().items()})
        with atomic_folder(workspace.model(name)) as draft:
            save_model(draft, ENSEMBLE, model, text, train, validation)
        facts = {"train_seconds": seconds, "train_documents": len(train), "folds": []}
        write_json(record / "run.json", {"run": run.id, "params": params, "curve": run.curve, **facts})
    shutil.rmtree(workspace.checkpoints(name), ignore_errors=True)
    evaluate.run(workspace, name)


def _member(workspace: Workspace, name: str, device: str) -> Member:
    trained = TrainedModel.load(workspace.model(name), device)
    assert isinstance(trained.model, Classifier)
    return Member(name, trained.kind, trained.model, workspace.features_of(name))
