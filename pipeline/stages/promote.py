"""Register a model's new version, and make it the champion if it has earned that."""

from dataclasses import asdict

from pipeline.base.console import log
from pipeline.base.files import read_json, write_json
from pipeline.models import KINDS
from pipeline.promotion import Decision, decide
from pipeline.records import ModelResult
from pipeline.runtime.model import TrainedModel
from pipeline.stages.inputs import Inputs
from pipeline.stages.run_log import log_result
from pipeline.tracking.registry import CHAMPION, Registry
from pipeline.tracking.runs import tracked
from pipeline.workspace.fingerprint import content_hash
from pipeline.workspace.layout import Workspace


def run(workspace: Workspace, name: str) -> None:
    rules, folder = read_json(workspace.checked("promote", name)), workspace.report("models", name)
    result, registry = ModelResult.read(folder / "details" / "result.json"), Registry(workspace, name)
    target = KINDS[result.model].target
    with tracked(workspace, name, result.dataset, resume=result.run) as run:
        log_result(run, workspace.run_record(name), folder)
        if rules["experiment"] or not rules["promote"]:
            reason = "An experiment is not registered." if rules["promote"] else "Promotion is turned off."
            write_json(
                folder / "promotion.json",
                {**asdict(Decision(False, reason)), "version": None, "champion": None},
            )
            return
        version = registry.register(
            workspace.model(name), target, run.id, content_hash(workspace.model(name))
        )
        champion, tags = registry.aliases().get(CHAMPION), registry.tags(version)
        if champion is None:
            decision = Decision(True, "It is the first version.")
        elif champion == version:
            decision = Decision(True, tags.get("reason", "It is the champion already."))
        elif "rolled_back" in tags:
            decision = Decision(False, "This version was rolled back.")
        else:
            new, old = TrainedModel.load(workspace.model(name)), TrainedModel.load(registry.fetch(champion))
            inputs = Inputs(workspace, result.dataset, target, tokenized=False)
            train, validation = inputs.part("train"), inputs.part("validation")
            decision = decide(new, old, train, validation, rules["promotion_documents"])
        outcome = "promoted" if decision.promoted else "refused"
        registry.record(
            version,
            promotion=outcome,
            reason=decision.reason,
            **({"drift": " ".join(decision.drift)} if decision.drift else {}),
        )
        run.tags({"promotion": outcome, "version": version})
        if decision.promoted:
            registry.set_champion(champion := version)
    for warning in decision.drift:
        log.warning("%s: %s", name, warning)
    log.info(
        "%s version %d is %s. %s",
        name,
        version,
        "the champion" if decision.promoted else "not promoted",
        decision.reason,
    )
    write_json(folder / "promotion.json", {**asdict(decision), "version": version, "champion": champion})
