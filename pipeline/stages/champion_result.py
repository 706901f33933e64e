"""Keep the champion's result beside its files, so that the report can describe it after a later version loses."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from pipeline.base.files import read_json
from pipeline.report.champion import ChampionResult
from pipeline.runtime.folder import TRAINING
from pipeline.runtime.record import DataRows
from pipeline.tracking.champion_copy import Version
from pipeline.tracking.registry import Registry
from pipeline.tracking.results import logged_result


def keep_champion_result(registry: Registry, champion: int) -> None:
    """Bring the result in models/NAME@champion up to date.

    Args:
        registry: The entry's registry, which has just shared its champion.
        champion: The champion's version.
    """
    workspace, version = registry.workspace, registry.version(champion)
    folder = workspace.champion(registry.name)
    kept = ChampionResult.read(folder)
    evaluated = workspace.report("models", registry.name) / "details" / "result.json"
    result = read_json(evaluated) if evaluated.exists() else None
    if result is None or result["run"] != version.run:
        if kept and kept.model_hash == version.model_hash:
            replace(kept, version=champion).write(folder)  # a clone's registry may number it differently
            return
        result = logged_result(workspace, version.run)
    if result is not None:
        ChampionResult(champion, version.model_hash, result | _validation(result, version, folder)).write(
            folder
        )


def _validation(result: dict[str, Any], version: Version, folder: Path) -> dict[str, Any]:
    """A title model's validation score, which its result.json lacks."""
    has_rows = (folder / TRAINING / "rows.parquet").exists()
    if "baselines" not in result or "validation_score" not in version.tags or not has_rows:
        return {}
    rows = DataRows.load(folder / TRAINING).parts.count("validation")
    return {"validation": {"rougeL": float(version.tags["validation_score"]), "rows": rows}}
