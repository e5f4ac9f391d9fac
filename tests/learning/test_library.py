"""`serve` follows the operator's library."""

import pytest

from tests.learning.cast import add_to
from tests.operations.board import serving
from tests.world import wait_until

PLAN, RULES = "forge/plan.md", "forge/rules.md"


@pytest.fixture
def library(world):
    return world.library()


def test_serve_takes_up_a_commit_by_itself_and_the_board_warns_of_a_broken_one(world, library):
    world.configure(limits={"poll_seconds": 0.2})
    with serving(world, workers=0) as board:
        good = add_to(library, RULES, "Rule one.")
        wait_until(lambda: good[:10] in board.ask("GET", "/learning").text, "the new commit")
        library.commit({PLAN: "{% if %}"})
        wait_until(lambda: "is refused" in board.ask("GET", "/").text, "the warning")
