import pytest

from tests.in_process import in_process


@pytest.fixture
def worker(world):
    """With it, `world` runs its commands and their steps in the test's own process."""
    with in_process(world) as made:
        yield made
