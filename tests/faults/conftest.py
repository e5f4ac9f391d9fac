from contextlib import ExitStack, closing

import pytest

from tests.faults.fleet import Fleet


@pytest.fixture
def make_fleet(world):
    with ExitStack() as stack:
        yield lambda *brand, **how: stack.enter_context(closing(Fleet(world, *brand, **how)))
