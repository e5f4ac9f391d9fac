import pytest

from tests.product import Product


@pytest.fixture
def product(world):
    return Product(world)
