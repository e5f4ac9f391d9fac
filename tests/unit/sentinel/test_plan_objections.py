import pytest

from harness.records.config import parse_config
from harness.records.contract import parse_contract
from sentinel.plan_objections import objections
from tests.repository import CONFIG
from tests.world import contract

PATHS = [f"shop/m{number}.py" for number in range(30)] + ["README.md"]
GOOD = contract(["shop/m1.py", "tests/test_m1.py"], "tests/test_m1.py::test_it")
CRITERION = "it is 1. Test: `tests/test_m1.py::test_it`"


def objected(text, ticket="Add a discount"):
    return list(objections(parse_contract(text.encode()), ticket, parse_config(CONFIG, ""), PATHS))


@pytest.mark.parametrize(
    ("old", "new", "phrase"),
    [
        ("shop/m1.py", "**", "claims the whole tree"),
        ("shop/m1.py", "**/*.py", "claims the whole tree"),
        ("Kind: feature", "Kind: docs", "The kind is `docs`, but `Files` claims code: shop/m1.py"),
        ("Kind: feature", "Kind: test", "The kind is `test`"),
        (CRITERION, "Discounts work correctly.", "AC1 cannot fail"),
        (CRITERION, "It is tidy. Check: `lint`", "there are: tests"),
    ],
)
def test_a_contract_is_sent_back(old, new, phrase):
    assert old in GOOD
    [objection] = objected(GOOD.replace(old, new))
    assert phrase in objection


def test_an_evident_security_need_takes_more_than_none():
    ticket = "Let customers reset their password"
    considered = GOOD.replace("requirements\nNone.", "requirements\nA reset link works once.")

    assert 'mentions "password"' in objected(GOOD, ticket)[0]
    assert objected(considered, ticket) == objected(GOOD) == []
