"""Give each data set the hashes of the crawl snapshots that it reads.

A source may be a list, a URL or a sample, none of which dvc.yaml can name as a dependency. So prepare
depends on this small file instead, and a crawl that grows reruns only the data sets that read it.
"""

from pipeline.base.files import atomic_folder, read_json, write_json
from pipeline.workspace.fingerprint import content_hash
from pipeline.workspace.layout import Workspace


def run(workspace: Workspace) -> None:
    data = workspace.root / "data"
    with atomic_folder(data / "collected") as draft:
        for dataset, sources in read_json(data / "checked" / "collect.json")["snapshots"].items():
            write_json(
                draft / f"{dataset}.json", [content_hash(workspace.locate(source)) for source in sources]
            )
