import pytest

from tests.operations.board import serving


@pytest.fixture
def board(world):
    with serving(world) as running:
        yield running
