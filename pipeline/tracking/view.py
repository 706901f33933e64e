"""A saved view of MLflow's table of runs. By itself the table shows no score until its columns are picked."""

import json
import time
from contextlib import suppress

from pipeline.base.errors import MunseoError
from pipeline.tracking.address import CLASSIC_LAYOUT
from pipeline.tracking.errors import Forbidden, InvalidRequest, translated_errors
from pipeline.tracking.outbox import EXPERIMENT_KIND
from pipeline.tracking.registry import CHAMPION, Registry
from pipeline.tracking.runs import experiment_name
from pipeline.tracking.store import opened
from pipeline.tracking.version_runs import complete_earlier_runs, tag_champion
from pipeline.workspace.layout import Workspace

_VIEW = "munseo"
# Each column's key and its width. MLflow leaves out a metric, parameter or tag that no run has.
_COLUMNS = {
    "attributes.`Run Name`": 220,
    "runDateAndNestInfo": 135,
    "metrics.`held_out_score`": 125,
    "metrics.`micro_f1`": 95,
    "metrics.`accuracy`": 95,
    "metrics.`rougeL`": 90,
    "tags.`alias`": 90,
    "tags.`promotion`": 95,
    "tags.`changes`": 420,
    "attributes.`Dataset`": 190,
    "attributes.`Models`": 200,
    "metrics.`macro_f1`": 95,
    "metrics.`coverage_at_95`": 130,
    "metrics.`documents_per_second`": 175,
    "params.`rows.all`": 85,
    "tags.`reason`": 480,
}


def prepare_views(workspace: Workspace) -> dict[str, str]:
    """Save the view in each data set's experiment. Returns its page, for the data sets that have runs."""
    for entry in workspace.trained_entries():
        registry = Registry(workspace, entry)
        if champion := registry.aliases().get(CHAMPION):
            tag_champion(workspace, entry, registry.version(champion).run)
        complete_earlier_runs(workspace, entry, registry.versions())
    pages = {}
    with opened(workspace) as client:
        for dataset in workspace.params["datasets"]:
            experiment = client.get_experiment_by_name(experiment_name(dataset))
            if experiment is None or experiment.lifecycle_stage != "active":
                continue
            tags = {f"mlflow.sharedViewState.{_VIEW}": _saved_view()}
            if not experiment.tags.keys() & EXPERIMENT_KIND.keys():  # somebody else has created it
                tags |= EXPERIMENT_KIND
            with suppress(Forbidden), translated_errors():  # a reader sees the view that its owner saved
                for key, value in tags.items():
                    client.set_experiment_tag(experiment.experiment_id, key, value)
            query = f"viewStateShareKey={_VIEW}&{CLASSIC_LAYOUT}"
            pages[dataset] = f"/#/experiments/{experiment.experiment_id}/runs?{query}"
    return pages


def _saved_view() -> str:
    """Return the view as MLflow's own "Save as new view" writes it."""
    state = {
        "selectedColumns": list(_COLUMNS),
        "columnOrder": list(_COLUMNS),
        "columnWidths": _COLUMNS,
    }
    return json.dumps(
        {"name": "Munseo scores", "createdAt": int(time.time() * 1000), "state": json.dumps(state)}
    )


def run_page(workspace: Workspace, run_id: str) -> str:
    """Return the path of a run's page in MLflow's UI."""
    try:
        with opened(workspace) as client:
            experiment = client.get_run(run_id).info.experiment_id
    except InvalidRequest:
        raise MunseoError(
            f"This workspace's MLflow has no run '{run_id}'.",
            "It was trained elsewhere, or deleted. `munseo ui` lists the runs that there are.",
        ) from None
    return f"/#/experiments/{experiment}/runs/{run_id}?{CLASSIC_LAYOUT}"
