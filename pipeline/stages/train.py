"""Train a model, with the further seeds and folds that its entry asks for."""

from dataclasses import replace
from functools import partial

from pipeline.cluster.connect import connected
from pipeline.cluster.settings import cluster_of
from pipeline.models import model_class
from pipeline.stages.first_day import first_day, wait, with_groups
from pipeline.stages.fit import FitJob, fit_entry
from pipeline.stages.inputs import Inputs
from pipeline.tracking.provenance import code_params, data_params
from pipeline.workspace.entries import ModelWiring
from pipeline.workspace.fingerprint import content_hash, training_fingerprint
from pipeline.workspace.layout import Workspace


def run(workspace: Workspace, name: str) -> None:
    wiring, rest = ModelWiring.divide(workspace.entry("models", name), f"models.{name}")
    kind = model_class(wiring.model)
    settings = kind.settings_class.parse(rest, f"models.{name}")
    tokenized = settings.reads_tokens(workspace.names_tokenizer(wiring.dataset))
    inputs = Inputs(workspace, wiring.dataset, kind.target, tokenized, workspace.features_of(name))
    state = first_day(inputs, wiring.model)
    if state and wiring.model == "best" and not state.answers:
        state = with_groups(state, inputs, settings)
    if state and not state.trained:
        wait(workspace, name, state)
        return
    params = {
        **wiring.model_dump(),
        **settings.model_dump(mode="json"),
        "tokenizer": inputs.text.tokenizer_name,
        **data_params(workspace, wiring.dataset),
        **code_params(workspace.checked("train", name)),
    }
    if inputs.features:
        params["features_hash"] = content_hash(inputs.features)
    fingerprint = training_fingerprint(workspace, name)
    entry = FitJob(name, wiring.model, kind(settings), params, fingerprint, wiring.seeds, wiring.folds)
    if state:
        entry = replace(entry, seeds=1, folds=None, first_day=state)
    with connected(cluster_of(workspace.params) if kind.data_parallel else None) as pool:
        if pool:
            from pipeline.cluster.ranks import fit_together

            fit_entry(entry, inputs, partial(fit_together, pool))
        else:
            fit_entry(entry, inputs)
