import pytest

from tests.toolbox.index import Index


@pytest.fixture
def index(tmp_path):
    (tmp_path / "index").mkdir()
    with Index(tmp_path / "index").running() as running:
        yield running
