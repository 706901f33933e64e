"""Register a model's new version, and make it the champion if it has earned that."""

import os
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

from pipeline.base import webhook
from pipeline.base.console import log
from pipeline.base.errors import MunseoError
from pipeline.base.files import read_json, write_json
from pipeline.base.messages import message, with_messages
from pipeline.promotion.alerts import Alerts
from pipeline.promotion.decision import Decision
from pipeline.records import ModelResult, RunRecord
from pipeline.runtime.folder import TRAINING, Manifest
from pipeline.stages.champion_result import keep_champion_result
from pipeline.stages.run_log import held_out_score, log_result
from pipeline.tracking.champion_copy import RegistryRecord, Version
from pipeline.tracking.registry import (
    BY_HAND,
    CHAMPION,
    OUTCOME_TAGS,
    OVERRULED,
    ROLLED_BACK,
    WAS_ROLLED_BACK,
    Registry,
)
from pipeline.tracking.runs import Run, as_logged, tracked
from pipeline.tracking.store import wait_for_store
from pipeline.tracking.version_runs import RUN_NAME, model_link, run_name, settings_changes, stored_params
from pipeline.training.placement import predicting_device
from pipeline.workspace.layout import WAITING, Workspace
from pipeline.workspace.locks import IN_FLOW

if TYPE_CHECKING:
    import numpy as np

_OUTAGE_SECONDS = 20
_MAX_EARLIER_CHAMPIONS = 7


def run(workspace: Workspace, name: str) -> None:
    rules, folder = read_json(workspace.checked("promote", name)), workspace.report("models", name)
    if (workspace.model(name) / WAITING).exists():
        _wait(Registry(workspace, name))
        return
    result, registry = ModelResult.read(folder / "details" / "result.json"), Registry(workspace, name)
    wait_for_store(workspace, _OUTAGE_SECONDS)
    with tracked(workspace, name, result.dataset, resume=result.run) as run, registry.lock:
        log_result(run, workspace.run_record(name), folder)
        if rules["experiment"] or not rules["promote"]:
            reason = message("promotion_off", "Promotion is turned off.")
            if rules["promote"]:
                reason = message("experiment", "An experiment is not registered.")
            run.tags({RUN_NAME: run_name(name, os.environ.get("DVC_EXP_NAME") or run.id[:7], result.caveat)})
            # DVC needs the file to exist.
            RegistryRecord.read(workspace.champion(name)).write(workspace.champion(name))
            _write(registry, Decision(False, reason), None, None)
            return
        Manifest.read(workspace.model(name)).verify(workspace.model(name))
        champion = registry.aliases().get(CHAMPION)
        version = registry.version(registry.register(workspace.model(name), run.id))
        training = RunRecord.read(workspace.run_record(name) / "run.json")
        tried = training.validation_scores()
        if champion is None:
            decision = Decision(True, message("first_version", "It is the first version."))
            registry.record(version.version, **decision.tags())
        elif standing := _standing(version, champion):
            decision = standing
        else:
            decision = _challenge(registry, champion, rules["promotion_documents"])
            changes = _settings_changes(registry, champion, training) + decision.changes
            decision = replace(decision, changes=changes)
            registry.record(version.version, **decision.tags())
        scores = {
            "validation_score": max(tried, default=None),
            "held_out_score": held_out_score(result, training),
        }
        registry.record(version.version, **scores)
        _describe_run(run, result, registry.version(version.version))
        if decision.promoted and champion != version.version:
            champion = version.version
            registry.set_champion(champion)
        registry.share()
    _tell(workspace, name, _write(registry, decision, version.version, champion))


def _wait(registry: Registry) -> None:
    """An entry that has no model yet registers nothing. One that once had a model has lost its labels."""
    workspace, name = registry.workspace, registry.name
    record = RegistryRecord.read(workspace.champion(name))
    if record.history():
        raise MunseoError(
            f"{name} has a champion, but today's data has no validation row with a label. The champion is kept.",
            "Check the source's label column with `munseo inspect`, and that the corrections file is there.",
        )
    record.write(workspace.champion(name))  # DVC needs it there
    _write(registry, Decision(False, message("waits_for_labels", "It waits for labels.")), None, None)


def restate(registry: Registry) -> None:
    """After a choice by hand, make promotion.json and the champion's copy say so."""
    registry.share()
    path = registry.workspace.report("models", registry.name) / "promotion.json"
    latest = read_json(path)["version"] if path.exists() else None
    if version := next((each for each in registry.versions() if each.version == latest), None):
        champion = registry.resolve(CHAMPION)
        decision = _standing(version, champion) or Decision.recalled(False, BY_HAND, version.tags)
        _write(registry, replace(decision, diff=read_json(path).get("diff", {})), latest, champion)


def _standing(version: Version, champion: int) -> Decision | None:
    """The decision on a version that needs no comparison."""
    if version.version == champion:
        reason = version.tags.get("reason", message("champion_already", "It is the champion already."))
        return Decision.recalled(True, reason, version.tags)
    if ROLLED_BACK in version.tags:
        return Decision.recalled(False, WAS_ROLLED_BACK, version.tags)
    if OVERRULED in version.tags:
        return Decision.recalled(False, BY_HAND, version.tags)
    return None


def _challenge(registry: Registry, champion: int, min_rows: int) -> Decision:
    from pipeline.pretrained.cache import cached_in
    from pipeline.promotion.contender import Contender
    from pipeline.promotion.decide import Rules, decide, decide_alone
    from pipeline.promotion.own_text import champion_texts
    from pipeline.promotion.promises import lost_promises
    from pipeline.promotion.unmeasured import decide_unmeasured
    from pipeline.runtime.model import TrainedModel
    from pipeline.stages.inputs import Inputs

    workspace, dataset = registry.workspace, registry.workspace.dataset_of(registry.name)
    device = predicting_device(RunRecord.read(workspace.run_record(registry.name) / "run.json").params)
    new = TrainedModel.load(workspace.model(registry.name), device)
    inputs = Inputs(workspace, dataset, new.model.target, tokenized=False)
    documents = inputs.part("train", "validation", may_be_empty=new.is_unmeasured)
    challenger = Contender(new, documents, documents.texts)
    folder = registry.fetch_intact(champion)
    if folder is None:
        warning = message(
            "version_damaged",
            "The files of version {version} are damaged or missing, so nothing was compared with it.",
            version=champion,
        )
        return replace(decide_alone(challenger), warnings=[warning])
    old, tags = TrainedModel.load(folder, device), registry.version(champion).tags
    if old.model.target == new.model.target and (new.is_unmeasured or old.is_unmeasured):
        return decide_unmeasured(new, old, inputs.texts_outside_test())
    texts, notes = champion_texts(workspace, dataset, documents, old, new)
    record = float(tags["validation_score"]) if "validation_score" in tags else None
    picked_keys = set(inputs.reviewed().get("labelled", ()))
    picked = [row for row, key in enumerate(documents.keys) if key in picked_keys]
    rules = Rules(min_rows, record, lambda: _earlier_texts(registry, champion), picked)
    with cached_in(workspace.state / "cache"):
        decision = decide(challenger, Contender(old, documents, texts), rules)
    warnings = decision.warnings
    if decision.promoted and new.curve and old.curve:
        warnings = [
            *warnings,
            *lost_promises(new.curve, old.curve, _targets_in_use(workspace, registry.name)),
        ]
    return replace(decision, changes=decision.changes + notes, warnings=warnings)


def _targets_in_use(workspace: Workspace, name: str) -> list[float]:
    """The entry's own `precision`, and the one at which it last served logged traffic."""
    from pipeline.traffic import in_service

    summary = in_service.load(workspace.prepared(workspace.dataset_of(name)))
    versions = summary["versions"] if summary else []
    served = [each["audit"]["target"] for each in versions if each["model"] == name]
    own = workspace.entry(workspace.section_of(name), name).get("precision")
    return [target for target in [own, *served[-1:]] if target]


def _earlier_texts(registry: Registry, champion: int) -> "np.ndarray":
    """The text hashes of the last few champions before this one, as far as their files are kept."""
    import numpy as np

    from pipeline.runtime.record import DataRows

    versions = {each.version: each for each in registry.versions()}
    hashes = [np.empty(0, np.uint64)]
    version = champion
    for _ in range(_MAX_EARLIER_CHAMPIONS):
        version = int(versions[version].tags.get("replaced", 0))
        if version not in versions:
            break
        folder = registry.fetch_intact(version)
        if folder and (folder / TRAINING / "rows.parquet").exists():
            hashes.append(DataRows.load(folder / TRAINING).hashes)
    return np.concatenate(hashes)


def _settings_changes(registry: Registry, champion: int, training: RunRecord) -> list[str]:
    """How the challenger's settings and code differ from the champion's."""
    before = stored_params(registry.workspace, registry.version(champion))
    return settings_changes(before, as_logged(training.params))


def _describe_run(run: Run, result: ModelResult, version: Version) -> None:
    """Name the run after its version, and put the decision on that version beside its scores."""
    outcome = {key: version.tags[key] for key in OUTCOME_TAGS if key in version.tags}
    run.tags({**outcome, "version": version.version})
    if version.run != run.id:  # the training gave the same weights as an earlier one
        run.tags({RUN_NAME: run_name(result.name, f"v{version.version} again", result.caveat)})
        return
    run.tags({RUN_NAME: run_name(result.name, f"v{version.version}", result.caveat), **model_link(run.id)})
    if changes := version.tags.get("changes"):
        run.tags({"changes": " ".join(changes.splitlines())})


def _write(
    registry: Registry, decision: Decision, version: int | None, champion: int | None
) -> dict[str, Any]:
    if champion is not None:
        keep_champion_result(registry, champion)
    promotion = {**asdict(decision), "version": version, "champion": champion}
    write_json(
        registry.workspace.report("models", registry.name) / "promotion.json", with_messages(promotion)
    )
    return promotion


def _tell(workspace: Workspace, name: str, promotion: dict[str, Any]) -> None:
    for warning in promotion["drift"]:
        log.warning("%s: %s", name, warning)
    if not promotion["guards"]:
        outcome = "the champion" if promotion["promoted"] else "not promoted"
        details = " ".join([promotion["reason"], *promotion["changes"]])
        log.info("%s version %d is %s. %s", name, promotion["version"], outcome, details)
    alerts = Alerts()
    alerts.add(name, promotion)
    if alerts.text():
        log.warning("%s", alerts.text())
        if not os.environ.get(IN_FLOW):  # a flow posts once, at its end
            webhook.post(workspace.home, alerts.text(), log.warning, failed={}, **alerts.fields())
