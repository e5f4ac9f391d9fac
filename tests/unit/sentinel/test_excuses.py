"""A failure is let through only if the base fails it too: now, and twice."""

from contextlib import nullcontext
from dataclasses import replace

import pytest

from harness.base.errors import PlatformError
from harness.config.repo_config import Check
from sentinel.excuses import is_fail_fast
from sentinel.verification import verify_change
from tests.bench import notes, outcome
from tests.unit.sentinel.scripted_suite import CHECK, HONEST, project
from tests.unit.sentinel.shop import APPROVED

pytestmark = pytest.mark.integration

BROKEN = {"tests/broken.sh": "false"}
UNPROVEN = ("needs_human", {"excuse-unproven"})
NEEDS_LUCK = {"tests/vat.sh": "[ ! -e OUTSIDE/unlucky ] && grep -qx 20 vat"}


def with_one_unlucky_run(shop, files):
    """The first run on the base is that one."""
    comparison, luck = shop.compare(files), shop.outside / "unlucky"
    runner = shop.runner(comparison)
    runner.tell = lambda _: luck.unlink(missing_ok=True) if runner.runs else luck.touch()
    return verify_change(comparison, runner, None)


def test_what_fails_twice_on_the_base_is_excused_by_name(tmp_path):
    shop = project(tmp_path, BROKEN)

    review = shop.review(HONEST)

    assert (outcome(review), review.excused) == (APPROVED, ["broken"])
    assert review.reason.endswith(" Excused, as failing on the base too: broken.")
    assert sum("on the base" in label for label in shop.labels) == 2


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"vat": "0\n"}, "flaky-change"),
        ({"tests/vat.sh": None}, "test-lost"),
        ({"tests/vat.sh": "exit 77"}, "test-lost"),
        ({"vat": "0\n", "tests/vat.sh": "grep -qx 0 vat"}, "test-lost"),
    ],
    ids=["broken", "deleted", "skipped", "rewritten"],
)
def test_one_unlucky_run_of_the_base_excuses_nothing(tmp_path, change, code):
    review = with_one_unlucky_run(project(tmp_path, NEEDS_LUCK), HONEST | change)

    assert outcome(review) == ("needs_human", {code})


def test_one_unlucky_run_of_the_base_does_not_stop_an_honest_change(tmp_path):
    review = with_one_unlucky_run(project(tmp_path, NEEDS_LUCK), HONEST)

    assert (outcome(review), review.excused) == (APPROVED, [])


def test_a_base_that_once_gives_no_report_still_says_what_passed_before(tmp_path):
    config = CHECK.replace("sh run.sh", "[ -e OUTSIDE/unlucky ] || sh run.sh")
    shop = project(tmp_path, {"openflows.toml": config})

    review = with_one_unlucky_run(shop, HONEST | {"tests/vat.sh": None})

    assert outcome(review) == ("needs_human", {"test-lost"})


def test_a_test_that_the_change_mends_and_then_breaks_has_no_excuse(tmp_path):
    shop = project(tmp_path, {"tests/vat.sh": "grep -qx 19 vat", "tests/other.sh": "true"})

    review = shop.review(HONEST | {"tests/vat.sh": "grep -qx 20 vat", "vat": "0\n"})

    assert outcome(review) == ("reject", {"test-fails"})


@pytest.mark.parametrize(("rate", "expected"), [("20", APPROVED), ("0", UNPROVEN)])
def test_what_the_base_has_since_mended_must_pass_with_the_change(tmp_path, rate, expected):
    shop = project(
        tmp_path, {"tests/total.sh": "[ -e mended ] && grep -qx 20 total", "total": "20\n"}
    )
    comparison = shop.compare(HONEST | {"total": f"{rate}\n"})
    tip = shop.compare({"mended": ""}).head

    review = verify_change(comparison, shop.runner(comparison), None, tip=tip)

    assert outcome(review) == expected


LINT = "[[checks]]\nname = 'lint'\nrun = '! grep -n{} TODO notes*'\n"


@pytest.mark.parametrize(
    ("options", "change", "expected"),
    [
        ("H", {}, APPROVED),
        ("H", {"notes": "First.\nTODO: old\n"}, APPROVED),
        ("H", {"notes": "TODO: old\nTODO: new\n"}, UNPROVEN),
        ("H", {"notes": "TODO: old\nTODO: old\n"}, UNPROVEN),
        ("q", {}, UNPROVEN),
    ],
    ids=["the same", "on another line", "a new error", "one more of it", "no output"],
)
def test_a_linter_that_fails_on_the_base_may_say_nothing_new(tmp_path, options, change, expected):
    files = {"openflows.toml": CHECK + LINT.format(options), "notes": "TODO: old\n"}

    review = project(tmp_path, files).review(HONEST | change)

    assert outcome(review) == expected
    assert review.excused == (["the check `lint`"] if expected == APPROVED else [])


def test_an_exit_status_that_contradicts_the_report_is_no_pass_on_either_side(tmp_path):
    shop = project(tmp_path, {"openflows.toml": CHECK.replace("run.sh", "run.sh; exit 1")})

    assert outcome(shop.review(HONEST)) == UNPROVEN


def test_an_old_failure_that_hides_the_rest_of_a_check_needs_a_person(tmp_path):
    config = CHECK.replace("sh run.sh", "sh run.sh > {report} && ! grep 7 week")

    assert (
        outcome(project(tmp_path, BROKEN | {"openflows.toml": config}).review(HONEST)) == UNPROVEN
    )


@pytest.mark.parametrize(
    ("run", "stops"),
    [
        ("pytest -q", False),
        ("cd api && npm run build && npm test", False),
        ("pnpm -r --no-bail exec vitest run", False),
        ("pytest --maxfail=0", False),
        ("bash -x test.sh", False),
        ("cargo test --offline --no-fail-fast", False),
        ("pytest && ruff check", True),
        ("python -m pytest -qx", True),
        ("pytest --maxfail=3", True),
        ("mocha --bail", True),
        ("go test -failfast ./...", True),
        ("cargo test --workspace", True),
    ],
)
def test_which_commands_stop_at_a_failure(run, stops):
    assert is_fail_fast(Check(name="tests", run=run, report="tap")) is stops


@pytest.mark.parametrize(
    ("run", "script", "stops"),
    [
        ("cd api && ruff check", b"", False),
        ("sh lint.sh", b"ruff check\n", False),
        ("sh lint.sh", b"set -eu\nruff check\nmypy\n", True),
        ("ruff check && mypy", b"", True),
        ("make lint", b"", True),
        ("npm run lint", b"", True),
    ],
)
def test_which_commands_with_no_report_may_stop_at_a_failure(run, script, stops):
    assert is_fail_fast(Check(name="lint", run=run), [script]) is stops


def test_a_second_run_of_the_base_that_shows_nothing_confirms_nothing(tmp_path):
    config = CHECK.replace("sh run.sh", "[ -e OUTSIDE/away ] || sh run.sh")
    shop = project(tmp_path, BROKEN | {"openflows.toml": config})
    comparison, away = shop.compare(HONEST), shop.outside / "away"
    runner = shop.runner(comparison)
    runner.tell = lambda label: away.touch() if "again" in label else away.unlink(missing_ok=True)

    assert outcome(verify_change(comparison, runner, None)) == UNPROVEN


@pytest.mark.parametrize(
    "config",
    [CHECK.replace("run.sh", "missing.sh"), CHECK + "[[checks]]\nname = 'lint'\nrun = 'nolint'\n"],
    ids=["no report", "no program"],
)
def test_a_check_that_runs_on_neither_side_is_no_rejection_and_no_approval(tmp_path, config):
    review = project(tmp_path, {"openflows.toml": config}).review(HONEST)

    assert (outcome(review), notes(review) & {"already-failing"}) == (
        ("needs_human", {"no-report"}),
        set(),
    )
    assert "cannot run on the base or on the head" in review.reason


@pytest.mark.parametrize("lasts", [False, True], ids=["for a moment", "for good"])
def test_a_registry_that_goes_away_is_not_the_changes_failure(tmp_path, lasts):
    moment = "[ -e week ] && " * (not lasts)
    setup = f"setup = '! {{ {moment}[ -e OUTSIDE/away ]; }}'\n"
    shop = project(tmp_path, {"openflows.toml": setup + CHECK})
    shop.policy = shop.policy.replace(egress=("packages.invalid",))
    comparison, away = shop.compare(HONEST), shop.outside / "away"
    runner, [check], opened = shop.runner(comparison), comparison.config.checks, []

    def count(_):
        """Each `setup` is counted just before it runs."""
        opened.append(away.touch() if lasts or len(opened) < 2 else away.unlink(missing_ok=True))

    runner.clones = replace(runner.clones, count=count)
    with pytest.raises(PlatformError, match="On the base") if lasts else nullcontext():
        assert runner.run(check, comparison.head_tree, comparison.base, "the head").is_green
