import pytest

from tests.operations.board import serving
from tests.repository import QUICK


@pytest.fixture
def world(world):
    world.repo.commit(QUICK)
    return world


@pytest.fixture
def board(world):
    with serving(world) as running:
        yield running
