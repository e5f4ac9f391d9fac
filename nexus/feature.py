"""The seam between the core and the features: goals, discovery and learning.

The core never imports a feature. `nexus.app` registers them here, and the core calls their hooks.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from harness.runner.engine import Engine, FlowCatalog
from harness.runner.extension import Extension
from harness.store.connection import LeaderLock
from harness.store.shared import SharedStore
from harness.tickets.flow import Transition
from harness.tickets.ticket import Ticket
from nexus import registration
from nexus.ui import FeatureUi

Task = Callable[[], None]  # runs in a process of its own


class LeaderService(NamedTuple):
    """A task that runs for as long as its process leads. Its lock is then released."""

    run: Task
    lock: LeaderLock


@dataclass(frozen=True, kw_only=True)
class Feature(Extension):
    ui: FeatureUi = field(default_factory=FeatureUi)

    # More rows for the change flow's table.
    change_transitions: Sequence[Transition] = ()
    # By name, how to start on something that a change must pass before its merge. The ticket's own
    # record says which it needs, so without the feature it stops, and does not merge.
    merge_requirements: Mapping[str, Callable[[Ticket], Ticket]] = field(default_factory=dict)

    # Called as a process starts, and then every `limits.poll_seconds` by `serve` and `worker`.
    refresh: Callable[[Engine], None] = lambda _: None
    # The leader asks for these regularly, and starts those that are not running.
    find_due_tasks: Callable[[Engine], Mapping[str, Task]] = lambda _: {}
    # The same, given the name under which the leader holds its locks.
    list_services: Callable[[Engine, str], Mapping[str, LeaderService]] = lambda *_: {}
    # Periodic clean-up of this host and, if the flag is set, of the store.
    clean_up: Callable[[Engine, bool], None] = lambda *_: None
    # Finished tickets whose blobs must outlast `retention`.
    list_retained: Callable[[SharedStore], Iterable[Ticket]] = lambda _: ()


def get_catalog() -> FlowCatalog:
    """The flows and steps of the core and of every registered feature."""
    return registration.load_catalog()


def installed() -> list[Feature]:
    return [each for each in get_catalog().extensions if isinstance(each, Feature)]
