"""Loads the part of a data set that a stage works on."""

from pipeline.base.errors import MunseoError
from pipeline.text.documents import Documents, read_documents
from pipeline.workspace.layout import Workspace


def read_part(workspace: Workspace, dataset: str, part: str, target: str) -> Documents:
    documents = read_documents(workspace.documents(dataset), [part], target)
    if not len(documents):
        raise MunseoError(
            f"No {part} document of the data set '{dataset}' has a {target}.",
            f"Name its `{target}` column in params.yaml, or add documents. `munseo inspect` shows what a file has.",
        )
    return documents
