"""Rounds against a real store, whose records are put there by hand."""

import itertools

import pytest

from harness.base.settings import Settings
from harness.config.registry import build_registry
from harness.runner.engine import Engine
from harness.store.locks import tracker_lock
from harness.tickets import change, events
from harness.tickets.story import ArchitectAsked
from harness.tickets.tenant import Tenant
from harness.tickets.ticket import Gate, PendingStep, ResumePoint, Ticket
from nexus.features.discovery.linear.sync_loop import TrackerSyncLoop
from nexus.features.discovery.state.artifact_specs import get_story_specs
from nexus.features.discovery.state.records import DISCOVERY, DiscoveryState
from nexus.features.discovery.state.tickets import (
    find_latest_discovery,
    link_successor,
    make_purpose,
)
from tests.catalog import CATALOG
from tests.discovery import Papers, documents
from tests.scanning import share_scanner_cache, token
from tests.tracking.stories import TOGETHER

WAITING = {"S1": "Backlog", "S2": "Backlog"}


def names_of(*stories):
    return tuple(slot.name for story in stories for slot in get_story_specs(story))


class Desk:
    def __init__(self, store, environ):
        registry = build_registry({"linear": {"shed": {"team": "ENG"}}})
        self.store, self.engine = store, Engine(Settings(environ), registry, CATALOG, store)
        store.tenants.add(Tenant(name="shed", path="/shed", base="main"))
        self.papers, self.id = Papers("S2-test-plan", **TOGETHER), "T-1"
        for name in names_of("S1", "S2"):
            self.papers.change(name, confirmed="")
        self.at_the_gate("S1", "S2")

    def write(self, name, event=None, **fields):
        new = Ticket(id=name, tenant="shed", flow="change", title="", base="main", branch="")
        return self.store.tickets.commit(
            new,
            event or events.Submitted(),
            lambda t: t.replace(**fields),
            actor="",
            lease_seconds=9,
        )

    def at_the_gate(self, *stories, **fields):
        """With none, it is at work."""
        for content in self.papers.blobs.values():
            self.store.blobs("shed").put(content, self.id)
        project = self.papers.project.replace(gate="iteration", covers=names_of(*stories))
        gate = Gate(name="iteration", subject=project.subject(project.covers))
        its = {"state": "proposed", "gate": gate, "work": None}
        if not stories:
            its = {
                "state": "discovering",
                "gate": None,
                "work": PendingStep(step="x", role="nexus"),
            }
        facts = project.model_dump(mode="json")
        if not self.store.tickets.exists(self.id):
            link_successor(self.store, "shed", find_latest_discovery(self.store, "shed"), self.id)
        self.write(self.id, flow=DISCOVERY, facts=facts, **its | fields)

    def rewrite(self, story, **fields):
        self.papers.put(story, documents()[story] | fields)
        for name in names_of(story)[1:]:
            self.papers.put(name, documents()[name])

    def build(self):
        """S1, as T-2."""
        for name in names_of("S1"):
            self.papers.confirm(name)
        self.at_the_gate("S2", children=("T-2",))
        why = make_purpose("S1", self.papers.project.hash_of("S1"))
        self.write("T-2", purpose=why, state="planning")

    def round(self):
        return TrackerSyncLoop(self.engine, "shed", "test").run_once()

    def settle(self):
        outcome = self.round()
        assert not outcome.trouble
        return outcome.has_started_work

    def approved(self):
        artifacts = DiscoveryState.of(self.store.tickets.get(self.id)).artifacts
        return {s: artifacts[s].confirmed_by for s in ("S1", "S2") if artifacts[s].confirmed}


@pytest.fixture
def desk(store, linear, home):
    return Desk(store, {**linear.environ, **home.environ})


def test_stories_become_cards_in_their_iterations_project_and_then_cost_two_requests(desk, linear):
    desk.settle()
    [project], card = linear.projects.values(), linear.card("S1")
    assert (project["name"], project["status"]["type"]) == ("shed IT1: Lend.", "planned")
    assert (card["title"], card["project"]["id"]) == ("S1: Offer a tool", project["id"])
    for words in "move it to Todo", "**As a** an owner", "when I offer a Drill", "## Tests":
        assert words in card["description"]
    assert linear.states() == WAITING
    linear.requests.clear()
    desk.settle()
    assert linear.requests == ["Team", "Board"]


def test_two_cards_that_are_moved_together_start_one_after_the_other(desk, linear):
    desk.settle()
    for story in WAITING:
        linear.move(story, "Todo")
    assert desk.settle()
    assert desk.approved() == {"S1": "Ada (Linear)"}
    assert not desk.settle()
    assert linear.states() == {"S1": "In Progress", "S2": "Todo"}
    desk.build()
    assert desk.settle()
    assert desk.approved()["S2"] == "Ada (Linear)"
    assert (linear.headings("S1"), linear.said("S2")) == (["Started"], [])


def test_a_card_that_waits_for_the_gate_goes_back_if_its_story_is_sent_back(desk, linear):
    desk.settle()
    linear.move("S2", "Todo")
    desk.papers.change("S2", redo=True)
    desk.at_the_gate()
    assert not desk.settle()
    assert (linear.states(), linear.headings("S2")) == (WAITING, ["Moved back"])


@pytest.mark.parametrize(
    ("by", "why"),
    [
        ({"actor": {"name": "Agent", "app": True}}, "Only a person"),
        ({"actor": {"name": "Ada", "app": False}, "botActor": {"type": "github"}}, "Only a person"),
        ({}, "Only a person"),
        (None, "does not say who"),
    ],
)
def test_only_a_persons_move_starts_work(desk, linear, by, why):
    desk.settle()
    for state in ["Todo", "Backlog"] * 3:  # a person's, and more than a page of them
        linear.move("S1", state)
    linear.move("S1", "Todo", by)
    assert not desk.settle()
    [said] = linear.said("S1")
    assert (why in said, linear.states(), desk.approved()) == (True, WAITING, {})


@pytest.mark.parametrize("how", ["early", "story", "review", "edited"])
def test_a_move_approves_only_what_the_card_showed(desk, linear, how):
    if how == "early":
        desk.at_the_gate()
    desk.settle()
    linear.move("S1", "Todo")
    card = linear.card("S1")
    if how == "story":
        desk.rewrite("S1", so_that="I am thanked")
    elif how == "review":
        desk.papers.put("S1-context", {"objections": [], "approach": "Start again."})
    elif how == "edited":
        card["description"] = card["description"].replace("Drill", "Tractor")
    desk.at_the_gate("S1", "S2")
    assert not desk.settle()
    [said] = linear.said("S1")
    assert ("move it again" in said, linear.states(), desk.approved()) == (True, WAITING, {})
    assert "Tractor" not in card["description"]
    linear.move("S1", "Todo")
    assert desk.settle()


def test_a_card_that_disagrees_with_the_store_goes_back_with_one_comment_each_time(desk, linear):
    desk.build()
    desk.settle()
    for state in "Done", "Todo":
        linear.move("S1", state)
        assert (desk.settle(), desk.settle()) == (False, False)
        assert linear.states()["S1"] == "In Progress"
    linear.move("S1", "In Review")  # of the same type
    desk.settle()
    assert linear.states()["S1"] == "In Review"
    assert linear.headings("S1") == ["Started", "Moved back", "Moved back"]


def test_each_write_has_its_effect_once_though_every_reply_is_lost(desk, linear):
    desk.build()
    for event, state in (
        (change.HandedOff(head="abc", tree="def"), "review_ready"),
        (change.MergeRejected(tip="abc", feedback=("It conflicts.",)), "revising"),
        (events.InputsStale(reason="Held.", public="Held: S1 has changed."), "blocked"),
        (events.Retried(), "revising"),
        (change.Merged(commit="abc"), "merged"),
    ):
        desk.write("T-2", event, state=state, public_reason=getattr(event, "public", ""))
    linear.loses_reply = lambda name: name.startswith(("Create", "Update")) or name == "Comment"
    assert any(not desk.round().trouble for _ in range(20))
    assert (len(linear.projects), linear.states()) == (1, {"S1": "Done", "S2": "Backlog"})
    told = ["Started", "Handed to SENTINEL", "Sent back to FORGE", "Held", "Goes on", "Merged"]
    assert linear.headings("S1") == told
    assert "S1 has changed" in linear.said("S1")[3]


def test_no_output_and_no_private_reason_reaches_a_card(desk, linear):
    desk.build()
    stopped = {"state": "blocked", "suspended": ResumePoint(state="revising", work=None)}
    returned = change.MergeRejected(tip="abc", feedback=("It fails.\nPRIVATE output",))
    desk.write("T-2", change.HandedOff(head="abc", tree="def"), state="review_ready")
    desk.write("T-2", returned, state="revising")
    failed = events.AttemptFailed(reason="PRIVATE")
    desk.write("T-2", failed, **stopped, reason="PRIVATE", public_reason="3 attempts failed.")
    desk.write("T-2", events.Retried(), state="revising", suspended=None, public_reason="")
    desk.write("T-2", events.DependencyFailed(reason="PRIVATE"), state="failed", reason="PRIVATE")
    desk.settle()
    said = linear.said("S1")
    assert "PRIVATE" not in str(said)
    assert said[3].endswith("3 attempts failed. `openflows show T-2` has the details.")
    assert said[-1] == "**Failed.** `T-2`: `openflows show T-2` has the details."


@pytest.mark.integration
def test_what_agents_wrote_for_a_card_is_scanned_for_secrets(desk, linear):
    share_scanner_cache(desk.engine.settings.home)
    quote = f"log in with {token()} first"
    desk.rewrite("S1", i_want=quote)
    desk.build()
    desk.write("T-2", ArchitectAsked(question=quote), state="consulting")
    desk.settle()
    card = linear.card("S1")
    assert token()[4:] not in str(card)
    assert all("may hold a secret" in text for text in (card["description"], linear.said("S1")[1]))


def test_a_deleted_comment_stays_deleted(desk, linear):
    desk.build()
    desk.settle()
    linear.card("S1")["said"].clear()
    desk.write("T-2", change.Merged(commit="abc"), state="merged")
    desk.settle()
    assert linear.headings("S1") == ["Merged"]


def test_a_discoverys_successor_keeps_its_cards(desk, linear):
    desk.build()
    desk.settle()
    desk.write("T-1", state="launched", finished=True)
    desk.id = "T-3"
    desk.at_the_gate("S2", children=("T-2",))
    linear.requests.clear()
    desk.settle()
    assert linear.requests == ["Team", "Board"]


def test_what_is_dropped_is_cancelled(desk, linear):
    given = documents()
    desk.papers.put("iterations", given["iterations"])
    desk.at_the_gate("S1")
    desk.settle()
    alone = given["backlog"]["stories"][0] | {"requirements": ["R1", "R2"]}
    desk.papers.put("backlog", {"stories": [alone]})
    desk.papers.put("iterations", {"iterations": given["iterations"]["iterations"][:1]})
    desk.at_the_gate()
    desk.settle()
    desk.settle()
    assert (linear.states()["S2"], linear.headings("S2")) == ("Canceled", ["Cancelled"])
    assert [p["status"]["type"] for p in linear.projects.values()] == ["planned", "canceled"]


def test_an_archived_card_starts_nothing_and_comes_back_unless_it_is_done(desk, linear):
    desk.build()
    desk.write("T-2", change.Merged(commit="abc"), state="merged")
    desk.settle()
    linear.move("S2", "Todo")
    for story in WAITING:
        linear.card(story)["archivedAt"] = "2026-01-01"
    assert not desk.settle()
    assert ["archivedAt" in linear.card(story) for story in WAITING] == [True, False]
    assert "Borrow" in linear.card("S2")["title"]
    assert linear.states() == {"S1": "Done", "S2": "Backlog"}


def test_a_models_words_ping_nobody_and_are_no_markup(desk, linear):
    words = "@ada ![x](https://linear.app/a/profiles/ada) <b> ENG-12 :smile:"
    desk.rewrite("S1", title="Ask @ada")
    desk.papers.put("S1-context", {"objections": [], "approach": words})
    desk.build()
    desk.write("T-2", events.InputsStale(reason=words), state="blocked")
    desk.settle()
    card = linear.card("S1")
    texts = card["title"], card["description"], linear.said("S1")[-1]
    for text, obeyed in itertools.product(
        texts, ("@ada", "[x](", "https://", "linear.app", " <b>", "ENG-12", ":smile:")
    ):
        assert obeyed not in text


def test_a_card_that_linear_refuses_holds_up_no_other(desk, linear):
    refusals = iter([(400, {}, {"errors": [{"message": "Too long"}]})])
    linear.before = lambda name: name == "CreateCard" and next(refusals, None)
    assert "S1: Linear refuses: Too long." in desk.round().trouble
    assert linear.states() == {"S2": "Backlog"}


def test_only_one_process_makes_a_round_at_a_time(desk, linear):
    with desk.store.locks.hold(tracker_lock("shed", "another"), 30):
        desk.settle()
    assert not linear.requests

    def depose(name):
        if name == "CreateCard":
            desk.store.locks.release(tracker_lock("shed", "test"))

    linear.before = depose
    assert "another has taken over" in desk.round().trouble
    assert linear.states() == {"S1": "Backlog"}
