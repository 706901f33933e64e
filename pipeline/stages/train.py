"""Train a model, with the further seeds and folds that its entry asks for."""

import shutil
import time
from dataclasses import replace
from typing import Any

from pipeline.base.console import log
from pipeline.base.files import atomic_folder, digest, read_json, write_json
from pipeline.bundle import save_model
from pipeline.cluster.connect import connected
from pipeline.cluster.settings import cluster_of
from pipeline.models import model_class
from pipeline.stages.parts import read_part
from pipeline.text.documents import Documents, read_documents
from pipeline.text.labels import is_multilabel
from pipeline.text.processor import TextProcessor
from pipeline.tracking.runs import Run, tracked
from pipeline.training.folds import make_folds
from pipeline.training.model import FitContext, Model
from pipeline.workspace.entries import ModelWiring
from pipeline.workspace.fingerprint import content_hash
from pipeline.workspace.layout import Workspace


def run(workspace: Workspace, name: str) -> None:
    wiring, rest = ModelWiring.divide(workspace.entry("models", name), f"models.{name}")
    kind = model_class(wiring.model)
    settings = kind.settings_class.parse(rest, f"models.{name}")
    text, documents = (
        TextProcessor.load(workspace.tokenized(wiring.dataset)),
        workspace.documents(wiring.dataset),
    )
    features = workspace.features_of(name)
    params = {**wiring.model_dump(), **settings.model_dump(mode="json"), "tokenizer": text.tokenizer_name}
    params["data_hash"] = content_hash(documents)
    code, checkpoints = read_json(workspace.checked("train", name)), workspace.checkpoints(name)
    fingerprint = digest([params, code, features and content_hash(features)])
    quiet = FitContext(text.language, features, fingerprint=fingerprint, base=workspace.home)
    cluster = cluster_of(workspace.params) if kind.data_parallel else None

    def fit(part: str, seed: int, train: Documents, validation: Documents, run: Run | None = None) -> Model:
        model, context = (
            kind(settings.model_copy(update={"seed": seed})),
            replace(quiet, checkpoints=checkpoints / part),
        )
        context = replace(context, report=run.epoch, note=run.text) if run else context
        if pool:
            from pipeline.cluster.ranks import fit_together

            fit_together(pool, model, train, validation, context)
        else:
            model.fit(train, validation, context)
        return model

    with (
        connected(cluster) as pool,
        tracked(workspace, name, wiring.dataset) as run,
        atomic_folder(workspace.run_record(name)) as record,
    ):
        run.tags({"kind": "model", "model": wiring.model})
        run.params(params)
        train, validation = (
            read_part(workspace, wiring.dataset, part, kind.target) for part in ("train", "validation")
        )
        quiet = replace(quiet, multilabel=is_multilabel([*train.labels, *validation.labels]))
        began = time.monotonic()
        model = fit("kept", settings.seed, train, validation, run)
        facts: dict[str, Any] = {
            "train_seconds": time.monotonic() - began,
            "train_documents": len(train),
            "folds": [],
        }
        for seed in range(settings.seed + 1, settings.seed + wiring.seeds):
            log.info("Training again with seed %d.", seed)
            (folder := record / "seeds" / str(seed)).mkdir(parents=True)
            fit(f"seed-{seed}", seed, train, validation).save(folder)
        if wiring.folds:
            folds = make_folds(read_documents(documents, ["train", "validation"], kind.target), wiring.folds)
            for number, (inner, stopping, held_out) in enumerate(folds, 1):
                log.info("Fold %d of %d.", number, wiring.folds)
                facts["folds"].append(fit(f"fold-{number}", settings.seed, inner, stopping).score(held_out))
        with atomic_folder(workspace.model(name)) as draft:
            save_model(draft, wiring.model, model, text, train, validation)
        write_json(record / "run.json", {"run": run.id, "params": params, "curve": run.curve, **facts})
    shutil.rmtree(checkpoints, ignore_errors=True)
