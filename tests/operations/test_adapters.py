"""Each operation has the same effect, and the same refusals, whichever way it is asked for."""

from contextlib import closing

import pytest

from tests.operations.adapters import ADAPTERS, Refused
from tests.operations.board import serving
from tests.world import Feature, put

WEEKS = Feature("weeks")
DOCUMENT = put({"weeks.py": 'def answer():\n    """One."""\n    return 1\n'}) + "save Explain\n"
ASKS = "h status set blocked --reason 'Which weeks?'; exit"


@pytest.fixture(params=ADAPTERS, ids=lambda kind: kind.__name__)
def way(request, world):
    world.openflows("tenant", "add", "repo")
    with serving(world) as board, closing(request.param(board)) as adapter:
        yield adapter


def test_a_ticket_is_filed_found_steered_and_decided(world, way):
    reaches = way.board.reaches
    build = f"h dispatch read | grep -q ISO || {{ {ASKS}; }}\n{WEEKS.play['build']}"
    world.play("weeks", build=build, revise=DOCUMENT + WEEKS.hand_over)
    world.play("About T-1: Why?", answer_question="h conclude --notes Because.")
    world.play("years", plan=ASKS)

    assert way.submit("weeks")["id"] == "T-1"
    assert way.submit("years")["id"] == "T-2"
    reaches("blocked", "T-1", "T-2")
    assert [ticket["id"] for ticket in way.search("WEEK")] == ["T-1"]
    assert [ticket["reason"] for ticket in way.inbox()] == ["Which weeks?"] * 2

    with pytest.raises(Refused, match="with nothing to approve"):
        way.act("approve", "T-1")
    with pytest.raises(Refused, match="is empty"):
        way.submit(" ")
    with pytest.raises(Refused, match="There is no ticket T-9"):
        way.show("T-9")

    way.act("retry", "T-2")
    assert way.act("cancel", "T-2")["state"] == "cancelled"
    way.act("say", "T-1", "Keep it small.")
    assert way.act("pause", "T-1")["paused_by"]
    assert not way.act("resume", "T-1")["paused_by"]
    way.act("answer", "T-1", "ISO weeks.")
    reaches("approved")
    question = way.act("ask", "T-1", "Why?")["id"]
    reaches("answered", question)
    way.act("reject", "T-1", "Explain it.")
    way.board.reaches("approved")
    way.act("approve", "T-1")
    reaches("merged")

    kinds = {"guidance_given", "paused", "unpaused", "decided"}
    said = [entry["text"] for entry in way.journal("T-1") if entry["kind"] in kinds]
    assert [text.partition(" (")[0] for text in said if "planning" not in text] == [
        *("said: Keep it small.", "paused", "resumed", "answered: ISO weeks."),
        *("rejected at the merge gate: Explain it.", "approved at the merge gate"),
    ]
    assert way.show(question)["conclusion"]["notes"] == "Because."
