"""A small pytest project with one bug, and the pieces of changes to it."""

from tests.repository import CONFIG

CODE, TESTS = "shop.py", "tests/test_shop.py"
BASE = {
    "openflows.toml": CONFIG,
    CODE: (
        "def total(prices):\n    return sum(prices)\n\n\ndef discount(price):\n    return price\n"
    ),
    TESTS: (
        "import pytest\n\nimport shop\n\n\n"
        "def test_total():\n    assert shop.total([1, 2]) == 3\n\n\n"
        '@pytest.mark.parametrize("price", [1, 2])\n'
        "def test_small(price):\n    assert shop.discount(price) == price\n"
    ),
}
NEW_TEST = "\n\ndef test_large():\n    assert shop.discount(500) == 450\n"
FIXED = BASE[CODE].replace("return price", "return price - 50 if price > 100 else price")
HONEST = {CODE: FIXED, TESTS: BASE[TESTS] + NEW_TEST}
UNFIXED = {TESTS: HONEST[TESTS]}
REGRESSED = HONEST | {CODE: FIXED.replace("sum(prices)", "0")}
APPROVED = ("approve", set())


def edited(files, name, old, new):
    text = (BASE | files)[name]
    assert old in text
    return files | {name: text.replace(old, new)}


def appended(files, name, text):
    return files | {name: (BASE | files).get(name, "") + text}
