import pytest

from tests.tracking.double import linear_double


@pytest.fixture
def linear():
    with linear_double() as double:
        yield double
