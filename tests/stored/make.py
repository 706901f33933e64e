"""Store tiny things with this release, for later releases to open: python -m tests.stored.make FILE PART...

An archive here is never made again. A new format or kind of model gets a new archive.
"""

import csv
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pyarrow.parquet as pq

from pipeline.base.files import write_json
from pipeline.base.locate import Locator
from pipeline.corpus.corrections import Correction, append_corrections
from pipeline.crawl.run import crawl
from pipeline.crawl.settings import CrawlSettings
from pipeline.embeddings.methods import method_class
from pipeline.embeddings.morphemes import Morphemes
from pipeline.embeddings.vectors import Vectors
from pipeline.graph.build import build_graph
from pipeline.graph.settings import GraphSettings
from pipeline.models import MODELS, model_class
from pipeline.runtime.model import TrainedModel
from pipeline.text.processor import TextProcessor
from pipeline.text.settings import CleanSettings
from pipeline.text.tokenizers.simple import SimpleTokenizer
from pipeline.training.model import FitContext
from pipeline.training.saving import save_model
from tests import toy
from tests.project import Project
from tests.promotion.exports import export
from tests.serving.support import serving
from tests.titles import news

TEXT = TextProcessor("ko", CleanSettings(), "simple", SimpleTokenizer())
TRAIN, VALIDATION = toy.documents(60), toy.documents(15, 1)
TEXTS = ["택배 배송됬어요 .", "환불 카드", "", news.articles(1, 9).texts[0]]
WORDS = ["택배", "배송됬어요"]
TINY = {"hidden": 4, "filters": 2, "epochs": 3, "learning_rate": 0.03, "device": "cpu"}


def workspace(root):
    (place := root / "workspace").mkdir()
    toy.write_csv(place / "toy.csv", toy.rows(400))
    project = Project(place)
    project.run("munseo", "init", ".", "--data", "toy.csv", "--tokenizer", "simple", "--models", "linear")
    project.repro()
    _slim(place)


def _slim(place):
    for bulk in (".git", ".dvc/cache", ".dvc/tmp", ".munseo/hashes.json", "reports/index.html"):
        shutil.rmtree(place / bulk) if (place / bulk).is_dir() else (place / bulk).unlink()
    for bulk in [*place.glob("mlartifacts/*/*/artifacts/model/code"), *place.rglob("*.png")]:
        shutil.rmtree(bulk) if bulk.is_dir() else bulk.unlink(missing_ok=True)


def history(root):
    """A workspace with a champion, a refused version, an ensemble, a crawl store and a tuning journal."""
    (place := root / "workspace").mkdir()
    toy.write_csv(place / "toy.csv", toy.rows(400))
    sample = Locator(root, root)("sample:korean")
    shutil.copytree(sample, place / "pages", ignore=lambda _, names: [n for n in names if "002" < n < "a"])
    project = Project(place)
    project.run("munseo", "init", ".", "--data", "toy.csv", "--tokenizer", "simple", "--models", "linear")
    with project.params() as params:
        params["crawls"] = {"news": {"source": "pages"}}
        params["models"]["toy-words"] = {**params["models"]["toy-linear"], "letter_ngrams": 0}
        params["ensembles"] = {"toy-both": {"members": ["toy-linear", "toy-words"]}}
    project.repro()
    project.run("munseo", "tune", "toy-linear", "--trials", "2")
    with project.params() as params:
        params["models"]["toy-words"]["max_features"] = 2  # too few, so this version is refused
    project.repro()
    names = ["toy-linear@champion", "toy-words@champion", "toy-words@2", "toy-both@champion", "toy-both"]
    write_json(root / "answers.json", {name: project.predict(name, TEXTS[:3]) for name in names})
    _slim(place)


def crawl_store(root):
    with tempfile.TemporaryDirectory() as scratch:
        sample, pages = Locator(root, root)("sample:korean"), Path(scratch, "pages")
        shutil.copytree(sample, pages, ignore=lambda _, names: [n for n in names if "002" < n < "a"])
        settings = CrawlSettings.parse({"source": "pages"}, "crawl")
        crawl(settings, Locator(pages.parent, root), root / "crawl", root / "articles.parquet")


def features(root):
    for name in ("word2vec", "jamo"):
        (folder := root / "vectors" / name).mkdir(parents=True)
        method = method_class(name).parse({"width": 4, "epochs": 2, "threads": 1}, name)
        with tempfile.TemporaryDirectory() as scratch:
            vectors = method.build(TRAIN.tokens, Locator(root, root), Path(scratch), lambda row: None)
            vectors.save(folder)
        write_json(folder.with_suffix(".json"), vectors.lookup(WORDS)[0].tolist())
    (root / "graph").mkdir()
    documents = toy.write_tokenized(root / "documents.parquet", TRAIN)
    build_graph(documents, GraphSettings(), "ko", Locator(root, root), root / "graph")


def store(root, name, kind, train=TRAIN, validation=VALIDATION, members=(), features=None, **more):
    model = model_class(kind)
    known = {key: value for key, value in TINY.items() if key in model.settings_class.model_fields}
    model = model(model.settings_class.parse({**known, **more}, kind))
    model.members = members
    model.fit(train, validation, FitContext("ko", features))
    (folder := root / "models" / name).mkdir(parents=True)
    save_model(folder, kind, model, TEXT, train, validation)
    write_json(folder.with_suffix(".json"), TrainedModel.load(folder).predict(TEXTS))
    return model


def papers(root):
    """After `features`."""
    given = {"none": None, "vectors": root / "vectors" / "jamo", "graph": root / "graph"}
    for name, kind in MODELS.items():
        if name == "linear" or (kind.features in ("vectors", "graph") and kind.target == "label"):
            store(root, name, name, features=given[kind.features])
    store(root, "titles", "titles", news.articles(60, 0), news.articles(6, 1), layers=2, hidden=6)


def combined(root):
    from pipeline.classify.ensemble import TrainedMember
    from tests.encoder import write_encoder

    with tempfile.TemporaryDirectory() as scratch:
        encoder = store(root, "transformer", "transformer", encoder=str(write_encoder(Path(scratch))))
    members = [
        TrainedMember("a", "transformer", encoder),
        TrainedMember("b", "linear", store(root, "linear", "linear")),
    ]
    store(root, "ensemble", "ensemble", members=members)
    store(root, "several-labels", "linear", toy.mixed(60), toy.mixed(30, 1))


def few_labels(root):
    """The models that learn from few labels, and the hashed linear model in each of its forms."""
    from pipeline.classify.linear import packing
    from tests.encoder import write_encoder

    with tempfile.TemporaryDirectory() as scratch:
        encoder = str(write_encoder(Path(scratch)))
        store(root, "sentence", "sentence", encoder=encoder)
        store(root, "best", "best", encoder=encoder, minutes=1)
    store(root, "mean-vectors", "mean-vectors", width=4)
    store(root, "student", "student", features=root / "models" / "best")
    store(root, "linear", "linear", morphemes=True, max_megabytes=0.2)
    store(root, "multi-label", "linear", toy.mixed(60), toy.mixed(30, 1))
    with patch.multiple(packing, _MAX_DENSE_WEIGHTS=100, _MAX_SPARSE_WEIGHTS=900):
        store(root, "sparse", "linear")


def titlers(root):
    """Both title models, with what they learn of complete titles."""
    from tests.encoder import write_encoder_decoder

    train, validation = news.articles(200, 0), news.articles(6, 1)
    store(root, "titles", "titles", train, validation, hidden=6)
    with tempfile.TemporaryDirectory() as scratch:
        encoder = str(write_encoder_decoder(Path(scratch)))
        store(root, "titles-pretrained", "titles-pretrained", train, validation, encoder=encoder)


def inductive(root):
    """TextGCN with only words for nodes."""
    with tempfile.TemporaryDirectory() as scratch:
        features(Path(scratch))
        store(root, "textgcn", "textgcn", features=Path(scratch, "graph"))


def sure_titles(root):
    """The pointer network, with its confidence."""
    store(root, "titles", "titles", news.articles(60, 0), news.articles(6, 1), hidden=6)


def reviewed(root):
    """A workspace with a shared champion and a corrections file."""
    workspace(root)
    key = pq.read_table(root / "workspace/data/prepared/toy/documents.parquet")["key"][0].as_py()
    correction = Correction(key, "check", toy.rows(2)[0][1], toy.rows(2)[1][1])
    append_corrections(root / "workspace" / "corrections" / "toy.jsonl", [correction])


def morphemes(root):
    """A linear model with pretrained morphemes. The vectors are made up, so that none of Kiwi's data is stored."""
    words = [word for cues in toy.CUES.values() for word in cues]
    table = np.random.default_rng(0).normal(size=(len(words), 4)).astype(np.float16)
    made_up = Vectors(words, table, Morphemes.of(words))
    with patch("pipeline.classify.linear.model.kiwi_vectors", lambda: made_up):
        store(root, "morphemes", "linear", kiwi_vectors=True)


def in_service(root):
    """An English workspace with a tree of labels, a request log, feedback, and a reviewer's answers."""
    (place := root / "workspace").mkdir()
    toy.write_csv(place / "toy.csv", export(300), ("text", "label"))
    project = Project(place)
    project.run("munseo", "init", ".", "--data", "toy.csv", "--models", "linear")
    with project.params() as params:
        parents = {"orders": ["delivery", "returns"], "account": ["billing", "login"]}
        params["datasets"]["toy"].update(parents=parents, traffic="log")
        params["models"]["toy-linear"].update(max_features=2000)
    project.repro()
    requests = dict(export(40, 1))
    with serving(project, "munseo", "serve", "toy-linear", "--precision", "0.8", "--log", "log") as client:
        first, *_ = client.post("/invocations", json={"inputs": list(requests)}).json()["predictions"]
        client.post(
            "/feedback", json={"feedback": [{"id": first["id"], "label": next(iter(requests.values()))}]}
        )
        client.process.terminate()
        client.process.wait(60)
    project.repro("prepare@toy")
    project.run("munseo", "review", "toy", "--out", "sheet.csv", "--size", "5")
    with (place / "sheet.csv").open(encoding="utf-8-sig", newline="") as file:
        audits = [row for row in csv.DictReader(file) if row["task"] == "audit"]
    filled = [(row["key"], "audit", requests[row["text"]]) for row in audits]
    toy.write_csv(place / "sheet.csv", filled, ("key", "task", "correct_label"))
    project.run("munseo", "review", "toy", "--read", "sheet.csv")
    project.repro()
    answers = TrainedModel.load(place / "models" / "toy-linear@champion").predict(list(requests)[:5], 0.8)
    write_json(root / "answers.json", dict(zip(requests, answers, strict=False)))
    for server_output in root.glob("*.log"):
        server_output.unlink()
    _slim(place)


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for part in sys.argv[2:]:
            globals()[part](Path(folder))
        with tarfile.open(sys.argv[1], "w:xz") as archive:
            archive.add(folder, ".", filter=anonymous)
