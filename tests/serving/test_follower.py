import weakref
from dataclasses import dataclass

from pipeline.serving.metrics import Metrics
from pipeline.serving.served import Follower
from pipeline.serving.source import Folder


@dataclass(frozen=True, kw_only=True)
class Scripted(Folder):
    """Each look at it gives the next of `versions`, or raises it."""

    versions: list

    def version(self):
        found = self.versions.pop(0)
        if isinstance(found, Exception):
            raise found
        return found

    def fetch(self, version):
        return self.folder / "absent" if version == "broken" else self.folder


def test_the_old_version_stays_through_faults_and_is_freed_after_a_move(linear):
    metrics = Metrics()
    versions = ["1", OSError("down"), "broken", "broken", "2"]
    follower = Follower(Scripted(name="m", folder=linear, versions=versions), metrics)
    first = weakref.ref(follower.served.model)
    for _ in range(3):
        follower.update()
        assert follower.served.model is first()
    follower.update()
    assert (follower.served.version, first()) == ("2", None)
    assert b"munseo_model_load_failures_total 1.0" in metrics.page()  # and not tried again at once
