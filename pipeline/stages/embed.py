"""Train or import word vectors, and score them."""

import time
from pathlib import Path

from pipeline.base.files import atomic_folder, write_json
from pipeline.embeddings.evaluate import evaluate
from pipeline.embeddings.methods import method_class
from pipeline.records import EmbeddingResult
from pipeline.report.vector_space import draw_vector_space, words_to_draw
from pipeline.text.parquet import read_tokens
from pipeline.text.processor import TextProcessor
from pipeline.tracking.provenance import data_params
from pipeline.tracking.runs import tracked
from pipeline.workspace.entries import EmbeddingWiring
from pipeline.workspace.layout import Workspace


def run(workspace: Workspace, name: str) -> None:
    wiring, rest = EmbeddingWiring.divide(workspace.entry("embeddings", name), f"embeddings.{name}")
    method = method_class(wiring.method).parse(rest, f"embeddings.{name}")
    text, documents = (
        TextProcessor.load(workspace.tokenized(wiring.dataset)),
        workspace.documents(wiring.dataset),
    )
    with tracked(workspace, name, wiring.dataset) as run:
        run.tags({"kind": "embedding", "model": wiring.method})
        run.params({**wiring.model_dump(), **method.model_dump(), **data_params(workspace, wiring.dataset)})
        began = time.monotonic()
        with workspace.scratch() as scratch:
            vectors = method.build(
                read_tokens(documents, ["train"]), workspace.locate, Path(scratch), run.epoch
            )
        with atomic_folder(workspace.features(name)) as draft:
            vectors.save(draft)
        costs = {
            "train_seconds": time.monotonic() - began,
            "words": len(vectors.words),
            "width": vectors.width,
        }

        folder = workspace.report("embeddings", name)
        with atomic_folder(folder / "details") as draft:
            metrics = evaluate(
                vectors, method, text.language, workspace.locate, draft, text.tokenizer.tokenize
            )
            words = words_to_draw(vectors.words)
            draw_vector_space(draft / "vectors.png", name, words, vectors.lookup(words)[0])
            result = {"name": name, "dataset": wiring.dataset, "model": wiring.method, "metrics": metrics}
            EmbeddingResult.model_validate({**result, **costs, "link": run.link}).write(draft / "result.json")
        write_json(folder / "metrics.json", metrics)
        run.metrics({**metrics, **costs})
        run.artifacts(folder / "details")
