"""Build TextGCN's graph of documents and words."""

from pipeline.base.files import atomic_folder, read_json
from pipeline.graph.build import build_graph
from pipeline.graph.settings import GraphSettings
from pipeline.records import GraphResult
from pipeline.tracking.provenance import data_params
from pipeline.tracking.runs import tracked
from pipeline.workspace.entries import Wiring
from pipeline.workspace.layout import Workspace


def run(workspace: Workspace, name: str) -> None:
    wiring, rest = Wiring.divide(workspace.entry("graphs", name), f"graphs.{name}")
    settings, documents = GraphSettings.parse(rest, f"graphs.{name}"), workspace.documents(wiring.dataset)
    language = read_json(workspace.tokenized(wiring.dataset) / "text.json")["language"]
    with tracked(workspace, name, wiring.dataset) as run:
        run.tags({"kind": "graph", **({"caveat": "transductive"} if settings.transductive else {})})
        run.params({**wiring.model_dump(), **settings.model_dump(), **data_params(workspace, wiring.dataset)})
        with atomic_folder(workspace.features(name)) as draft:
            figures = build_graph(documents, settings, language, workspace.locate, draft)
        run.metrics(figures)
    result = GraphResult(
        name=name, dataset=wiring.dataset, transductive=settings.transductive, figures=figures
    )
    result.write(workspace.report("graphs", name) / "result.json")
