"""Validate params.yaml, and fingerprint the code and files behind each stage of each entry."""

from dataclasses import replace
from functools import cache
from importlib import metadata
from os import environ
from pathlib import Path
from typing import Any

from pipeline.base import webhook
from pipeline.base.files import atomic_folder, digest, read_json, remove_dead_drafts, write_json, write_text
from pipeline.tracking.outbox import send_waiting
from pipeline.tracking.registry import Registry
from pipeline.tracking.store import store_identity
from pipeline.traffic.log import file_sizes
from pipeline.workspace.code import minor_version, package_fingerprint
from pipeline.workspace.fingerprint import ContentHashes
from pipeline.workspace.layout import MODEL_SUFFIX, NONE, Workspace, crawl_of
from pipeline.workspace.locks import refuse_during_flow
from pipeline.workspace.upgrade import require_upgrade

# DVC needs every folder that a stage depends on to exist, even with no entry in it.
_FOLDERS = ("data/crawled", "data/features", "reports/embeddings", "reports/graphs", "reports/models")


def run(workspace: Workspace) -> None:
    refuse_during_flow(workspace)
    webhook.chosen_format()  # a misspelt one is told now, and not when an alert is lost
    needs, hashes = _needs(workspace), ContentHashes(workspace.state / "hashes.json")
    if workspace.params["ensembles"]:
        require_upgrade(workspace, "stage combine", "ensembles")
    if any(entry["features"].endswith(MODEL_SUFFIX) for entry in workspace.params["models"].values()):
        require_upgrade(workspace, "${key}" + MODEL_SUFFIX, "students")
    store, locate = store_identity(workspace), cache(replace(workspace.locate, refresh=True))
    send_waiting(workspace)
    for name in workspace.trained_entries():
        Registry(workspace, name).reconcile()  # DVC then sees the folder changed, and runs `promote`
    remove_dead_drafts(workspace.root, depth=1)
    for folder in ("data", "models", "reports", ".munseo", "mlartifacts"):
        remove_dead_drafts(workspace.root / folder)

    def measured(need: dict[str, Any]) -> dict[str, Any]:
        today = {
            "files": lambda sources: [hashes(locate(s)) for s in sources if not crawl_of(s)],
            "folders": lambda names: [
                hashes(path) for name in names if (path := workspace.home / Path(name).expanduser()).is_dir()
            ],
            "packages": lambda packages: {package: metadata.version(package) for package in packages},
            "corrections": lambda name: (
                hashes(path) if (path := workspace.corrections(name)).exists() else None
            ),
            "discoveries": lambda names: [
                hashes(path) for name in names if (path := workspace.discovery(name)).exists()
            ],
            "traffic": lambda folder: folder and file_sizes(workspace.home / Path(folder).expanduser()),
            "libraries": lambda libraries: {library: minor_version(library) for library in libraries},
            "tokenizers": lambda tokenizers: {kind: measured(each) for kind, each in tokenizers.items()},
            "members": lambda members: {name: measured(each) for name, each in members.items()},
            # An experiment promotes nothing, so that stage runs again once the experiment is kept.
            "experiment": lambda _: "DVC_EXP_BASELINE_REV" in environ,
            "store": lambda _: store,
        }
        return {key: today[key](value) if key in today else value for key, value in need.items()}

    with atomic_folder(workspace.root / "data" / "checked") as draft:
        for name, need in needs.items():
            write_json(draft / f"{name}.json", measured(need))
    for folder in _FOLDERS:
        write_text(workspace.root / folder / NONE, "A placeholder that lets DVC depend on this folder.\n")


def _needs(workspace: Workspace) -> dict[str, dict[str, Any]]:
    """Validating imports every model named, which takes seconds. So it waits until params or code change."""
    path, key = workspace.state / "needs.json", digest([repr(workspace.params), package_fingerprint()])
    if path.exists() and (kept := read_json(path))["key"] == key:
        return kept["needs"]
    from pipeline.config import parse_config
    from pipeline.stages.needs import stage_needs

    needs = dict(stage_needs(parse_config(workspace.params)))
    write_json(path, {"key": key, "needs": needs})
    return needs
