"""Fit an ensemble's weights, and score it like any model."""

from pipeline.base.console import log
from pipeline.base.files import digest, read_json
from pipeline.classify.base import Classifier
from pipeline.classify.ensemble import Ensemble, EnsembleSettings, TrainedMember
from pipeline.models import ENSEMBLE, model_class
from pipeline.records import RunRecord
from pipeline.runtime.folder import TRAINING, Manifest
from pipeline.runtime.record import HeldOut
from pipeline.stages import evaluate
from pipeline.stages.first_day import first_day, wait
from pipeline.stages.fit import FitJob, fit_entry
from pipeline.stages.inputs import Inputs
from pipeline.tracking.provenance import code_params, data_params
from pipeline.training.placement import predicting_device
from pipeline.workspace.entries import EnsembleWiring
from pipeline.workspace.layout import Workspace


def run(workspace: Workspace, name: str) -> None:
    if state := first_day(Inputs(workspace, workspace.dataset_of(name), "label", tokenized=False), ENSEMBLE):
        wait(workspace, name, state)
        evaluate.run(workspace, name)
        return
    wiring, rest = EnsembleWiring.divide(workspace.entry("ensembles", name), f"ensembles.{name}")
    model = Ensemble(EnsembleSettings.parse(rest, f"ensembles.{name}"))
    dataset = workspace.dataset_of(name)
    records = [RunRecord.read(workspace.run_record(member) / "run.json") for member in wiring.members]
    # The members' own device, which `evaluate` uses too.
    device = next(({"device": each.params["device"]} for each in records if "device" in each.params), {})
    model.members = [_member(workspace, member, predicting_device(device)) for member in wiring.members]
    hashes = read_json(workspace.gathered(name))
    params = {**wiring.model_dump(), **model.settings.model_dump(mode="json"), **device}
    params |= {"model": ENSEMBLE, "features_hash": digest(hashes["members"])}
    params |= data_params(workspace, dataset) | code_params(workspace.checked("combine", name))
    entry = FitJob(
        name,
        ENSEMBLE,
        model,
        params,
        digest([read_json(workspace.checked("combine", name)), hashes]),
        earlier_seconds=sum(each.train_seconds for each in records),
        figures=lambda: {f"weight/{member}": share for member, share in model.shares().items()},
    )
    named = workspace.names_tokenizer(dataset)
    tokenized = any(member.model.settings.reads_tokens(named) for member in model.members)
    fit_entry(entry, Inputs(workspace, dataset, "label", tokenized))
    log.info("Weights: %s.", ", ".join(f"{member} {share:.2f}" for member, share in model.shares().items()))
    evaluate.run(workspace, name)


def _member(workspace: Workspace, name: str, device: str) -> TrainedMember:
    """Loaded by its training class, which can save it again and train copies of it."""
    folder = workspace.model(name)
    manifest = Manifest.read(folder)
    manifest.verify(folder)
    model = model_class(manifest.model).open(folder, manifest.settings)
    assert isinstance(model, Classifier)
    model.use_device(device)
    model.held_out = HeldOut.load(folder / TRAINING)
    return TrainedMember(name, manifest.model, model, workspace.features_of(name))
