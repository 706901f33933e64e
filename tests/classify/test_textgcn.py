import json
import shutil
import subprocess
import sys

import numpy as np
import pyarrow.parquet as pq
import pytest
import torch
from scipy import sparse

from pipeline.base.errors import MunseoError
from pipeline.classify.textgcn.model import TextGCN
from pipeline.classify.textgcn.network import Sparse
from pipeline.classify.textgcn.settings import TextGCNSettings
from pipeline.graph.graph import Graph
from pipeline.report.document_map import draw_document_map
from pipeline.text.documents import Documents
from pipeline.text.parquet import read_documents
from pipeline.training.epoch_choice import kept_epoch
from pipeline.training.model import FitContext
from tests.graph import oracle
from tests.graph.corpora import SHARED, TOPICS, row, rows, write_graph

MODES = pytest.mark.parametrize("transductive", [False, True])
SMALL = {"hidden": 16, "epochs": 30, "device": "cpu"}


def parts(folder):
    return [
        read_documents(folder / "documents.parquet", [s], "label") for s in ("train", "validation", "test")
    ]


def fitted(folder, context=None, **settings):
    model = TextGCN(TextGCNSettings(**{**SMALL, **settings}))
    model.fit(*parts(folder)[:2], FitContext("ko", folder / "graph", **(context or {})))
    return model


def documents(*texts):
    return Documents.of(texts, [[text.split()] for text in texts])


@MODES
@pytest.mark.parametrize(
    "extra", [[], [row(["배송", "말1"], None, "train"), row([], "환불", "train"), rows()[0]]]
)
def test_loss_gradients_and_validation_equal_the_dense_network(tmp_path, transductive, extra):
    made = [*rows(12, 6, 3), *extra]
    write_graph(tmp_path, made, transductive=transductive, window=4)
    graph, (train, validation, _) = Graph.load(tmp_path / "graph"), parts(tmp_path)
    model = TextGCN(TextGCNSettings(**SMALL, dropout=0, edge_dropout=0, class_weights="balanced"))
    model.labels = sorted(TOPICS)
    trainer = model.trainer(graph, train, validation, FitContext("ko"))

    corpus = [one["text"].split() for one in made if transductive or one["split"] == "train"]
    dense, words = torch.tensor(oracle.adjacency(corpus, graph.words, 4)[0]), len(graph.words)
    targets = torch.tensor(model.targets(train))
    first, second = (p.detach().double().requires_grad_() for p in trainer.network.parameters())
    optimizer = torch.optim.Adam([first, second], model.settings.learning_rate, eps=model.settings.epsilon)

    def outputs(part):
        texts = [text.split() for text in part.texts]
        if transductive:
            return (dense @ (dense @ first).relu() @ second)[[words + corpus.index(text) for text in texts]]
        edges = torch.tensor(oracle.unit_rows(texts, graph.words, corpus))
        return edges @ (dense[:words, :words] @ first).relu() @ second

    for _ in range(4):
        losses = torch.nn.functional.cross_entropy(
            outputs(train), targets, reduction="none", label_smoothing=0 if transductive else 0.1
        )
        loss = (losses / targets.bincount()[targets]).sum() / len(TOPICS)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        held_out = torch.nn.functional.cross_entropy(
            outputs(validation), torch.tensor(model.targets(validation))
        )
        found = trainer.epoch()
        assert [found["train_loss"], found["validation_loss"]] == pytest.approx(
            [loss.item(), held_out.item()], abs=1e-5
        )


def test_an_inductive_network_reads_a_training_document_as_it_will_a_new_one(tmp_path):
    write_graph(tmp_path, rows())
    graph, (train, validation, _) = Graph.load(tmp_path / "graph"), parts(tmp_path)
    model = TextGCN(TextGCNSettings(**SMALL))
    model.labels = sorted(TOPICS)
    trainer = model.trainer(graph, train, validation, FitContext("ko"))
    trainer.fit()
    in_training = trainer.network(trainer.network.states()).detach()
    np.testing.assert_allclose(fitted(tmp_path, direct_votes=False).logits(train), in_training, atol=1e-5)


def test_direct_votes_carry_what_the_graph_has_not_learned(tmp_path):
    write_graph(tmp_path, rows())
    test, untrained = parts(tmp_path)[2], {"epochs": 1, "learning_rate": 1e-6}
    assert fitted(tmp_path, direct_votes=False, **untrained).score(test) < 0.7
    model = fitted(tmp_path, **untrained)
    assert model.score(test) >= 0.9
    model.save(tmp_path / "model")
    np.testing.assert_array_equal(
        TextGCN.load(tmp_path / "model", model.settings).logits(test), model.logits(test)
    )


def test_the_cpu_and_the_gpu_kernel_give_the_same_product():
    matrix = sparse.random_array((40, 30), density=0.05, format="csr", dtype=np.float32)
    dense, ours = torch.randn(30, 7), Sparse(matrix, torch.device("cpu"))
    for kernel in (ours.by_bags, ours.by_csr):
        np.testing.assert_allclose(kernel(dense), matrix.toarray() @ dense.numpy(), atol=1e-5)


@MODES
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_it_learns_keeps_the_best_epoch_and_ignores_the_batch(tmp_path, transductive, device):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a CUDA card")
    write_graph(tmp_path, rows(), transductive=transductive)
    curve, (_, validation, test) = [], parts(tmp_path)
    model = fitted(tmp_path, {"report": curve.append}, device=device, direct_votes=False)
    assert model.score(test) >= 0.9
    assert model.caveat() == ("transductive" if transductive else None)
    best = curve[kept_epoch(curve, len(validation))]
    kept = model.validation_metrics(model.logits(validation), model.targets(validation))
    assert kept["validation_loss"] == pytest.approx(best["validation_loss"], abs=1e-6)

    texts = ["환불", " ".join(SHARED * 10), "", "처음 보는 낱말", *test.texts]
    together = model.logits(documents(*texts))
    assert np.isfinite(together).all()
    np.testing.assert_allclose(together, np.vstack([model.logits(documents(t)) for t in texts]), atol=1e-5)
    model.use_device("cpu")
    np.testing.assert_allclose(together, model.logits(documents(*texts)), atol=1e-4)
    assert model.explain(documents("말1 환불 말2")).word_weights[0][1] > 0


def test_training_stops_by_itself_and_balances_a_rare_class(tmp_path):
    skewed = [row(["말1", "말2"], "환불", "train")] * 40 + [row(["말1", "말2"], "배송,지연", "train")] * 20
    write_graph(tmp_path, [*rows(), *skewed, *[row(["환불", "카드"], "환불", "train")] * 200])
    curve, unclear = [], documents("말1 말2")
    plain = fitted(tmp_path, {"report": curve.append}, epochs=1000)
    assert len(curve) < 1000
    assert plain.answer(unclear)[0]["label"] == "환불"
    assert fitted(tmp_path, epochs=1000, class_weights="balanced").answer(unclear)[0]["label"] == "배송,지연"


def test_a_transductive_model_knows_a_node_by_its_tokens(tmp_path):
    write_graph(tmp_path, [*rows(), row(["외톨이"], "환불", "train")], transductive=True, min_count=2)
    node, stranger = fitted(tmp_path).predict(documents("외톨이", "나그네"))
    assert node[sorted(TOPICS).index("환불")] > 0.5  # it has no edge, so only its own row of W0 can say so
    assert stranger == pytest.approx([1 / 3] * 3)


def test_a_new_process_classifies_a_new_document_without_the_graph(tmp_path):
    write_graph(tmp_path, rows())
    model = fitted(tmp_path)
    model.save(tmp_path / "model")
    shutil.rmtree(tmp_path / "graph")
    code = """if True:
        import json, pathlib, sys
        from pipeline.classify.textgcn.model import Documents, TextGCN, TextGCNSettings
        model = TextGCN.load(pathlib.Path(sys.argv[1]), TextGCNSettings())
        print(json.dumps(model.answer(Documents.of([""], [[["tight", "fit", "new"]]]))))"""
    (answer,) = json.loads(subprocess.check_output([sys.executable, "-c", code, tmp_path / "model"]))
    assert answer["label"] == "_$size$"
    assert answer["scores"] == pytest.approx(model.answer(documents("tight fit new"))[0]["scores"])


def test_a_fold_learns_as_if_the_held_out_text_had_never_existed(tmp_path):
    write_graph(tmp_path / "all", [*rows(), *[row(["비밀", "환불"], "환불", "train")] * 5], window=3)
    write_graph(tmp_path / "fold", rows(), window=3)
    train, validation, test = parts(tmp_path / "fold")
    model = TextGCN(TextGCNSettings(**SMALL))
    model.fit(train, validation, FitContext("ko", tmp_path / "all/graph"))
    assert "비밀" not in model.lexicon.index
    np.testing.assert_array_equal(model.logits(test), fitted(tmp_path / "fold").logits(test))


def test_a_transductive_graph_is_rebuilt_for_documents_that_it_lacks(tmp_path):
    write_graph(tmp_path / "few", rows(9, 3, 3), transductive=True)
    write_graph(tmp_path / "many", rows())
    train, validation, test = parts(tmp_path / "many")
    model = TextGCN(TextGCNSettings(**SMALL))
    model.fit(train, validation, FitContext("ko", tmp_path / "few/graph"))
    assert len(model.node_keys) == len(train) + len(validation)
    assert model.score(test) >= 0.9


@pytest.mark.parametrize("preset", [None, "paper"])
def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path, preset):
    write_graph(tmp_path, rows())
    settings, curve, before = {"preset": preset, "checkpoint_seconds": 0, "epochs": 12}, [], []

    def die_in_epoch_six(metrics):
        before.append(metrics)
        if len(before) == 6:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fitted(tmp_path, {"checkpoints": tmp_path / "state", "report": die_in_epoch_six}, **settings)
    resumed = fitted(tmp_path, {"checkpoints": tmp_path / "state", "report": curve.append}, **settings)
    assert (curve[:5], len(curve)) == (before[:5], 12)  # the same seconds too, so they were not run again
    straight = fitted(tmp_path, **settings)
    assert all(torch.equal(resumed.weights[name], tensor) for name, tensor in straight.weights.items())
    assert not torch.equal(fitted(tmp_path, **settings, seed=1).weights["votes"], straight.weights["votes"])


@pytest.mark.parametrize(
    ("settings", "message"), [({"learning_rate": 1e30}, "not finite"), ({"device": "mps"}, "MPS lacks")]
)
def test_settings_that_cannot_work_stop_with_a_remedy(tmp_path, settings, message):
    write_graph(tmp_path, rows())
    with pytest.raises(MunseoError, match=message):
        fitted(tmp_path, **settings)


def test_features_that_are_no_graph_are_refused(tmp_path):
    write_graph(tmp_path, rows())
    with pytest.raises(MunseoError, match="graphs:"):
        TextGCN(TextGCNSettings()).fit(*parts(tmp_path)[:2], FitContext("ko", tmp_path))


def test_a_saved_model_exports_embeddings_top_words_and_a_map(tmp_path):
    write_graph(tmp_path, rows(train=240, test=45))
    fitted(tmp_path).save(tmp_path / "model")
    model, test = TextGCN.load(tmp_path / "model", TextGCNSettings()), parts(tmp_path)[2]
    model.export(tmp_path / "out", test)
    top = json.loads((tmp_path / "out/top_words.json").read_text(encoding="utf-8"))
    assert all(set(top[label][:3]) <= set(words) for label, words in TOPICS.items())
    tables = [
        pq.read_table(tmp_path / f"out/{kind}_embeddings.parquet").to_pydict()
        for kind in ("word", "document")
    ]
    assert (tables[0]["word"], tables[1]["id"]) == (list(model.lexicon.index), test.ids)
    words, vectors = (np.array(table["embedding"]) for table in tables)
    nearest = [tables[0]["word"][i] for i in ((vectors - vectors.mean(0)) @ words.T).argmax(1)]
    assert np.mean([word in TOPICS[label] for word, label in zip(nearest, test.labels, strict=True)]) > 0.9
    assert (tmp_path / "out/documents.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("vectors", [np.zeros((0, 4)), np.ones((1, 1)), np.zeros((40, 4))])
def test_the_map_takes_few_or_identical_documents_and_many_classes(tmp_path, vectors):
    draw_document_map(
        tmp_path / "map.png", "문서", vectors, [str(i) if i else None for i in range(len(vectors))]
    )
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")
