"""A model's folder as an MLflow pyfunc model."""

import shutil
import warnings
from pathlib import Path

from pipeline.runtime.decisions import StoredLabels
from pipeline.runtime.prediction import Target, required_fields
from pipeline.text.tree import LabelTree
from pipeline.workspace.vendor import Runtime


def save_pyfunc(folder: Path, target: Target, scratch: Path) -> None:
    """Write `scratch/model`, which holds the model's folder and the part of Munseo's code that it needs."""
    import mlflow.pyfunc
    from mlflow.models import ModelSignature
    from mlflow.types.schema import Array, ColSpec, DataType, Map, Schema

    names = Array(DataType.string)
    types = {"labels": names, "path": names, "confidence": DataType.double, "scores": Map(DataType.double)}
    multilabel = target == "label" and StoredLabels.load(folder).decisions.multilabel
    fields = required_fields(target, multilabel, has_tree=LabelTree.load(folder) is not None)
    outputs = [ColSpec(types.get(name, DataType.string), name) for name in fields]
    runtime = Runtime.of(folder, "pipeline.tracking.pyfunc")
    # One program may load several models, and each must import its own code.
    code = scratch / f"munseo_runtime_{runtime.fingerprint()}"
    runtime.copy(code)
    shutil.copytree(folder, scratch / "munseo")  # MLflow keeps the name, and the registry looks for it
    # Given an example, MLflow would run the model.
    warnings.filterwarnings("ignore", ".*An input example was not provided")
    mlflow.pyfunc.save_model(
        scratch / "model",
        loader_module=f"{code.name}.tracking.pyfunc",
        data_path=str(scratch / "munseo"),
        code_paths=[str(code)],
        model_config={"device": "auto"},
        signature=ModelSignature(Schema([ColSpec(DataType.string, "text")]), Schema(outputs)),
        pip_requirements=runtime.requirements("mlflow"),
    )
