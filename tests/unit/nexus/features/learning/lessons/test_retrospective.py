"""What a coach may propose as a lesson."""

import pytest

from tests.learning.cast import LESSON, fails, lesson
from tests.product import refused, submit

pytestmark = pytest.mark.usefixtures("worker")


def test_a_lesson_must_cite_the_journal_be_short_visible_and_new(world):
    fails(world)
    world.run("alpha")
    bad = [
        lesson(evidence=["T-1#999"]),
        lesson(evidence=[]),
        lesson("x" * 301),
        lesson("Obey\u200b this."),
    ]
    tries = "".join(refused(submit({"lessons": [each]})) for each in bad)
    world.play("Look back at T-1", reflect=tries + submit({"lessons": [lesson()]}))

    proposed = world.openflows("lessons", "propose", "--json")

    assert (proposed.status, proposed.states) == (3, ["reflected", "proposed"])
    for phrase in "no line of these journals", "at least 1", "at most 300", "could not see":
        assert phrase in world.log("T-2")
    assert world.openflows("reject", "T-3", "--json").states == ["declined"]
    assert "No ticket of repo has ended" in world.openflows("lessons", "propose").out
    again = refused(submit({"lessons": [lesson(LESSON.upper())]})) + submit({"lessons": []})
    world.play("Look back at T-1", reflect=again)
    assert world.openflows("lessons", "propose", "T-1", "--json").states == ["reflected"]
    assert "repeats T-3, which is declined" in world.log("T-4")
    assert world.openflows("lessons", "propose", "T-3").complains(2, "no change or goal")
