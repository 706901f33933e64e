"""Choosing a device, and every torch model's CUDA branches on a pretend card."""

import logging
import os

import numpy as np
import pandas
import pytest
import torch

from pipeline.base import device
from pipeline.base.errors import MunseoError
from pipeline.base.locate import Locator
from pipeline.classify.han import HAN
from pipeline.embeddings.base import ProbeTraining
from pipeline.embeddings.probe import probe
from pipeline.embeddings.vectors import Vectors
from pipeline.graph.build import build_graph
from pipeline.graph.settings import GraphSettings
from pipeline.models import MODELS, model_class
from pipeline.pretrained.hub import import_transformers
from pipeline.stages import check, evaluate, promote
from pipeline.stages import train as training
from pipeline.tracking import pyfunc
from pipeline.training.model import FitContext
from pipeline.workspace.layout import Workspace
from tests import toy
from tests.encoder import write_encoder, write_encoder_decoder
from tests.pretend_cuda import pretend_cuda
from tests.titles import news

TORCH_MODELS = [
    name
    for name, kind in MODELS.items()
    if not kind.predictor and "device" in model_class(name).settings_class.model_fields
] + ["sentence"]
TINY = {"hidden": 4, "width": 4, "filters": 2, "epochs": 1, "fine_tune_epochs": 1, "reinforce_epochs": 1}


@pytest.mark.parametrize("kind", TORCH_MODELS)
def test_a_model_trains_and_predicts_on_a_pretend_card(kind, tmp_path, caplog):
    caplog.set_level(logging.INFO, "munseo")
    titles = MODELS[kind].target == "title"
    train, validation = (news.articles(8, 0), news.articles(2, 1)) if titles else map(toy.documents, (12, 3))
    model = model_class(kind)
    given = {**TINY, "encoder": str(tmp_path / "encoder"), "checkpoint_seconds": 0, "adversarial": 1}
    given = {key: value for key, value in given.items() if key in model.settings_class.model_fields}
    if "encoder" in given:
        (write_encoder_decoder if titles else write_encoder)(tmp_path / "encoder")
    if kind == "textgcn":
        documents = toy.write_tokenized(tmp_path / "documents.parquet", train)
        build_graph(documents, GraphSettings(), "ko", Locator(tmp_path, tmp_path), tmp_path)
    model = model(model.settings_class.parse(given, kind))
    (saved := tmp_path / "model").mkdir()
    with pretend_cuda() as card:
        model.fit(
            train, validation, FitContext("ko", tmp_path if kind == "textgcn" else None, tmp_path / "at")
        )
        trained, there = card.operations, model.answer(validation)
        assert card.operations > trained > 0
        model.save(saved)
    here = type(model).load(saved, model.settings).answer(validation)
    assert [answer[model.target] for answer in here] == [answer[model.target] for answer in there]
    assert f"{'Encoding' if kind == 'sentence' else 'Training'} on cuda" in caplog.text


def test_the_probe_of_word_vectors_runs_on_a_pretend_card():
    vectors = Vectors(["좋다", "싫다"], np.eye(2, dtype=np.float32))
    settings = ProbeTraining(hidden=4, dropout=0, learning_rate=0.2, batch_size=4)
    with pretend_cuda() as card:
        scores = probe(vectors, [["좋다"], ["싫다", "싫다"]] * 15, ["a", "b"] * 15, settings)
    assert card.operations > 0
    assert scores["probe_accuracy"] == 1


def test_every_stage_of_a_model_and_its_mlflow_model_use_the_card(project, monkeypatch):
    with project.params() as params:
        params["models"]["toy-han"].update(device="cuda", seeds=2, epochs=1)
    workspace, on_card = Workspace.find(project.root), {}

    def watched(method):
        def call(model, argument):
            result = method(model, argument)
            on_card[step].append(next(model.network.parameters()).is_cuda)
            return result

        return call

    for name in ("logits", "use_device"):
        monkeypatch.setattr(HAN, name, watched(getattr(HAN, name)))
    with pretend_cuda():
        check.run(workspace)
        for step in (training, evaluate, promote):
            on_card[step] = []
            step.run(workspace, "toy-han")
        on_card[step := pyfunc] = []
        pyfunc._load_pyfunc(workspace.model("toy-han")).predict(pandas.DataFrame({"text": ["환불"]}))
    assert [set(each) for each in on_card.values()] == [{True}] * 4
    assert project.json("data/runs/toy-han/run.json")["params"]["device_used"] == "cuda"
    assert ("cuda",) in project.sql("SELECT value FROM params WHERE key = 'device_used'")


def test_the_pretend_card_refuses_mixed_devices():
    with pretend_cuda(), pytest.raises(RuntimeError, match="both cuda:0 and cpu"):
        torch.ones(2, device="cuda") + torch.ones(2)


def test_auto_says_why_it_leaves_a_card_alone(monkeypatch, caplog):
    monkeypatch.setattr(device, "devices", lambda: ["cuda", "cuda:0", "cpu"])
    monkeypatch.setattr(device, "_card_fault", lambda: "no kernel image is available")
    assert device.choose_device("auto").type == "cpu"
    assert "no kernel image" in caplog.text

    monkeypatch.setattr(device, "devices", lambda: ["mps", "cpu"])
    monkeypatch.setattr(device.shutil, "which", lambda name: f"/usr/bin/{name}")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    assert device.choose_device("auto").type == "cpu"
    assert "pytorch.org" in caplog.text.splitlines()[-1]
    assert device.choose_device("mps").type == "mps"


def test_a_card_that_is_named_and_unusable_is_an_error_with_the_remedy(monkeypatch):
    monkeypatch.setattr(device, "devices", lambda: ["cpu"])
    with pytest.raises(MunseoError, match=r"finds only: cpu.*CUDA 13"):
        device.choose_device("cuda")
    monkeypatch.setattr(device, "devices", lambda: ["cuda", "cuda:0", "cpu"])
    with pytest.raises(MunseoError, match=r"finds only: cuda, cuda:0, cpu\. Name one of those"):
        device.choose_device("cuda:1")


def test_transformers_fetches_no_kernels():
    import_transformers()
    assert os.environ["USE_HUB_KERNELS"] == "NO"
