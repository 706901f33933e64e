"""Two ways to run a night: the whole pipeline, or only its training and its decision."""

import sys
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.commands import listen_as_webhook, run
from benchmarks.team import Team
from pipeline.base.files import read_json
from pipeline.promotion.contender import Contender
from pipeline.promotion.decide import Rules, decide
from pipeline.runtime.model import TrainedModel
from pipeline.text.documents import Documents
from pipeline.tracking.registry import Registry
from pipeline.workspace.layout import Workspace

NAME = "news-linear"
KILLED_NIGHT = 14


@dataclass(frozen=True)
class Night:
    challenger: TrainedModel
    promoted: bool
    held: bool


class Decisions:
    """Prepares, trains and decides in this process, with the stages' own functions."""

    def __init__(self, folder: Path, source: Path) -> None:
        self.folder = folder
        self.source = source
        self.champion: TrainedModel | None = None

    def run(self, night: int) -> Night:
        (folder := self.folder / str(night)).mkdir()
        team = Team(folder, self.source, language="ko")
        team.trained("linear")
        challenger = TrainedModel.load(folder / "linear")
        outcome = Night(challenger, promoted=True, held=False)
        if self.champion:
            documents = Documents.joined(team.train, team.validation)
            ours, theirs = (
                Contender(model, documents, documents.texts) for model in (challenger, self.champion)
            )
            decision = decide(ours, theirs, Rules(min_rows=30))
            outcome = Night(challenger, decision.promoted, bool(decision.guards))
        if outcome.promoted:
            self.champion = challenger
        return outcome


class Pipeline:
    """Runs `dvc repro` and `munseo gc`, and kills one night's run. A night is held if the webhook was told so."""

    def __init__(self, folder: Path, source: Path) -> None:
        self.folder = folder
        self.source = source
        self.posts = listen_as_webhook()

    def run(self, night: int) -> Night:
        if night == 1:
            run(
                self.folder,
                "pipeline",
                "init",
                ".",
                "--data",
                self.source.name,
                "--name",
                "news",
                "--models",
                "linear",
            )
        workspace = Workspace.find(self.folder)
        self.posts.clear()
        if night == KILLED_NIGHT:
            kill_during_promotion(workspace)
        run(self.folder, "dvc", "repro")
        run(self.folder, "pipeline", "gc")
        promotion = read_json(workspace.report("models", NAME) / "promotion.json")
        held = bool(promotion["guards"] and self.posts)
        return Night(TrainedModel.load(workspace.model(NAME)), promotion["promoted"], held)


def kill_during_promotion(workspace: Workspace) -> None:
    """kill -9, once the new version is registered and before it is judged."""
    registry = Registry(workspace, NAME)
    newest = registry.versions()[-1].version
    with psutil.Popen([sys.executable, "-m", "dvc", "repro"], cwd=workspace.root, stdout=sys.stderr) as dvc:
        while registry.versions()[-1].version == newest:
            if dvc.poll() is not None:
                raise SystemExit("The run ended before it could be killed.")
            time.sleep(0.01)
        for process in [dvc, *dvc.children(recursive=True)]:
            process.kill()
