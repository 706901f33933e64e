"""A run's data set as the input that MLflow shows in its Dataset column."""

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mlflow import MlflowClient


def log_dataset(client: "MlflowClient", run_id: str, params: Mapping[str, str]) -> None:
    """Log the data set that a run's parameters describe. An earlier release logged only its name and hash."""
    from mlflow.entities import Dataset, DatasetInput

    if "data_hash" not in params:
        return
    name = params["dataset"]
    sizes = [
        f"{int(params[f'rows.{part}']):,} {part}"
        for part in ("train", "validation", "test")
        if f"rows.{part}" in params
    ]
    columns = [
        {"name": f"{role}: {params[f'data.{role}']}", "type": "string"}
        for role in ("text", "label", "title")
        if params.get(f"data.{role}", "None") != "None"
    ]
    dataset = Dataset(
        name,
        digest=params["data_hash"][:8],
        source_type="local",
        source=json.dumps({"uri": f"data/prepared/{name}"}),
        schema=json.dumps({"mlflow_colspec": columns}),
        profile=", ".join(sizes) or None,
    )
    client.log_inputs(run_id, [DatasetInput(dataset)])
