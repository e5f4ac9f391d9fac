"""A tenant as one ZIP file: `manifest.json`, `tickets/T-N.json`, `blobs/` and `checkpoints/`."""

import os
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path

from pydantic import ValidationError

from harness.base.errors import InputError
from harness.base.record import digest
from harness.base.text import format_list, one_line
from harness.config.parsing import decode_text, parse_json, validate_model
from harness.runner.engine import Engine
from harness.store.archive import ARCHIVE_VERSION, ArchivedTicket, ArchiveManifest, list_links
from harness.store.blobs import MAX_BLOB_BYTES, MAX_TICKET_BYTES
from harness.store.checkpoints import StoredCheckpoint
from harness.store.shared import SharedStore
from harness.store.tenant_snapshot import TenantSnapshot
from harness.store.transfer import TenantImporter, remove_tenant
from harness.tickets.checkpoint import MAX_PACK_BYTES, Checkpoint
from harness.tickets.ticket import Ticket
from nexus.daemon.reconciler import reschedule
from nexus.feature import get_catalog
from nexus.intake.tenants import TENANT_NAME

_MANIFEST = "manifest.json"
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)


def export_tenant(store: SharedStore, name: str, path: Path, *, remove: bool) -> ArchiveManifest:
    """Export atomically: the file is on the disk before it replaces one, or data is removed."""
    if not path.parent.is_dir() or (path.exists() and not path.is_file()):
        raise InputError(f"{path} must be a file, in a folder that exists.")
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".openflows-") as scratch:
        draft = Path(scratch, "draft")
        draft.touch(0o600)
        with draft.open("wb") as file:
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
                snapshot = _write_archive(archive, store, name)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    if remove:
        os.sync()
        remove_tenant(store, snapshot)
    return snapshot.manifest


def _write_archive(archive: zipfile.ZipFile, store: SharedStore, tenant: str) -> TenantSnapshot:
    """If an open ticket's blob is deleted before it is copied, a newer snapshot is taken."""
    written, missed = set[str](), set[str]()

    def copy(names: Iterable[str], read: Callable[[str], bytes | None]) -> None:
        for name in names:
            if name not in written and (content := read(name)) is not None:
                archive.writestr(f"blobs/{name}", content)
                written.add(name)

    # These first: one that is older than its ticket's record still applies, and a newer might not.
    still_open = store.tickets.open(store.tenants.get(tenant).name)
    checkpoints = {ticket.id: _write_checkpoints(archive, store, ticket) for ticket in still_open}
    while True:
        snapshot = TenantSnapshot(store, tenant)
        blobs, tickets = store.blobs(snapshot.manifest.tenant.name), snapshot.tickets.values()
        wanted = set[str]()
        for file in (snapshot.read_ticket(ticket.id) for ticket in tickets if not ticket.finished):
            wanted.update(file.blobs, _list_needed_blobs(file))
        copy(wanted & missed, blobs.get)  # still wanted, so it was lost and not superseded
        copy(wanted, blobs.find)
        if not (missed := wanted - written):
            break

    archive.writestr(_MANIFEST, snapshot.manifest.model_dump_json(indent=1))
    for file in map(snapshot.read_ticket, snapshot.manifest.tickets):
        copy(file.blobs, blobs.find)  # retention may take a finished ticket's at any moment
        file = file.replace(blobs=tuple(sorted(written & {*file.blobs, *_list_needed_blobs(file)})))
        if file.ticket.finished and file.ticket.id not in checkpoints:
            checkpoints[file.ticket.id] = _write_checkpoints(archive, store, file.ticket)
        file = file.replace(checkpoints=checkpoints.get(file.ticket.id, ()))
        archive.writestr(f"tickets/{file.ticket.id}.json", file.model_dump_json(indent=1))
    return snapshot


def _write_checkpoints(
    archive: zipfile.ZipFile, store: SharedStore, ticket: Ticket
) -> tuple[Checkpoint, ...]:
    loaded = (
        store.checkpoints.load(ticket, each.name) for each in store.checkpoints.list_for(ticket)
    )
    records = []
    for record, packs in filter(None, loaded):
        for member, pack in zip(_pack_members(ticket, record), packs, strict=True):
            archive.writestr(member, pack, zipfile.ZIP_STORED)
        records.append(record)
    return tuple(records)


def _pack_members(ticket: Ticket, checkpoint: Checkpoint) -> list[str]:
    numbers = range(len(checkpoint.pack_sizes))
    return [f"checkpoints/{ticket.id}/{checkpoint.name}/{number}.pack" for number in numbers]


def _list_needed_blobs(file: ArchivedTicket) -> set[str]:
    """Those that its record names, and without which it could not go on."""
    ticket = file.ticket
    if ticket.finished:
        return set()
    names = {*ticket.commits.bundles, ticket.commits.patch, ticket.discussion.blob}
    names.update(ticket.discussion.pictures.values())
    names.update(ticket.commits.lfs_objects)
    if not ticket.ancestors:  # or else it may share that of a ticket which has ended
        names.add(ticket.library.blob)
    if flow := get_catalog().flows.get(ticket.flow):
        names.update(flow.list_blobs(ticket))
    return names - {""}


def import_tenant(engine: Engine, path: Path) -> tuple[ArchiveManifest, list[str]]:
    """Also returns a notice for each ticket that did not come in as the file has it."""
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    try:
        opened = zipfile.ZipFile(path)
    except _ZIP_ERRORS as error:
        raise InputError(f"{path} is not from `openflows export`, or was cut short.") from error
    with opened:
        archive = _ArchiveReader(opened, path)
        tickets = archive.validate_tickets()  # all is checked before any is stored
        unfiled = list_links(tickets, archive.manifest.origins) - {*archive.manifest.tickets}
        manifest = archive.manifest.replace(unfiled=tuple(sorted(unfiled)))
        if not manifest.tenant.is_hosted:
            manifest = manifest.replace(tenant=manifest.tenant.replace(host=engine.settings.host))
        importer = TenantImporter(engine.store, manifest)
        for ticket in tickets:
            importer.assign_number(ticket)
        for file in map(archive.read_ticket, manifest.tickets):
            importer.add(file, archive.read_blob, archive.read_checkpoints(file))
    importer.complete()
    reschedule(engine, manifest.tenant.name, "it was imported")
    return manifest, [
        *(f"{old} is now {new}: its number was taken." for old, new in importer.renumbered.items()),
        *(f"{t.id} stays {t.state}: this store's record is newer." for t in importer.newer_here),
    ]


class _ArchiveReader:
    def __init__(self, archive: zipfile.ZipFile, path: Path) -> None:
        self._archive, self._path = archive, path
        document = self._read_json(_MANIFEST)
        if (version := document.get("version")) != ARCHIVE_VERSION:
            raise InputError(
                f"{path} has format {one_line(str(version), 20)}, and this OpenFlows reads format "
                f"{ARCHIVE_VERSION}. Upgrade OpenFlows. Nothing was changed."
            )
        self.manifest = validate_model(ArchiveManifest, document, f"{path}: {_MANIFEST}")
        tickets = self.manifest.tickets
        if not TENANT_NAME.fullmatch(self.manifest.tenant.name) or len(set(tickets)) < len(tickets):
            raise self._damage_error(f"{_MANIFEST} has a bad tenant name, or a ticket twice")

    def validate_tickets(self) -> list[Ticket]:
        """The records, if the file has every ticket and blob that they refer to."""
        manifest, tickets, stored, needed = self.manifest, [], set[str](), dict[str, str]()
        for file in map(self.read_ticket, manifest.tickets):
            tickets.append(file.ticket)
            stored.update(file.blobs)
            self.read_checkpoints(file)
            try:
                needed |= dict.fromkeys(_list_needed_blobs(file), file.ticket.id)
            except ValidationError as error:
                raise self._damage_error(
                    f"the record of {file.ticket.id} cannot be read"
                ) from error
        for blob in sorted(stored):
            self.read_blob(blob)
        if lost := sorted(needed.keys() - stored):
            raise self._damage_error(
                f"it lacks the blob {one_line(lost[0], 64)} of {needed[lost[0]]}"
            )
        filed = {name for ticket in tickets for name in ticket.ancestors}
        filed.update(name for t in tickets if t.resumes for name in t.wanted)
        if manifest.unfiled is not None:
            filed = list_links(tickets, manifest.origins) - {*manifest.unfiled}
        if lacking := sorted(filed - {*manifest.tickets}):
            raise self._damage_error(f"it refers to {format_list(lacking)}, which it lacks")
        return tickets

    def read_ticket(self, name: str) -> ArchivedTicket:
        member = f"tickets/{name}.json"
        file = validate_model(ArchivedTicket, self._read_json(member), f"{self._path}: {member}")
        if (file.ticket.id, file.ticket.tenant) != (name, self.manifest.tenant.name):
            raise self._damage_error(f"{member} is about another ticket")
        return file

    def read_blob(self, name: str) -> bytes:
        content = self._read(f"blobs/{name}", MAX_BLOB_BYTES)
        if digest(content) != name:
            raise self._damage_error(f"blobs/{name} does not have that hash")
        return content

    def read_checkpoints(self, file: ArchivedTicket) -> list[StoredCheckpoint]:
        found = []
        for record in file.checkpoints:
            packs = [
                self._read(name, MAX_PACK_BYTES) for name in _pack_members(file.ticket, record)
            ]
            if tuple(map(len, packs)) != record.pack_sizes:
                raise self._damage_error(f"a checkpoint of {file.ticket.id} does not have its size")
            found.append(StoredCheckpoint(record, packs))
        return found

    def _read_json(self, member: str) -> dict[str, object]:
        place, content = f"{self._path}: {member}", self._read(member, MAX_TICKET_BYTES)
        return parse_json(decode_text(content, place, MAX_TICKET_BYTES), place)

    def _read(self, member: str, limit: int) -> bytes:
        try:
            entry = self._archive.getinfo(member)
            size = entry.file_size
            # The other methods are unpacked whole, whatever size the entry claims.
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise self._damage_error(
                    f"{member} is not compressed as `openflows export` does it"
                )
            if size > limit:
                raise self._damage_error(f"{member} is larger than the limit of {limit >> 20} MiB")
            with self._archive.open(member) as file:
                return file.read(size + 1)
        except KeyError as error:
            raise self._damage_error(f"it has no {member}") from error
        except (*_ZIP_ERRORS, OSError) as error:
            raise self._damage_error(f"{member}: {one_line(str(error))}") from error

    def _damage_error(self, how: str) -> InputError:
        return InputError(f"{self._path} is damaged: {how}. Nothing was changed.")
