"""A change to the library is benchmarked by the same workers that built it."""

import pytest

from tests.learning.cast import add_suite
from tests.learning.proposing import proposes, sent_back_for


@pytest.fixture
def library(world):
    world.configure(merge={"approval": "auto"}, sentinel=world.actor)
    return world.library()


def test_one_whose_template_fails_can_go_back_to_forge(world, library):
    add_suite(world, "alpha")
    world.play("alpha", build="h status set blocked --reason 'It has its prompt.'")
    assert proposes(world, "{{ at_hand[1].x }}").states == ["blocked"]
    world.openflows("retry", "T-1")
    assert sent_back_for(world, library, "fails at forge/rules.md")
