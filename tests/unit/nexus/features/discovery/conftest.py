import pytest

from tests.discovery import shed_in


@pytest.fixture
def shed(world, worker):
    with shed_in(world) as made:
        yield made
