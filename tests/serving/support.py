"""Small saved models, and a server in a process of its own."""

import re
from contextlib import contextmanager

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from pipeline.models import model_class
from pipeline.text.processor import TextProcessor
from pipeline.text.settings import CleanSettings
from pipeline.training.model import FitContext
from pipeline.training.saving import Provenance, save_model
from tests import toy
from tests.project import wait_for

TEXTS = ["환불 해 주세요", "", "007", "NA", "<b>택배</b> 언제 도착", *[text for text, _ in toy.rows(11, 5)]]
COLUMNS = ["제목", "내용"]


def saved(folder, kind="linear", documents=toy.documents, tokenizer=(), **settings):
    """A model that was trained on the text of `COLUMNS`."""
    train, validation = documents(90), documents(30, 1)
    model = model_class(kind)
    model = model(model.settings_class.parse(settings, kind))
    model.fit(train, validation, FitContext("ko", named_tokenizer=bool(tokenizer)))
    folder.mkdir()
    text = TextProcessor("ko", CleanSettings(), *tokenizer)
    save_model(folder, kind, model, text, train, validation, Provenance(text_columns=COLUMNS))
    return folder


def assert_same(answers, expected):
    assert [answer["label"] for answer in answers] == [answer["label"] for answer in expected]
    for answer, wanted in zip(answers, expected, strict=True):
        assert answer["scores"] == pytest.approx(wanted["scores"], abs=1e-5)
        assert answer.get("needs_review") == wanted.get("needs_review")


def figures(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


@contextmanager
def serving(project, *command):
    """Yields a client, with the server's `process` and its `output()`."""
    with project.started(*command, "--port", "0") as (process, output):
        wait_for(lambda: "Serving" in output() or process.poll() is not None)
        address = re.search(r"http://127\.0\.0\.1:\d+", output())[0]
        with httpx.Client(base_url=address, timeout=60, trust_env=False) as client:
            client.process, client.output = process, output
            yield client
