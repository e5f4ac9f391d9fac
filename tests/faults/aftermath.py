"""What must hold once the faults are over and the fleet has stopped."""

from pathlib import Path

from harness.base.settings import Settings
from harness.config.registry import load_registry
from harness.store import keys
from harness.tickets.events import Event
from harness.tickets.ticket import Ticket
from harness.tickets.transition import apply_event
from tests.catalog import CHANGE
from tests.world import wait_until


def subclasses(base):
    return [kind for each in base.__subclasses__() for kind in (each, *subclasses(each))]


EVENTS = {event.kind: event for event in subclasses(Event)}


def the_journal_explains(fleet, ticket):
    """Its events, put through the pure transition again, give the stored record."""
    registry = load_registry(Settings(fleet.world.env))
    given = {"id", "tenant", "flow", "title", "body", "base", "branch", "issue", "label"}
    replayed, journal = Ticket(**ticket.model_dump(include=given)), fleet.store.journal.read(ticket)
    for entry in journal:
        fields = dict(entry.data)
        public_reason = fields.pop("public_reason", "")
        replayed = apply_event(CHANGE, replayed, EVENTS[entry.kind](**fields), registry)
        assert (replayed.state, replayed.public_reason) == (entry.state, public_reason)
    stamps = {"version", "created", "updated", "heard"}
    assert replayed.model_dump(exclude=stamps) == ticket.model_dump(exclude=stamps)
    assert len(journal) == ticket.version


def no_acknowledged_write_is_lost(fleet):
    for name, version, at in fleet.acknowledged:
        assert fleet.store.journal.read(fleet.store.tickets.get(name))[version - 1].at == at


def it_merged_once_what_was_verified(fleet, ticket, repository):
    journal = fleet.store.journal.read(ticket)
    for kind in "verified", "reviewed":
        judgement = [entry.data["judgement"] for entry in journal if entry.kind == kind][-1]
        assert judgement["verdict"] == "approve"
        assert judgement["subject"].startswith(ticket.commits.head)
    [merge] = repository.git("log", "--format=%H", f"--grep=^Ticket: {ticket.id}$", "trunk").split()
    landed = repository.git("diff", f"{merge}^", merge)
    bundle = fleet.world.root / f"{ticket.id}.bundle"
    for blob in ticket.commits.bundles:
        bundle.write_bytes(fleet.store.blobs(ticket.tenant).get(blob))
        repository.git("bundle", "unbundle", bundle)
    assert landed == repository.git("diff", ticket.commits.base, ticket.commits.head) != ""


def the_code_host_was_told_once(site, tickets):
    pulls = site.pulls()
    assert sorted((p["title"], p["merged"]) for p in pulls) == sorted(
        (t.title, True) for t in tickets
    )
    for pull in pulls:
        assert [review["commit"] for review in site.reviews(pull["number"])] == [pull["head"]]
    for ticket in tickets:
        [comment] = site.comments(ticket.issue)
        assert "merged" in comment["body"].lower()
        assert not site.is_open(ticket.issue)


def nothing_is_left(fleet):
    world, client = fleet.world, fleet.redis.client
    wait_until(lambda: not world.processes(), f"the end of {world.processes()}", 10)
    assert not list(world.root.glob("*/workspaces/*"))
    assert not client.exists(keys.READY, keys.SLOTS, keys.POOLS, keys.HOLDS, keys.LEADER)
    assert not client.keys(keys.TenantKeys("*").lease("*", "*"))
    lasting = [key for key in client.keys("rq:*") if client.ttl(key) == -1]
    assert not lasting, lasting
    for said in map(Path.read_text, world.root.glob("*.log")):
        assert "Traceback" not in said, said
