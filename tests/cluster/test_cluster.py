"""A real Ray cluster of two nodes on loopback. One test, since starting the cluster is most of the cost."""

import ipaddress
import os
import signal
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest

from pipeline.base.columns import RowBatch
from pipeline.base.errors import MunseoError, TransientError
from pipeline.base.ports import free_port
from pipeline.classify.han import HAN, HANSettings
from pipeline.cluster.connect import connected
from pipeline.cluster.parcel import Parcel
from pipeline.cluster.settings import ClusterSettings, cluster_of
from pipeline.cluster.tokenize import spread_tokenizer
from pipeline.runtime.model import TrainedModel
from pipeline.serving.answers import Detail
from pipeline.serving.batch import answer_batches
from pipeline.text.processor import TextProcessor
from pipeline.text.settings import CleanSettings
from pipeline.text.tokenizers.simple import SimpleTokenizer
from pipeline.titles.pointer.model import TitleModel
from pipeline.titles.pointer.settings import TitleSettings
from pipeline.training.model import FitContext
from pipeline.training.saving import save_model
from pipeline.tuning.runners import OnCluster
from pipeline.tuning.trial import Problem, run_trial
from tests import toy
from tests.project import Project, wait_for
from tests.titles import news

TEXT = TextProcessor("ko", CleanSettings(), "simple", SimpleTokenizer())
TRAIN, VALIDATION = toy.documents(97), toy.documents(30, 1)  # the last batch has one document for two ranks
TEXTS = [text for text, _ in toy.rows(1100, 2)]
NO_DROPOUT = {"width": 8, "hidden": 4, "dropout": 0, "embedding_dropout": 0, "epochs": 3, "device": "cpu"}
# `ray start` would listen on every network, so the second node is started as Ray's own tests start one.
NODES = """
import time
from pipeline.cluster.connect import connected
from pipeline.cluster.settings import ClusterSettings
with connected(ClusterSettings(address="local")):
    import ray
    from ray._private.node import Node
    from ray._private.parameter import RayParams
    address = ray.get_runtime_context().gcs_address
    ports = {"min_worker_port": 0, "max_worker_port": 0}
    second = RayParams(gcs_address=address, num_cpus=1, num_gpus=2, object_store_memory=2**28, **ports)
    node = Node(second, head=False)
    while len(ray.nodes()) < 2:
        time.sleep(0.1)
    print("address", address, flush=True)
    time.sleep(900)
"""


@pytest.fixture
def pool(tmp_path):
    # Munseo must keep the nodes on loopback by itself, whatever the environment says.
    with Project(tmp_path, {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "1"}).started(
        sys.executable, "-c", NODES
    ) as (nodes, said):
        wait_for(lambda: "address " in said() or nodes.poll() is not None)
        with connected(ClusterSettings(address=said().partition("address ")[2].split()[0], ranks=2)) as pool:
            pool.nodes = psutil.Process(nodes.pid)
            yield pool


def test_two_nodes_give_one_process_results_and_redo_a_killed_workers_share(pool, tmp_path):
    assert pool.workers == 2
    check_tasks(pool, tmp_path)
    model = check_ranks(pool, tmp_path)

    (folder := tmp_path / "model").mkdir()
    save_model(folder, "han", model, TEXT, TRAIN, VALIDATION)
    trained, rows = TrainedModel.load(folder), [RowBatch(TEXTS, {})]
    assert list(answer_batches(trained, Detail(), rows, pool=pool)) == list(
        answer_batches(trained, Detail(), rows)
    )

    problem = Problem("han", NO_DROPOUT, TRAIN, VALIDATION, FitContext("ko"))
    runner = OnCluster(problem, pool, gpu=False)
    for rate in (0.001, 0.03):
        runner.start(rate, {"learning_rate": rate}, [], 999)
    for rate, outcome in (runner.wait(), runner.wait()):
        assert outcome.score == run_trial(problem, {"learning_rate": rate}, [], 999).score

    listening = [
        connection.laddr.ip
        for process in [psutil.Process(), *pool.nodes.children(recursive=True)]
        for connection in process.net_connections()
        if connection.status == psutil.CONN_LISTEN
    ]
    assert listening
    assert all(ipaddress.ip_address(ip.removeprefix("::ffff:")).is_loopback for ip in listening), listening


def check_tasks(pool, tmp_path):
    TEXT.save(tmp_path / "text")
    assert spread_tokenizer(pool, tmp_path / "text")(TEXTS) == TEXT.tokenizer.tokenize(TEXTS)

    def work(_, item):
        import ray

        if item == 3 and not (mark := tmp_path / "killed").exists():
            mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        if item < 0:
            raise MunseoError("A mistake.", "Mend it.")
        (tmp_path / f"node-{ray.get_runtime_context().get_node_id()}").touch()
        while len(list(tmp_path.glob("node-*"))) < 2:  # until both nodes are at work
            time.sleep(0.05)
        return item * item

    parcel = Parcel(tmp_path / "text")
    assert list(pool.map(parcel, Path, work, range(8))) == [i * i for i in range(8)]
    assert (tmp_path / "killed").exists()
    with pytest.raises(MunseoError, match=r"^A mistake\. Mend it\.$"):
        list(pool.map(parcel, Path, work, [-1]))

    # Ray counts the cards that it is told of, though there are none.
    first, second = (pool.result(pool.submit(os.getpid, gpu=True)) for _ in range(2))
    assert first != second
    shown = list(
        pool.map(parcel, Path, lambda _, i: (i, os.environ["CUDA_VISIBLE_DEVICES"]), range(50), gpu=True)
    )
    assert shown == [(i, shown[0][1]) for i in range(50)]


def check_ranks(pool, tmp_path):
    from pipeline.cluster.ranks import fit_together

    def kill_the_other_rank(row):
        curve.append(row)
        for process in pool.nodes.children(recursive=True):
            if len(curve) == 2 and process.is_running() and "ray::_task" in " ".join(process.cmdline()):
                killed.append(process.kill())

    settings, curve, killed, wanted = HANSettings(**NO_DROPOUT, checkpoint_seconds=0), [], [], []
    alone, together = HAN(settings), HAN(settings)
    context = FitContext("ko", checkpoints=tmp_path / "checkpoints", report=kill_the_other_rank)
    alone.fit(TRAIN, VALIDATION, replace(context, checkpoints=None, report=wanted.append))
    fit_together(pool, together, TRAIN, VALIDATION, context)
    assert killed
    assert [row["train_loss"] for row in curve] == pytest.approx(
        [row["train_loss"] for row in wanted], abs=1e-5
    )
    np.testing.assert_allclose(together.logits(VALIDATION), alone.logits(VALIDATION), atol=1e-4)

    # The title model trains in two phases, and so joins the team twice.
    titles = TitleModel(TitleSettings(**news.SMALL, reinforce_epochs=1, length_bonus=0))
    fit_together(pool, titles, news.articles(96, 0), news.articles(12, 1), FitContext("en"))
    assert titles.score(news.articles(12, 2)) > 0.8
    return together


def test_the_setting(monkeypatch):
    assert cluster_of({}) is None
    assert cluster_of({"cluster": "local"}) == ClusterSettings(address="local")
    with pytest.raises(MunseoError, match="Did you mean 'ranks'"):
        cluster_of({"cluster": {"address": "local", "rank": 2}})
    monkeypatch.setenv("MUNSEO_CLUSTER", "none")
    assert cluster_of({"cluster": "local"}) is None


def test_a_cluster_that_is_down_is_an_error():
    settings = ClusterSettings(address=f"127.0.0.1:{free_port()}")
    with pytest.raises(TransientError, match="Could not join"), connected(settings):
        pass
