"""Scores `best` models: an ensemble that chose its own members."""

import shutil
from pathlib import Path

from pipeline.runtime.ensemble import EnsembleScorer
from pipeline.text.documents import Documents


class BestScorer(EnsembleScorer):
    def read(self, folder: Path) -> None:
        super().read(folder)
        self._candidates = folder / "candidates.json"

    def export(self, folder: Path, test: Documents) -> None:
        super().export(folder, test)
        shutil.copyfile(self._candidates, folder / "candidates.json")
