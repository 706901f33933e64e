"""Packages of models that hold Kiwi's vectors. `build.package` compares their answers with the model's."""

import pytest

from pipeline.embeddings.kiwi_vectors import kiwi_vectors
from pipeline.models import model_class
from pipeline.packaging import build
from pipeline.packaging.origin import Origin
from pipeline.serving.source import Folder
from pipeline.text.processor import TextProcessor
from pipeline.text.settings import CleanSettings
from pipeline.training.model import FitContext
from pipeline.training.saving import save_model
from tests import toy


@pytest.mark.parametrize(
    ("kind", "settings", "credited"),
    [
        ("linear", {"kiwi_vectors": True}, True),
        ("linear", {"kiwi_vectors": False}, False),
        ("bag-of-means", {"epochs": 1, "device": "cpu"}, True),
    ],
)
def test_a_package_credits_kiwi_and_does_not_need_it(tmp_path, kind, settings, credited):
    train, validation = toy.documents(30), toy.documents(9, 1)
    kiwi_vectors().save(tmp_path / "vectors")
    model = model_class(kind)
    model = model(model.settings_class.parse(settings, kind))
    model.fit(train, validation, FitContext("ko", tmp_path / "vectors"))
    folder, out = tmp_path / "model", tmp_path / "package"
    folder.mkdir()
    save_model(folder, kind, model, TextProcessor("ko", CleanSettings()), train, validation)

    build.package(Folder(name="model", folder=folder), "1", Origin(texts=["물건을 돌려보낼게요", ""]), out)
    assert ("Kiwi contributors" in (out / "README.md").read_text(encoding="utf-8")) == credited
    assert "kiwi" not in (out / "requirements.txt").read_text()
