import pytest

from tests.traffic.support import Shop


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.setattr("pipeline.stages.traffic.log_in_service", lambda *_: None)  # test_loop.py has MLflow
    return Shop(tmp_path)
