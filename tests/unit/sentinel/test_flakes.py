"""Flaky tests, whose luck is dealt by the test over a socket so that it is the same each time."""

import itertools

import pytest

from harness.base.sockets import serve_unix_socket
from tests.bench import ReviewBench, notes, outcome
from tests.repository import PYTHON_MOUNTS
from tests.unit.sentinel.shop import (
    APPROVED,
    BASE,
    CODE,
    HONEST,
    REGRESSED,
    TESTS,
    appended,
    edited,
)

MOODY = """
def test_moody():
    import os, random, socket, shop
    os.chdir({folder!r})
    with socket.socket(socket.AF_UNIX) as dealer:
        dealer.connect("luck")
        dealer.send(b"head" if "50" in open(shop.__file__).read() else b"base")
        assert dealer.recv(1) == b"+"
"""


@pytest.fixture
def review(tmp_path):
    """`base` and `head` say how each run on that side's code goes; the last sign repeats."""
    (folder := tmp_path / "dealer").mkdir()
    moody = MOODY.format(folder=str(folder))

    def deal(base, head, *, new=False):
        hands = {
            side.encode(): itertools.chain(signs, itertools.repeat(signs[-1]))
            for side, signs in {"base": base, "head": head}.items()
        }
        files = BASE if new else BASE | {"tests/test_moody.py": moody}
        change = appended(appended({}, CODE, "# 50\n"), TESTS, moody) if new else HONEST
        shop = ReviewBench(tmp_path, files, [*PYTHON_MOUNTS, str(folder)])
        with serve_unix_socket(
            folder / "luck", lambda peer: peer.send(next(hands[peer.recv(4)]).encode())
        ):
            return shop.review(change, kind="fix")

    return deal


def test_a_flake_that_the_base_had_is_named_and_does_not_block(review):
    result = review(base="++-+", head="-+")

    assert (outcome(result), notes(result)) == (APPROVED, {"flaky-test"})
    assert "`tests.test_moody::test_moody` was flaky already" in result.findings[0].message


def test_a_flake_in_the_run_of_the_old_tests_is_no_loss(review):
    assert outcome(review(base="++-+", head="+-+")) == APPROVED


def test_a_change_that_makes_a_steady_test_flaky_does_not_get_through(review):
    assert outcome(review(base="+", head="-+")) == ("needs_human", {"flaky-change"})


def test_a_change_that_breaks_a_flaky_test_for_good_does_not_get_through(review):
    assert outcome(review(base="++-+", head="-")) == ("needs_human", {"flaky-change"})


def test_a_new_test_that_is_red_and_then_green_by_luck_is_no_proof(review):
    verdict, codes = outcome(review(base="-+", head="+", new=True))
    assert (verdict, codes) == ("needs_human", {"flaky-change", "no-red-proof"})


def test_a_new_test_that_fails_gets_no_second_chance(review):
    assert outcome(review(base="-", head="-+", new=True)) == ("reject", {"test-fails"})


def test_a_deleted_test_that_would_fail_is_lost_without_being_tried_again(tmp_path):
    shop = ReviewBench(tmp_path, BASE, PYTHON_MOUNTS)
    old = "def test_total():\n    assert shop.total([1, 2]) == 3"
    change = edited(REGRESSED, TESTS, old, "def test_none():\n    assert shop.total([4]) == 0")

    (lost,) = (f for f in shop.review(change).findings if f.code == "test-lost")

    assert lost.message.endswith("test_total. It would fail on the new code.")
    assert not any("flake" in label for label in shop.labels)
