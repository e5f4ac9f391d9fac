"""An export is one moment of a tenant that is at work, and an import takes only a whole file."""

import json
import zipfile
from dataclasses import replace

import pytest

from harness.base.errors import InputError, NeedsOperatorError
from harness.store import keys, tenant_snapshot
from harness.store.blobs import BlobStore
from harness.tickets.events import ChildIdsReserved, CommitsSaved, Submitted
from harness.tickets.tenant import Tenant
from harness.tickets.ticket import SavedCommits
from nexus.archives import export_tenant, import_tenant
from tests.fake_store import fake_store
from tests.unit.harness.store.helpers import claim, everything, submit

OWN = keys.TenantKeys("acme")
on_a_fake = pytest.mark.parametrize("store", ["fakeredis"], indirect=True)


@pytest.fixture
def elsewhere(engine):
    with fake_store() as store:
        yield replace(engine, store=store)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "acme.zip"


@pytest.fixture
def running(engine):
    ticket = submit(engine)
    claim(engine, ticket)
    return ticket


def number_a_child(engine, parent):
    name = engine.store.tickets.next_id()
    engine.apply(parent, ChildIdsReserved(children=(name,)), "nexus")
    return name


def file_a_child(engine, parent):
    name = number_a_child(engine, parent)
    child = parent.replace(id=name, lineage=(parent.id,), stands_alone=True)
    return engine.apply(child.replace(version=0, fence=0, work=None), Submitted(), "nexus")


def save_commits(engine, ticket, content):
    blob = engine.store.blobs("acme").put(content, ticket.id)
    engine.apply(ticket, CommitsSaved(commits=SavedCommits(head="h", patch=blob)), "forge")
    return blob


def before_calls(monkeypatch, owner, name, action, times=1):
    original, left = getattr(owner, name), iter(range(times))

    def wrapped(*arguments):
        if next(left, None) is not None:
            action()
        return original(*arguments)

    monkeypatch.setattr(owner, name, wrapped)


def edit(path, member, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    document = json.loads(members[member])
    change(document)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | {member: json.dumps(document)}).items():
            archive.writestr(name, content)


def test_what_happens_while_the_file_is_written_is_not_in_it(
    engine, elsewhere, running, path, monkeypatch
):
    store = engine.store
    store.logs.append(running, 1, "plan", "before")
    then = store.tickets.get(running.id)

    def go_on():
        file_a_child(engine, running)
        store.logs.append(running, 1, "plan", "after")
        store.ledger.charge(running, running.work, 1.0)

    before_calls(monkeypatch, tenant_snapshot.TenantSnapshot, "read_ticket", go_on)
    assert export_tenant(store, "acme", path, remove=False).tickets == ("T-1",)

    with zipfile.ZipFile(path) as archive:
        saved = json.loads(archive.read("tickets/T-1.json"))
    assert saved["ticket"] == then.model_dump(mode="json")
    assert ([chunk["text"] for chunk in saved["log"]], saved["cost_usd"]) == (["before"], 0)
    import_tenant(elsewhere, path)


def test_an_imported_log_keeps_its_times(engine, elsewhere, running, path):
    engine.store.logs.append(running, 1, "plan", "Once")
    [written] = engine.store.logs.read(running)
    export_tenant(engine.store, "acme", path, remove=False)

    import_tenant(elsewhere, path)

    assert [chunk.at for chunk in elsewhere.store.logs.read(running)] == [written.at]
    assert written.at == pytest.approx(running.updated, abs=60)


def test_an_export_ends_though_tickets_are_filed_before_each_of_its_reads(
    engine, elsewhere, running, path, monkeypatch
):
    def file_many():
        for _ in range(20):
            file_a_child(engine, running)

    before_calls(monkeypatch, tenant_snapshot, "_read_atomically", file_many, times=5)
    export_tenant(engine.store, "acme", path, remove=False)

    import_tenant(elsewhere, path)
    parent, *children = elsewhere.store.tickets.open("acme")
    assert parent.children == tuple(child.id for child in children)
    assert len(children) == 40


def test_a_blob_that_is_superseded_during_an_export_gives_way_to_its_successor(
    engine, elsewhere, running, redis, path, monkeypatch
):
    old = save_commits(engine, running, b"old")

    def supersede():
        save_commits(engine, running, b"new")
        redis.pipeline().srem(OWN.blobs(running.id), old).delete(OWN.blob(old)).execute()

    before_calls(monkeypatch, BlobStore, "find", supersede)
    export_tenant(engine.store, "acme", path, remove=False)

    import_tenant(elsewhere, path)
    restored = elsewhere.store.tickets.get(running.id)
    assert elsewhere.store.blobs("acme").get(restored.commits.patch) == b"new"


@on_a_fake
def test_a_store_that_has_lost_a_blob_leaves_the_last_backup_alone(engine, running, redis, path):
    redis.delete(OWN.blob(save_commits(engine, running, b"work")))
    path.write_text("the last one")

    with pytest.raises(NeedsOperatorError, match="no longer has the blob"):
        export_tenant(engine.store, "acme", path, remove=False)

    assert path.read_text() == "the last one"


@on_a_fake
@pytest.mark.parametrize("is_from_the_first_release", [False, True])
def test_the_number_of_a_child_that_was_not_filed_yet_goes_to_no_other_ticket(
    engine, elsewhere, running, path, is_from_the_first_release
):
    assert number_a_child(engine, running) == "T-2"
    export_tenant(engine.store, "acme", path, remove=False)
    if is_from_the_first_release:
        edit(path, "manifest.json", lambda manifest: manifest.pop("unfiled"))

    import_tenant(elsewhere, path)

    assert submit(elsewhere).id == "T-3"


@on_a_fake
def test_a_child_that_was_not_filed_yet_is_renumbered_if_its_number_is_taken(
    engine, elsewhere, running, path
):
    number_a_child(engine, running)
    export_tenant(engine.store, "acme", path, remove=False)
    elsewhere.store.tenants.add(Tenant(name="other", path="/other", base="trunk"))
    for _ in range(2):
        submit(elsewhere, "other")

    import_tenant(elsewhere, path)

    [parent] = elsewhere.store.tickets.open("acme")
    assert parent.wanted == parent.children == ("T-3",)
    assert not elsewhere.store.tickets.exists("T-3")


@on_a_fake
@pytest.mark.parametrize("lost", ["T-1", "T-2"])
def test_a_file_without_a_ticket_that_it_refers_to_is_refused(
    engine, elsewhere, running, path, lost
):
    file_a_child(engine, running)
    export_tenant(engine.store, "acme", path, remove=False)
    edit(path, "manifest.json", lambda manifest: manifest["tickets"].remove(lost))
    before = everything(elsewhere.store.connection.client)

    with pytest.raises(InputError, match=f"refers to {lost}, which it lacks. Nothing was changed"):
        import_tenant(elsewhere, path)

    assert everything(elsewhere.store.connection.client) == before


@on_a_fake
def test_a_file_of_the_first_release_without_a_child_that_is_waited_for_is_refused(
    engine, elsewhere, running, path
):
    number_a_child(engine, running)
    export_tenant(engine.store, "acme", path, remove=False)
    edit(path, "manifest.json", lambda manifest: manifest.pop("unfiled"))
    waiting = {"work": None, "resumes": {"state": "building", "work": None}}
    edit(path, "tickets/T-1.json", lambda file: file["ticket"].update(waiting))

    with pytest.raises(InputError, match="refers to T-2, which it lacks"):
        import_tenant(elsewhere, path)


@on_a_fake
def test_a_file_without_a_blob_that_an_open_ticket_needs_is_refused(
    engine, elsewhere, running, path
):
    blob = save_commits(engine, running, b"work")
    export_tenant(engine.store, "acme", path, remove=False)
    edit(path, "tickets/T-1.json", lambda file: file["blobs"].remove(blob))

    with pytest.raises(InputError, match=f"lacks the blob {blob} of T-1"):
        import_tenant(elsewhere, path)
