"""`openflows`, pausing before and after each transition, checkpoint and outside write.

Usage: trapped.py SOCKET ARGUMENT...
At each such point it tells the test where it is, and goes on when the test hangs up.
"""

import json
import os
import socket
import sys
from contextlib import suppress

from harness.hosts.git_transport import GitTransport
from harness.hosts.gitea.api import GiteaApi
from harness.hosts.local import LocalCodeHost
from harness.store.checkpoints import CheckpointStore
from harness.store.leases import Lease, LeaseStore
from harness.store.tickets import TicketStore
from nexus.app import main

ADDRESS = sys.argv.pop(1)
DRAFT_BYTES = 30_000  # as in `test_seeded_runs.py`


def pause(point, **more):
    with socket.socket(socket.AF_UNIX) as line, suppress(ConnectionError):
        line.connect(ADDRESS)
        line.sendall(json.dumps({"point": point, "pid": os.getpid(), **more}).encode())
        line.recv(1)


def trap(owner, method, name=None, stored=lambda result: None):
    original = getattr(owner, method)

    def trapped(self, *arguments, **options):
        point = name(*arguments) if name else method
        pause(f"before {point}")
        result = original(self, *arguments, **options)
        pause(f"after {point}", stored=stored(result))
        return result

    setattr(owner, method, trapped)


trap(
    TicketStore,
    "commit",
    lambda _, event, __: f"{event.kind} {getattr(event, 'step', '')}".strip(),
    lambda ticket: [ticket.id, ticket.version, ticket.updated],
)


def save_checkpoint(self, ticket, record, pack, save=CheckpointStore.save):
    """The point is the first to hold the draft. It counts if no other attempt has begun by then."""
    if len(pack) < DRAFT_BYTES:
        return save(self, ticket, record, pack)
    pause("before checkpoint")
    is_saved = save(self, ticket, record, pack)
    is_latest = LeaseStore(self._connection).is_held(Lease(ticket.tenant, ticket.id, record.fence))
    pause("after checkpoint", kept=is_saved and is_latest and ticket.title)
    return is_saved


CheckpointStore.save = save_checkpoint
trap(CheckpointStore, "discard", lambda _, name, __: f"discard {name}")
trap(GitTransport, "push", lambda _, __, commit, ___: "push" if commit else "delete_branch")
for write in "push", "advance_base", "delete_branch":
    trap(LocalCodeHost, write)
for write in "create_pull merge add_comment edit_comment add_review set_status close".split():  # noqa: SIM905
    trap(GiteaApi, write)
main()
