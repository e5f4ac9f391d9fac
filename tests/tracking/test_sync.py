"""Sync passes against a real store, whose records are put there by hand."""

import itertools

import pytest

from harness.base.settings import Settings
from harness.config.registry import build_registry
from harness.runner.engine import Engine
from harness.store.locks import tracker_lock
from harness.tickets import change_events, events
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
from tests.discovery import SampleDiscovery, documents
from tests.scanning import share_scanner_cache, token
from tests.tracking.double import ADA, user
from tests.tracking.stories import TOGETHER

WAITING = {"S1": "Backlog", "S2": "Backlog"}


def names_of(*stories):
    return tuple(spec.name for story in stories for spec in get_story_specs(story))


class SyncRig:
    def __init__(self, store, environ):
        registry = build_registry(
            {"linear": {"shed": {"team": "ENG", "approvers": ["Bo@example.com"]}}}
        )
        self.store, self.engine = store, Engine(Settings(environ), registry, CATALOG, store)
        store.tenants.add(Tenant(name="shed", path="/shed", base="main"))
        self.sample, self.id = SampleDiscovery("S2-test-plan", **TOGETHER), "T-1"
        for name in names_of("S1", "S2"):
            self.sample.change(name, confirmed="")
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
        for content in self.sample.blobs.values():
            self.store.blobs("shed").put(content, self.id)
        project = self.sample.project.replace(gate="iteration", covers=names_of(*stories))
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
        self.sample.put(story, documents()[story] | fields)
        for name in names_of(story)[1:]:
            self.sample.put(name, documents()[name])

    def build(self):
        """S1, as T-2."""
        for name in names_of("S1"):
            self.sample.confirm(name)
        self.at_the_gate("S2", children=("T-2",))
        why = make_purpose("S1", self.sample.project.hash_of("S1"))
        self.write("T-2", purpose=why, state="planning")

    def sync(self):
        return TrackerSyncLoop(self.engine, "shed", "test").run_once()

    def settle(self):
        outcome = self.sync()
        assert not outcome.trouble
        return outcome.has_started_work

    def approved(self):
        artifacts = DiscoveryState.of(self.store.tickets.get(self.id)).artifacts
        return {s: artifacts[s].confirmed_by for s in ("S1", "S2") if artifacts[s].confirmed}


@pytest.fixture
def rig(store, linear, home):
    return SyncRig(store, {**linear.environ, **home.environ})


def test_stories_become_cards_in_their_iterations_project_and_then_cost_two_requests(rig, linear):
    rig.settle()
    [project], card = linear.projects.values(), linear.card("S1")
    assert (project["name"], project["status"]["type"]) == ("shed IT1: Lend.", "planned")
    assert (card["title"], card["project"]["id"]) == ("S1: Offer a tool", project["id"])
    for words in "move it to Todo", "**As a** an owner", "when I offer a Drill", "## Tests":
        assert words in card["description"]
    assert linear.states() == WAITING
    linear.requests.clear()
    rig.settle()
    assert linear.requests == ["Team", "Board"]


def test_two_cards_that_are_moved_together_start_one_after_the_other(rig, linear):
    rig.settle()
    for story in WAITING:
        linear.move(story, "Todo")
    assert rig.settle()
    assert rig.approved() == {"S1": "Ada (Linear)"}
    assert not rig.settle()
    assert linear.states() == {"S1": "In Progress", "S2": "Todo"}
    rig.build()
    assert rig.settle()
    assert rig.approved()["S2"] == "Ada (Linear)"
    assert (linear.headings("S1"), linear.said("S2")) == (["Started"], [])


def test_a_card_that_waits_for_the_gate_goes_back_if_its_story_is_sent_back(rig, linear):
    rig.settle()
    linear.move("S2", "Todo")
    rig.sample.change("S2", redo=True)
    rig.at_the_gate()
    assert not rig.settle()
    assert (linear.states(), linear.headings("S2")) == (WAITING, ["Moved back"])


@pytest.mark.parametrize(
    ("by", "why"),
    [
        (user("Agent", "bo@example.com", app=True), "Only a person"),
        (ADA | {"botActor": {"type": "github"}}, "Only a person"),
        ({}, "Only a person"),
        (user("Ada", "eve@example.com"), "Only an approver"),
        (None, "does not say who"),
    ],
)
def test_only_an_approvers_move_starts_work(rig, linear, by, why):
    rig.settle()
    for state in ["Todo", "Backlog"] * 3:  # a person's, and more than a page of them
        linear.move("S1", state)
    linear.move("S1", "Todo", by)
    assert not rig.settle()
    [said] = linear.said("S1")
    assert (why in said, linear.states(), rig.approved()) == (True, WAITING, {})


def test_someone_whom_the_registry_lists_starts_work(rig, linear):
    rig.settle()
    linear.move("S1", "Todo", user("Bo", "bo@Example.com"))
    assert rig.settle()
    assert rig.approved() == {"S1": "Bo (Linear)"}


@pytest.mark.parametrize("how", ["early", "story", "review", "edited"])
def test_a_move_approves_only_what_the_card_showed(rig, linear, how):
    if how == "early":
        rig.at_the_gate()
    rig.settle()
    linear.move("S1", "Todo")
    card = linear.card("S1")
    if how == "story":
        rig.rewrite("S1", so_that="I am thanked")
    elif how == "review":
        rig.sample.put("S1-context", {"objections": [], "approach": "Start again."})
    elif how == "edited":
        card["description"] = card["description"].replace("Drill", "Tractor")
    rig.at_the_gate("S1", "S2")
    assert not rig.settle()
    [said] = linear.said("S1")
    assert ("move it again" in said, linear.states(), rig.approved()) == (True, WAITING, {})
    assert "Tractor" not in card["description"]
    linear.move("S1", "Todo")
    assert rig.settle()


def test_a_card_that_disagrees_with_the_store_goes_back_with_one_comment_each_time(rig, linear):
    rig.build()
    rig.settle()
    for state in "Done", "Todo":
        linear.move("S1", state)
        assert (rig.settle(), rig.settle()) == (False, False)
        assert linear.states()["S1"] == "In Progress"
    linear.move("S1", "In Review")  # of the same type
    rig.settle()
    assert linear.states()["S1"] == "In Review"
    assert linear.headings("S1") == ["Started", "Moved back", "Moved back"]


def test_each_write_has_its_effect_once_though_every_reply_is_lost(rig, linear):
    rig.build()
    for event, state in (
        (change_events.HandedOff(head="abc", tree="def"), "review_ready"),
        (change_events.MergeRejected(tip="abc", feedback=("It conflicts.",)), "revising"),
        (events.InputsStale(reason="Held.", public="Held: S1 has changed."), "blocked"),
        (events.Retried(), "revising"),
        (change_events.Merged(commit="abc"), "merged"),
    ):
        rig.write("T-2", event, state=state, public_reason=getattr(event, "public", ""))
    linear.loses_reply = lambda name: name.startswith(("Create", "Update")) or name == "Comment"
    assert any(not rig.sync().trouble for _ in range(20))
    assert (len(linear.projects), linear.states()) == (1, {"S1": "Done", "S2": "Backlog"})
    told = ["Started", "Handed to SENTINEL", "Sent back to FORGE", "Held", "Goes on", "Merged"]
    assert linear.headings("S1") == told
    assert "S1 has changed" in linear.said("S1")[3]


def test_no_output_and_no_private_reason_reaches_a_card(rig, linear):
    rig.build()
    stopped = {"state": "blocked", "suspended": ResumePoint(state="revising", work=None)}
    returned = change_events.MergeRejected(tip="abc", feedback=("It fails.\nPRIVATE output",))
    rig.write("T-2", change_events.HandedOff(head="abc", tree="def"), state="review_ready")
    rig.write("T-2", returned, state="revising")
    failed = events.AttemptFailed(reason="PRIVATE")
    rig.write("T-2", failed, **stopped, reason="PRIVATE", public_reason="3 attempts failed.")
    rig.write("T-2", events.Retried(), state="revising", suspended=None, public_reason="")
    rig.write("T-2", events.DependencyFailed(reason="PRIVATE"), state="failed", reason="PRIVATE")
    rig.settle()
    said = linear.said("S1")
    assert "PRIVATE" not in str(said)
    assert said[3].endswith("3 attempts failed. `openflows show T-2` has the details.")
    assert said[-1] == "**Failed.** `T-2`: `openflows show T-2` has the details."


@pytest.mark.integration
def test_what_agents_wrote_for_a_card_is_scanned_for_secrets(rig, linear):
    share_scanner_cache(rig.engine.settings.home)
    quote = f"log in with {token()} first"
    rig.rewrite("S1", i_want=quote)
    rig.build()
    rig.write("T-2", ArchitectAsked(question=quote), state="consulting")
    rig.settle()
    card = linear.card("S1")
    assert token()[4:] not in str(card)
    assert all("may hold a secret" in text for text in (card["description"], linear.said("S1")[1]))


def test_a_deleted_comment_stays_deleted(rig, linear):
    rig.build()
    rig.settle()
    linear.card("S1")["said"].clear()
    rig.write("T-2", change_events.Merged(commit="abc"), state="merged")
    rig.settle()
    assert linear.headings("S1") == ["Merged"]


def test_a_discoverys_successor_keeps_its_cards(rig, linear):
    rig.build()
    rig.settle()
    rig.write("T-1", state="launched", finished=True)
    rig.id = "T-3"
    rig.at_the_gate("S2", children=("T-2",))
    linear.requests.clear()
    rig.settle()
    assert linear.requests == ["Team", "Board"]


def test_what_is_dropped_is_cancelled(rig, linear):
    given = documents()
    rig.sample.put("iterations", given["iterations"])
    rig.at_the_gate("S1")
    rig.settle()
    alone = given["backlog"]["stories"][0] | {"requirements": ["R1", "R2"]}
    rig.sample.put("backlog", {"stories": [alone]})
    rig.sample.put("iterations", {"iterations": given["iterations"]["iterations"][:1]})
    rig.at_the_gate()
    rig.settle()
    rig.settle()
    assert (linear.states()["S2"], linear.headings("S2")) == ("Canceled", ["Cancelled"])
    assert [p["status"]["type"] for p in linear.projects.values()] == ["planned", "canceled"]


def test_an_archived_card_starts_nothing_and_comes_back_unless_it_is_done(rig, linear):
    rig.build()
    rig.write("T-2", change_events.Merged(commit="abc"), state="merged")
    rig.settle()
    linear.move("S2", "Todo")
    for story in WAITING:
        linear.card(story)["archivedAt"] = "2026-01-01"
    assert not rig.settle()
    assert ["archivedAt" in linear.card(story) for story in WAITING] == [True, False]
    assert "Borrow" in linear.card("S2")["title"]
    assert linear.states() == {"S1": "Done", "S2": "Backlog"}


def test_a_models_words_ping_nobody_and_are_no_markup(rig, linear):
    words = "@ada ![x](https://linear.app/a/profiles/ada) <b> ENG-12 :smile:"
    rig.rewrite("S1", title="Ask @ada")
    rig.sample.put("S1-context", {"objections": [], "approach": words})
    rig.build()
    rig.write("T-2", events.InputsStale(reason=words), state="blocked")
    rig.settle()
    card = linear.card("S1")
    texts = card["title"], card["description"], linear.said("S1")[-1]
    for text, obeyed in itertools.product(
        texts, ("@ada", "[x](", "https://", "linear.app", " <b>", "ENG-12", ":smile:")
    ):
        assert obeyed not in text


def test_a_card_that_linear_refuses_holds_up_no_other(rig, linear):
    refusals = iter([(400, {}, {"errors": [{"message": "Too long"}]})])
    linear.before = lambda name: name == "CreateCard" and next(refusals, None)
    assert "S1: Linear refuses: Too long." in rig.sync().trouble
    assert linear.states() == {"S2": "Backlog"}


def test_only_one_process_makes_a_pass_at_a_time(rig, linear):
    with rig.store.locks.hold(tracker_lock("shed", "another"), 30):
        rig.settle()
    assert not linear.requests

    def depose(name):
        if name == "CreateCard":
            rig.store.locks.release(tracker_lock("shed", "test"))

    linear.before = depose
    assert "another has taken over" in rig.sync().trouble
    assert linear.states() == {"S1": "Backlog"}
