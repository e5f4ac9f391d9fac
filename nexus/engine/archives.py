"""A tenant as one ZIP file: `manifest.json`, `tickets/T-N.json` and `blobs/HASH`."""

import os
import tempfile
import zipfile
import zlib
from pathlib import Path

from harness.errors import BadInput
from harness.records.archive import VERSION, Manifest, TicketFile
from harness.records.base import digest
from harness.records.documents import decode, parse_json, validate
from harness.steps.catalog import Platform
from harness.store.blobs import MAX_BLOB_BYTES, MAX_TICKET_BYTES
from harness.store.shared import SharedStore
from harness.store.transfer import Arrival, Departure
from harness.text import one_line
from nexus.engine.binding import TENANT_NAME
from nexus.engine.reconciler import reschedule

_MANIFEST = "manifest.json"
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)


def export(store: SharedStore, name: str, path: Path, *, remove: bool) -> Manifest:
    """The file is whole and on the disk before it replaces another, or anything is removed."""
    departure = Departure(store, name)
    if not path.parent.is_dir() or (path.exists() and not path.is_file()):
        raise BadInput(f"{path} must be a file, in a folder that exists.")
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".openflows-") as scratch:
        draft = Path(scratch, "draft")
        draft.touch(0o600)
        with draft.open("wb") as file:
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
                _write(archive, store, departure)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    if remove:
        os.sync()
        departure.remove()
    return departure.manifest


def _write(archive: zipfile.ZipFile, store: SharedStore, departure: Departure) -> None:
    manifest, written = departure.manifest, set[str]()
    archive.writestr(_MANIFEST, manifest.model_dump_json(indent=1))
    for name in manifest.tickets:
        file, blobs = departure.read(name), store.blobs(manifest.tenant.name)
        for blob in (blob for blob in file.blobs if blob not in written):
            # Retention may take a finished ticket's at any moment.
            content = blobs.find(blob) if file.ticket.finished else blobs.get(blob)
            if content is not None:
                archive.writestr(f"blobs/{blob}", content)
                written.add(blob)
        file = file.but(blobs=tuple(blob for blob in file.blobs if blob in written))
        archive.writestr(f"tickets/{name}.json", file.model_dump_json(indent=1))


def import_(platform: Platform, path: Path) -> tuple[Manifest, list[str]]:
    """Also returns a notice for each ticket that did not come in as the file has it."""
    if not path.is_file():
        raise BadInput(f"There is no file {path}.")
    try:
        opened = zipfile.ZipFile(path)
    except _DAMAGE as error:
        raise BadInput(f"{path} is not from `openflows export`, or was cut short.") from error
    with opened:
        archive = _Archive(opened, path)
        manifest = archive.manifest
        tickets = []
        for file in map(archive.ticket, manifest.tickets):  # all is checked before any is stored
            tickets.append(file.ticket)
            for blob in file.blobs:
                archive.blob(blob)
        if not manifest.tenant.is_hosted:
            manifest = manifest.but(tenant=manifest.tenant.but(host=platform.settings.host))
        arrival = Arrival(platform.store, manifest)
        for ticket in tickets:
            arrival.number(ticket)
        for name in manifest.tickets:
            arrival.add(archive.ticket(name), archive.blob)
    arrival.complete()
    reschedule(platform, manifest.tenant.name, "it was imported")
    return manifest, [
        *(f"{old} is now {new}: its number was taken." for old, new in arrival.renumbered.items()),
        *(f"{t.id} stays {t.state}: this store's record is newer." for t in arrival.newer_here),
    ]


class _Archive:
    def __init__(self, archive: zipfile.ZipFile, path: Path) -> None:
        self._archive, self._path = archive, path
        document = self._document(_MANIFEST)
        if (version := document.get("version")) != VERSION:
            raise BadInput(
                f"{path} has format {one_line(str(version), 20)}, and this OpenFlows reads format "
                f"{VERSION}. Upgrade OpenFlows. Nothing was changed."
            )
        self.manifest = validate(Manifest, document, f"{path}: {_MANIFEST}")
        tickets = self.manifest.tickets
        if not TENANT_NAME.fullmatch(self.manifest.tenant.name) or len(set(tickets)) < len(tickets):
            raise self._damaged(f"{_MANIFEST} has a bad tenant name, or a ticket twice")

    def ticket(self, name: str) -> TicketFile:
        member = f"tickets/{name}.json"
        file = validate(TicketFile, self._document(member), f"{self._path}: {member}")
        if (file.ticket.id, file.ticket.tenant) != (name, self.manifest.tenant.name):
            raise self._damaged(f"{member} is about another ticket")
        return file

    def blob(self, name: str) -> bytes:
        content = self._read(f"blobs/{name}", MAX_BLOB_BYTES)
        if digest(content) != name:
            raise self._damaged(f"blobs/{name} does not have that hash")
        return content

    def _document(self, member: str) -> dict[str, object]:
        place, content = f"{self._path}: {member}", self._read(member, MAX_TICKET_BYTES)
        return parse_json(decode(content, place, MAX_TICKET_BYTES), place)

    def _read(self, member: str, limit: int) -> bytes:
        try:
            entry = self._archive.getinfo(member)
            size = entry.file_size
            # The other methods are unpacked whole, whatever size the entry claims.
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise self._damaged(f"{member} is not compressed as `openflows export` does it")
            if size > limit:
                raise self._damaged(f"{member} is larger than the limit of {limit >> 20} MiB")
            with self._archive.open(member) as file:
                return file.read(size + 1)
        except KeyError as error:
            raise self._damaged(f"it has no {member}") from error
        except (*_DAMAGE, OSError) as error:
            raise self._damaged(f"{member}: {one_line(str(error))}") from error

    def _damaged(self, how: str) -> BadInput:
        return BadInput(f"{self._path} is damaged: {how}. Nothing was changed.")
