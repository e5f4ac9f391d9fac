"""Discoveries and their tickets, written straight to the store as they would be midway.

Usage, for screenshots: python -m tests.operations.midway FOLDER
"""

import sys
import tempfile
from contextlib import closing
from pathlib import Path

from harness.base.settings import Settings
from harness.config.registry import load_registry
from harness.store.shared import open_store
from harness.tickets.change import ChangeState, review_subject
from harness.tickets.events import Submitted
from harness.tickets.flow import advance, block, finish, wait_at_gate, wait_for_tickets
from harness.tickets.story import StoryProgress
from harness.tickets.ticket import Gate, Ticket
from nexus.features.discovery import flow as rules
from nexus.features.discovery.next_work import FIND_NEXT_WORK, ask_or_collect
from nexus.features.discovery.state.records import (
    DISCOVERY,
    DiscoveryState,
    GateAdvice,
    GateDecision,
    GateReached,
)
from nexus.features.discovery.state.tickets import DOCS_CHANGE, make_purpose
from nexus.features.discovery.stories.architect import CONSULT
from nexus.features.discovery.stories.release import ReleaseState, make_deploy_step
from sentinel.steps import VERIFY
from tests.discovery import SampleDiscovery, documents
from tests.operations.board import serving
from tests.operations.overnight import photograph
from tests.world import World

HOSTILE = "</pre><img src=x onerror=hacked=1><script>hacked=1</script>"
PAGES = [
    *("/", "/inbox", "/tickets/T-1", "/tickets/T-1/artifacts/design"),
    *(f"/tickets/T-{number}" for number in (2, 3, 4, 7)),
]
_REGISTRY = load_registry(Settings({"OPENFLOWS_HOME": "/nonexistent"}))


def fill(world):
    """T-1 is at a gate, with T-2 to T-6 under it. T-7 and T-8 ask, T-9 works, and T-10 is over."""
    assert world.openflows("tenant", "add", "repo").status == 0
    edited, picking, asking = (
        _edited(),
        SampleDiscovery("opportunities"),
        SampleDiscovery("questions"),
    )
    with open_store(Settings(world.env)) as store:
        for sample in edited, picking, asking:
            for content in sample.blobs.values():
                store.blobs("repo").put(content, "T-1")
        for ticket in (
            _at_its_gate(_discovery(1, "Lend tools along a street", edited)),
            *_children(edited.project),
            _asking(_discovery(7, "Share a van", picking), picking, "focus"),
            _asking(_discovery(8, "Swap seedlings", asking), asking, "answers"),
            advance(_discovery(9, "Walk dogs", picking), rules.DISCOVERING, FIND_NEXT_WORK.work),
            finish(_discovery(10, "Sell ice online", picking), "concluded"),
        ):
            store.tickets.commit(ticket, Submitted(), lambda t: t, actor="ada", lease_seconds=60)


def _edited():
    """A word's meaning has changed in the glossary, so most of what follows is stale."""
    sample = SampleDiscovery("S2-test-plan", rules={"level": "production", "mode": "standard"})
    tool, borrow = documents()["glossary"]["terms"]
    sample.put("glossary", {"terms": [tool | {"meaning": f"{HOSTILE} Any\u200bthing."}, borrow]})
    sample.change("glossary", remarks=sample.project.artifacts["verdict"].remarks)
    return sample


def _ticket(number, flow, title, facts, **more):
    name = f"T-{number}"
    ticket = Ticket(id=name, tenant="repo", flow=flow, title=title, base="trunk", branch=name)
    return ticket.replace(**more).with_flow_data(facts)


def _discovery(number, title, sample):
    return _ticket(number, DISCOVERY, title, sample.project, goal_usd=50)


def _at_its_gate(ticket):
    project, covers = DiscoveryState.of(ticket), ("glossary",)
    reasons = f"The words hold together. {HOSTILE}"
    advice = GateAdvice(
        outcome="approve", reasons=reasons, subject=project.subject(covers), role="architect"
    )
    ruling = GateDecision(outcome="approve with conditions", actor="ada", notes="One street only.")
    project = project.replace(advice={"domain": advice}, rulings={"scope": ruling})
    ticket = ticket.with_flow_data(project).replace(children=tuple(f"T-{n}" for n in range(2, 7)))
    return rules.on_gate_reached(ticket, GateReached(gate="domain", covers=covers), _REGISTRY)


def _asking(ticket, sample, name):
    return rules.on_asked(ticket, ask_or_collect(sample.docs, name), _REGISTRY)


def _children(project):
    def child(number, flow, title, facts, what, **more):
        version = project.hash_of(what) or "0" * 12
        more |= {"lineage": ("T-1",), "purpose": make_purpose(what, version), "stands_alone": True}
        return _ticket(number, flow, title, facts, **more)

    def story(number, name, title, **facts):
        told = StoryProgress(id=name, version="", criteria={}, flag=f"{name.lower()}-flag", **facts)
        return child(number, "change", f"{name}: {title}", ChangeState(story=told), name)

    signed = {"desk_check": review_subject(story(4, "S2", "")), "regression": "another"}
    held = story(4, "S2", "Borrow a tool", signed=signed).replace(holds_up=("T-5",))
    why = "Held: What S2 rests on has changed."
    first = ReleaseState(flag="s1-flag", commit="c0ffee" * 6)
    staged = child(3, "release", "Release S1: Offer a tool", first, "S1", waits_for=("T-2",))
    queued = child(
        5, "release", "Release S2", ReleaseState(flag="s2-flag"), "S2", waits_for=("T-4",)
    )
    paperwork = child(6, "change", "Record glossary", ChangeState(is_paperwork=True), DOCS_CHANGE)
    return [
        advance(
            story(2, "S1", "Offer a tool", question="Which store?"), "consulting", CONSULT.work
        ),
        wait_at_gate(
            staged, "staged", Gate(name="release", subject="s1"), "Approve to turn on s1-flag."
        ),
        block(held, why, "review_ready", VERIFY.work).replace(is_held=True),
        wait_for_tickets(queued, "queued", "deploying", make_deploy_step("repo")),
        advance(paperwork, "review_ready", VERIFY.work),
    ]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, closing(World(Path(scratch, "world"))) as made:
        fill(made)
        with serving(made, workers=0) as running:
            photograph(running, Path(sys.argv[1]), PAGES)
