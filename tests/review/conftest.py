import logging

import pytest

from pipeline.base.console import log
from tests.review.support import PAYMENT, RETURNS, SHIPPING, Desk, inquiries


@pytest.fixture(scope="session")
def swapped():
    """The right label of each text that `desk` has under a wrong one."""
    return dict(inquiries()[6:22])


@pytest.fixture(scope="session")
def trained_desk(tmp_path_factory, swapped):
    wrong = {SHIPPING: RETURNS, RETURNS: PAYMENT, PAYMENT: SHIPPING}
    table = [[text, wrong[label] if text in swapped else label] for text, label in inquiries()]
    return Desk.of(tmp_path_factory.mktemp("desk"), table).train()


@pytest.fixture
def desk(trained_desk, tmp_path):
    return trained_desk.copy(tmp_path / "desk")


@pytest.fixture
def told(caplog, monkeypatch):
    """What Munseo logs, also after another test has called `show_logs`."""
    monkeypatch.setattr(log, "propagate", True)
    caplog.set_level(logging.INFO, log.name)
    return caplog
