import pytest

from tests.product import Product


@pytest.fixture
def product(world, worker):
    return Product(world)
