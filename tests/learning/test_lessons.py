"""From a ticket that went wrong, through a person's decision, into later prompts."""

from dataclasses import replace

import pytest

from harness.base.errors import NotAllowedError
from harness.tickets.events import Cancelled, Decided, Submitted
from harness.tickets.flow import finish
from harness.tickets.ticket import Decision, Ticket
from nexus.features.learning.lessons.lesson import select_lessons
from nexus.features.learning.lessons.triggers import find_trigger, start_retrospective
from tests.in_process import in_process
from tests.learning.cast import LESSON, fails, lesson, stored
from tests.operations.board import serving
from tests.product import submit
from tests.repository import QUICK, RATES, Repository
from tests.world import wait_until

CITE = (
    """line=$(grep -o '^T-1#[0-9]* sentinel: evidence, reject' | head -n 1 | cut -d ' ' -f 1)\n"""
)


def prompts(world, name):
    return "".join(prompt["text"] for prompt in world.show(name)["prompts"])


def test_a_lesson_goes_from_a_failed_ticket_through_a_person_into_the_next_prompt(world):
    fails(world)
    answer = submit({"lessons": [lesson(evidence=["LINE"])]}).replace("LINE", "'$line'")
    world.play("Look back at T-1", reflect=CITE + answer)
    world.configure(learning={"settle_minutes": 0}, limits={"poll_seconds": 0.2})
    with serving(world) as board:
        board.submit("alpha")
        wait_until(lambda: world.states() == ["blocked", "reflected", "proposed"], "a proposal")
    assert "evidence, reject" in world.show("T-3")["body"]
    assert "openflows approve T-3" in world.openflows("inbox").out
    world.configure(sentinel=world.actor)
    for name in "beta", "gamma", "delta", "elsewhere":
        world.play(name)
    with in_process(world):
        world.run("beta")
        assert LESSON not in prompts(world, "T-4")

        assert world.openflows("approve", "T-3", "--json").states == ["accepted"]

        world.run("gamma")
        told = {
            p["step"]: (LESSON in p["text"], p["lessons"]) for p in world.show("T-5")["prompts"]
        }
        assert told == {
            **dict.fromkeys(["plan", "build"], (True, ["T-3"])),
            **dict.fromkeys(["review_plan", "review"], (False, [])),
        }
        other = Repository(world.root / "other", RATES | QUICK)
        world.openflows("run", f"--repo={other.path}", "--task=elsewhere")
        assert LESSON not in prompts(world, "T-6")

        [listed] = world.openflows("lessons", "list", "--json").json["lessons"]
        assert (listed["text"], listed["tenant"], listed["in_prompts"]) == (LESSON, "repo", True)
        world.openflows("export", "repo", "repo.zip", "--remove")
        world.openflows("import", "repo.zip")
        world.configure(learning={"lesson_characters": 10})
        assert "over budget" in world.openflows("lessons", "list").out
        world.configure(learning={"lesson_characters": 4000})
        assert world.openflows("lessons", "retire", "T-3").status == 0
        world.run("delta")
        assert LESSON not in prompts(world, "T-7")
        assert [
            n["state"] for n in world.openflows("lessons", "list", "--json").json["lessons"]
        ] == ["retired"]
        assert world.openflows("lessons", "retire", "T-3").complains(2, "no accepted lesson")


def test_no_agent_accepts_a_lesson(engine):
    draft = Ticket(id="T-9", tenant="acme", flow="lesson", title="x", base="b", branch="")
    ticket = engine.apply(draft.replace(facts={"role": "forge"}), Submitted(), "T-8")
    decision = Decision.at_gate(ticket.gate, "coach", "approve", "").replace(person=False)
    with pytest.raises(NotAllowedError, match="Only a person"):
        engine.apply(ticket, Decided(decision=decision), "coach")


def test_the_latest_lessons_come_first_into_the_budget():
    def accepted(number, text, role="forge"):
        ticket = Ticket(id=f"T-{number}", tenant="a", flow="lesson", title=text, base="", branch="")
        return finish(ticket.replace(updated=number, facts={"role": role}), "accepted")

    lessons = [
        accepted(1, "a" * 5),
        accepted(2, "b" * 5),
        accepted(3, "c" * 5),
        accepted(4, "d", "sentinel"),
    ]
    assert [each.id for each in select_lessons(lessons, "forge", 10)] == ["T-2", "T-3"]


def later(engine):
    return engine.store.now() + 16 * 60


@pytest.mark.parametrize(
    ("tickets", "why"),
    [
        ([("blocked", {})], "T-1 is blocked"),
        ([("delivered", {"flow": "goal"})], "T-1 is delivered"),
        ([("merged", {})] * 20, "20 tickets ended"),
        ([("merged", {})] * 19 + [("reviewed", {"flow": "pull"})], ""),
        ([("failed", {"lineage": ("T-0",)})] * 20, ""),
    ],
)
def test_what_starts_a_retrospective(engine, tickets, why):
    for state, fields in tickets:
        stored(engine, state, **fields)
    assert find_trigger(engine, "acme", engine.store.now()) == ""
    assert find_trigger(engine, "acme", later(engine)) == why
    off = engine.registry.learning.replace(retrospective_tickets=None)
    engine = replace(engine, first_registry=engine.registry.replace(learning=off))
    assert find_trigger(engine, "acme", later(engine)) == ""


def test_each_ticket_is_looked_back_at_once_and_the_troubled_first(engine):
    store, tenant = engine.store, engine.store.tenants.get("acme")
    troubled = stored(engine, "merged", round=3)
    for _ in range(20):
        stored(engine, "merged")

    first = store.tickets.get(start_retrospective(engine, tenant, "It is due", store.now()))

    assert (len(first.facts["about"]), first.facts["about"][0]) == (12, troubled.id)
    assert start_retrospective(engine, tenant, "It is due", store.now()) == ""
    blocked = stored(engine, "blocked")
    assert find_trigger(engine, "acme", later(engine)) == ""  # while the first is open
    engine.apply(first, Cancelled(actor="ada"), "ada")
    assert find_trigger(engine, "acme", later(engine)) == f"{blocked.id} is blocked"
