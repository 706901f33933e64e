import pytest

from tests.serving.support import saved


@pytest.fixture(scope="session")
def linear(tmp_path_factory):
    return saved(tmp_path_factory.mktemp("serving") / "문의-linear")
