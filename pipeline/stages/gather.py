"""Give an ensemble the hashes of its members and their documents.

dvc.yaml can't name a list of members as dependencies. So combine depends on this small file instead,
and runs again only when one of its own members has changed.
"""

from pipeline.base.files import write_json
from pipeline.workspace.fingerprint import content_hash
from pipeline.workspace.layout import Workspace


def run(workspace: Workspace, name: str) -> None:
    members = workspace.entry("ensembles", name)["members"]
    hashes = {
        "members": {member: content_hash(workspace.model(member)) for member in members},
        "documents": content_hash(workspace.documents(workspace.dataset_of(name))),
    }
    write_json(workspace.gathered(name), hashes)
