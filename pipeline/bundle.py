"""A trained model as one self-contained folder, which takes raw text."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from pipeline.base.errors import MunseoError
from pipeline.base.files import read_versioned, write_json
from pipeline.metrics.drift import Profile
from pipeline.models import model_class
from pipeline.text.documents import Documents
from pipeline.text.explanation import Explanation
from pipeline.text.identity import text_hashes
from pipeline.text.processor import TextProcessor
from pipeline.training.model import Model

FORMAT = 2  # 1 had no thresholds in labels.json, and is read as it is
BATCH = 512


def save_model(
    folder: Path, kind: str, model: Model, text: TextProcessor, train: Documents, validation: Documents
) -> None:
    """Fill an existing, empty folder."""
    model.save(folder)
    text.save(folder / "text")
    np.savez(folder / "trained_on.npz", hashes=np.unique(text_hashes(train.texts)))
    Profile.of(train, validation).save(folder / "profile.json")
    write_json(
        folder / "munseo.json",
        {"format": FORMAT, "model": kind, "settings": model.settings.model_dump(mode="json")},
    )


@dataclass(frozen=True)
class TrainedModel:
    folder: Path
    kind: str
    text: TextProcessor
    model: Model

    @classmethod
    def load(cls, folder: str | Path, device: str = "cpu") -> "TrainedModel":
        folder = Path(folder)
        if not (folder / "munseo.json").is_file():
            raise MunseoError(f"{folder} holds no Munseo model.", "Name a folder such as models/NAME.")
        stored = read_versioned(folder / "munseo.json", FORMAT)
        kind = model_class(stored["model"])
        try:
            model = kind.load(folder, kind.settings_class.parse(stored["settings"], str(folder)))
            text = TextProcessor.load(folder / "text")
        except FileNotFoundError as error:
            raise MunseoError(
                f"The model in {folder} is incomplete ({error}).", "Copy the whole folder again."
            ) from None
        model.use_device(device)
        return cls(folder, stored["model"], text, model)

    def predict(self, texts: str | Iterable[str]) -> list[dict[str, Any]]:
        """For each raw text, `label` and `scores`, or `title`."""
        waiting, answers = iter([texts] if isinstance(texts, str) else texts), []
        while batch := list(islice(waiting, BATCH)):
            for text in (text for text in batch if not isinstance(text, str)):
                raise MunseoError(f"A text must be a string, not {text!r}.", "Give '' for a missing one.")
            answers.extend(self.model.answer(self.text(batch)))
        return answers

    def explain(self, text: str) -> Explanation:
        """Which words and sentences drove a classifier's label."""
        if not hasattr(self.model, "explain"):
            raise MunseoError(f"A {self.kind} model can't be explained.", "Name a classifier.")
        return self.model.explain(self.text([text]))

    def trained_on(self, texts: Iterable[str]) -> np.ndarray:
        """[texts] bool: whether each cleaned text was a training document."""
        with np.load(self.folder / "trained_on.npz") as stored:
            return np.isin(text_hashes(texts), stored["hashes"])

    def profile(self) -> Profile:
        return Profile.load(self.folder / "profile.json")
