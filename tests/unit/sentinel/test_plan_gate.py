import pytest

from harness.changes.plan_rules import find_objections, is_small, only_adds_docs_or_tests
from harness.config.repo_config import parse_config
from harness.contracts.contract import parse_contract
from harness.tickets.story import StoryProgress
from nexus.features.discovery.stories.criteria import find_story_objections
from tests.repository import CONFIG
from tests.world import contract

PATHS = [f"shop/m{number}.py" for number in range(30)] + ["README.md"]
GOOD = contract(["shop/m1.py", "tests/test_m1.py"], "tests/test_m1.py::test_it")
CRITERION = "it is 1. Test: `tests/test_m1.py::test_it`"


def objected(text, ticket="Add a discount"):
    return list(
        find_objections(parse_contract(text.encode()), ticket, parse_config(CONFIG, ""), PATHS)
    )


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


@pytest.mark.parametrize(
    ("old", "new", "objections"),
    [
        ("", "", []),
        ("Kind: feature", "Kind: chore", ["A story changes behaviour"]),
        ("AC2", "AC3", ["The story's AC2"]),
        ("test_other", "test_it", ["The story's AC1", "The story's AC2"]),
    ],
)
def test_a_storys_contract_has_each_criterion_with_a_test_of_its_own(old, new, objections):
    story = StoryProgress(id="S1", version="v", criteria={"AC1": "one", "AC2": "two"}, flag="f")
    both = GOOD.replace(CRITERION, f"{CRITERION}\n- AC2: two. Test: `tests/test_m1.py::test_other`")
    found = find_story_objections(parse_contract(both.replace(old, new).encode()), story)
    assert all(said.startswith(start) for said, start in zip(found, objections, strict=True))


RULES = parse_config(f"protected = ['billing/**', 'docs/legal.md']\n{CONFIG}", "")


def adding(*paths):
    return GOOD.replace("## Files\n", "## Files\n" + "".join(f"- `{path}`\n" for path in paths))


SENSITIVE_FILES = ["AGENTS.md", "CONTRIBUTING.md", "tests/conftest.py", "docs/legal.md", "docs/**"]


@pytest.mark.parametrize(
    ("text", "small"),
    [
        (GOOD, True),
        (adding("shop/m2.py", "shop/authors.py", "README.md", "tests/test_m2.py"), True),
        (GOOD.replace("requirements\nNone.", "requirements\nNone: no outside input."), True),
        (contract(["README.md"], kind="docs"), True),
        (adding("shop/m2.py", "shop/m3.py", "shop/m4.py"), False),
        (adding(*(f"docs/{number}.md" for number in range(7))), False),
        *((adding(path), False) for path in SENSITIVE_FILES),
        *((adding(path), False) for path in ("shop", "shop/m?.py", "billing/a.py", "shop/auth.py")),
        *((adding(path), False) for path in ("pyproject.toml", "uv.lock", "openflows.toml")),
        (adding(".github/workflows/ci.yml"), False),
        (GOOD.replace("changes\nNone.", "changes\n- `test_old`: it was wrong"), False),
        (GOOD.replace("requirements\nNone.", "requirements\nNone may read another's cart."), False),
        (GOOD.replace("It answers.", "The password is checked."), False),
        (contract(["shop/m1.py"]), False),  # a feature that names no test
    ],
)
def test_code_approves_only_a_contract_that_risks_little(text, small):
    assert is_small(parse_contract(text.encode()), "Add a discount", RULES, PATHS) is small


@pytest.mark.parametrize(
    ("text", "harmless"),
    [
        (adding("NOTES.md", "tests/test_more.py"), True),
        (GOOD.replace("Risks\nNone.", "Risks\nRounding."), True),
        *((adding(path), False) for path in (*SENSITIVE_FILES, "shop/m2.py")),
        (adding("NOTES.md").replace("it is 1", "it is positive"), False),
        (GOOD.replace("Kind: feature", "Kind: refactor"), False),
    ],
)
def test_code_approves_only_an_amendment_that_adds_docs_or_tests(text, harmless):
    approved, amended = (parse_contract(each.encode()) for each in (GOOD, text))

    assert only_adds_docs_or_tests(approved, amended, RULES, PATHS) is harmless
