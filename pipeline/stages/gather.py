"""Give an ensemble the hashes of its members and their documents.

combine depends on this small file, and runs again only when one of its own members has changed. dvc.yaml
can't name a list as dependencies, so this stage names the first two members and the last two. Any others
are trained before it by the order of the stages, which is checked here.
"""

from pipeline.base.errors import MunseoError
from pipeline.base.files import write_json
from pipeline.records import RunRecord
from pipeline.workspace.fingerprint import content_hash, training_fingerprint
from pipeline.workspace.layout import WAITING, Workspace


def run(workspace: Workspace, name: str) -> None:
    members = workspace.entry("ensembles", name)["members"]
    if stale := [f"train@{member}" for member in members[2:-2] if not _is_current(workspace, member)]:
        raise MunseoError(
            f"Members of {name} are not trained yet.", f"Run `dvc repro {' '.join(stale)}` first."
        )
    hashes = {
        "members": {member: content_hash(workspace.model(member)) for member in members},
        "documents": content_hash(workspace.documents(workspace.dataset_of(name))),
    }
    write_json(workspace.gathered(name), hashes)


def _is_current(workspace: Workspace, member: str) -> bool:
    if (workspace.model(member) / WAITING).exists():
        return True
    path = workspace.run_record(member) / "run.json"
    return path.exists() and RunRecord.read(path).fingerprint == training_fingerprint(workspace, member)
