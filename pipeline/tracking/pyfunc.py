"""The loader behind `mlflow.pyfunc.load_model`. Registered models name this module, so it stays here."""

from typing import Any

from pipeline.runtime.model import TrainedModel
from pipeline.runtime.prediction import Prediction


class _Pyfunc:
    def __init__(self, model: TrainedModel) -> None:
        self.model = model

    def predict(self, frame: Any, params: Any = None) -> list[Prediction]:
        """MLflow has checked `frame` against the signature: it has a column `text`."""
        return self.model.predict(frame["text"].fillna("").tolist())


def _load_pyfunc(path: str, model_config: dict[str, str] | None = None) -> _Pyfunc:
    """MLflow passes no `model_config` for a model that was stored without one."""
    return _Pyfunc(TrainedModel.load(path, model_config["device"] if model_config else "auto"))
