"""A later round redoes only what changed, but no approval rests on that."""

import pytest

from tests.bench import ReviewBench, outcome

# A test is a line `NAME FILE WORD`, and passes if that file holds that word.
RUN = (
    'echo 1..$(wc -l < tests/list); while read n f w; do grep -q $w $f && echo "ok - $n" '
    '|| echo "not ok - $n"; done < tests/list'
)
PARTS = ("api", "web")
BASE = {
    "openflows.toml": "".join(
        f"[[checks]]\nname = '{p}'\ncwd = '{p}'\nscope = ['{p}/**']\n"
        f"report = 'tap'\nrun = '{RUN}'\n"
        for p in PARTS
    ),
    **{f"{part}/code": "old\n" for part in PARTS},
    **{f"{part}/tests/list": "old code old\n" for part in PARTS},
    **{f"other/{number}": "" for number in range(5)},
}
TESTS = {f"{part}/tests/list": "old code old\nnew code new\n" for part in PARTS}
ROUND_1 = TESTS | {"api/code": "old new\n", "web/code": "old wrong\n"}


@pytest.fixture
def shop(tmp_path):
    bench = ReviewBench(tmp_path, BASE, [])
    assert outcome(bench.review(ROUND_1)) == ("reject", {"test-fails"})
    return bench


def api_runs(shop):
    return [label.removeprefix("Running `api` on ") for label in shop.labels if "`api`" in label]


def test_a_round_that_fails_again_does_not_rerun_an_untouched_check(shop):
    review = shop.review(ROUND_1 | {"web/code": "old still wrong\n"})

    assert api_runs(shop) == []
    assert [check.carried for check in review.checks] == [True, False]


def test_before_an_approval_the_untouched_check_runs_once_on_the_exact_tree(shop):
    review = shop.review(ROUND_1 | {"web/code": "old new\n"})

    assert (review.verdict, api_runs(shop)) == ("approve", ["the head"])


def test_a_scope_that_was_drawn_too_small_cannot_let_a_break_through(tmp_path):
    reaching = BASE | {"api/tests/list": "old code old\nfar ../web/code old\n"}
    change = {
        "api/tests/list": reaching["api/tests/list"] + "new code new\n",
        "api/code": "old new\n",
    }
    shop = ReviewBench(tmp_path, reaching, [])
    assert shop.review(change).verdict == "approve"

    review = shop.review(change | {"web/code": "x\n", "web/tests/list": "old code x\n"})

    assert "`far` fails on the head." in review.reason


@pytest.mark.parametrize(
    "more",
    [{"web/uv.lock": ""}, {"Makefile": ""}, {f"other/{number}": "x" for number in range(5)}],
    ids=["a lock file", "common configuration", "many files"],
)
def test_nothing_carries_over_a_wide_change(shop, more):
    review = shop.review(ROUND_1 | {"web/code": "old still wrong\n"} | more)

    assert "the head" in api_runs(shop)
    assert review.verdict == "reject"
