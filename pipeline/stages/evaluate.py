"""Score a model on the test documents. `promote` adds the result to the model's MLflow run."""

from pathlib import Path
from statistics import mean, stdev

from pipeline.base.console import log
from pipeline.base.files import atomic_folder, write_json
from pipeline.base.lazy import pick
from pipeline.models import EVALUATORS, KINDS
from pipeline.pretrained.cache import cached_in
from pipeline.records import FIRST_DAY, Costs, ModelResult, RunRecord, Spread
from pipeline.report.figures import draw_curve
from pipeline.report.leakage import leakage_warning
from pipeline.runtime.folder import predicting_size
from pipeline.runtime.model import TrainedModel
from pipeline.runtime.predictor import open_predictor
from pipeline.stages.first_day import stored_state, write_empty_report
from pipeline.stages.inputs import Inputs
from pipeline.stages.speed import texts_per_second
from pipeline.text.documents import Documents
from pipeline.text.tokenizers.jvm import expect_letters
from pipeline.training.placement import predicting_device
from pipeline.workspace.layout import Workspace


def run(workspace: Workspace, name: str) -> None:
    first_day = stored_state(workspace.run_record(name))
    if first_day and not first_day.trained:
        write_empty_report(workspace, name, first_day)
        return
    record = RunRecord.read(workspace.run_record(name) / "run.json")
    folder = workspace.report("models", name)
    dataset = record.params["dataset"]
    trained = TrainedModel.load(workspace.model(name), predicting_device(record.params))
    model = trained.model
    inputs = Inputs(workspace, dataset, model.target, model.reads_tokens)
    test = inputs.part("test", may_be_empty=bool(first_day))
    if first_day and not len(test):
        write_empty_report(workspace, name, first_day, _unscored(name, trained, record))
        return
    expect_letters(sum(len(title or "") for title in test.titles))  # the texts are tokenized already
    with atomic_folder(folder / "details") as details, atomic_folder(folder / "figures") as figures:
        evaluate = pick(EVALUATORS, model.target, "target")
        if model.target == "label":
            with cached_in(inputs.cache):
                scores = evaluate(trained, test, details)
        else:
            scores = evaluate(
                model, test, trained.text.tokenizer.tokenize, details, trained.text.tokenizer_name
            )
        if KINDS[trained.kind].features == "teacher":
            scores["teacher"] = record.params["features"].removesuffix(".model")
        model.export(details, test)
        if len(record.curve) > 1:
            draw_curve(details / "curve.png", record.curve)
        for picture in list(details.glob("*.png")):
            picture.replace(figures / picture.name)
        with cached_in(inputs.cache):
            spreads = _spreads(trained, workspace.run_record(name) / "seeds", record, test)
        speed = texts_per_second(trained, test, workspace, dataset)
        size = predicting_size(trained.folder) / 1e6
        result = ModelResult(
            name=name,
            dataset=dataset,
            model=trained.kind,
            caveat=model.caveat(),
            **scores,
            spreads=spreads,
            costs=Costs(train_seconds=record.train_seconds, documents_per_second=speed, size_mb=size),
            test_documents=len(test),
            run=record.run,
            link=record.link,
        )
        result.write(details / "result.json")
        if first_day:
            first_day.write(details / FIRST_DAY)
    if warning := leakage_warning(result.model_dump(mode="json", exclude_unset=True)):
        log.warning("%s: %s", name, warning)
    metrics = dict(result.metrics)
    for key, spread in result.spreads.items():
        metrics |= {f"{key}_mean": spread.mean, f"{key}_std": spread.std}
    if result.caveat:
        metrics[result.caveat] = 1  # so that DVC's tables show it too
    write_json(folder / "metrics.json", metrics)
    write_json(folder / "curve.json", [row for row in record.curve if "validation_score" in row])


def _unscored(name: str, trained: TrainedModel, record: RunRecord) -> ModelResult:
    """The result of a model that has no test documents yet. Neither its scores nor its speed are measured."""
    size = predicting_size(trained.folder) / 1e6
    return ModelResult(
        name=name,
        dataset=record.params["dataset"],
        model=trained.kind,
        caveat=None,
        metrics={},
        interval=(0, 1),
        spreads={},
        costs=Costs(train_seconds=record.train_seconds, documents_per_second=0, size_mb=size),
        test_documents=0,
        run=record.run,
        link=record.link,
    )


def _spreads(trained: TrainedModel, seeds: Path, record: RunRecord, test: Documents) -> dict[str, Spread]:
    """The model's own score on the test documents over seeds, and on held-out documents over folds."""
    others = []
    for folder in sorted(seeds.glob("*")):
        other = open_predictor(trained.kind, folder, trained.manifest.settings)
        other.use_device(predicting_device(record.params))
        others.append(other.score(test))
    scores = {"seeds": [trained.model.score(test), *others] if others else [], "folds": record.folds}
    return {
        key: Spread(scores=each, mean=mean(each), std=stdev(each)) for key, each in scores.items() if each
    }
