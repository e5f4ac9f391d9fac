"""What discovery, with its stories and its tracker, registers with the core."""

from harness.runner.engine import Engine
from harness.store.locks import tracker_lock
from harness.store.shared import SharedStore
from harness.tickets.ticket import Ticket
from nexus.feature import Feature, LeaderService
from nexus.features.discovery import child_tickets, flow, glossary_check, presenter
from nexus.features.discovery.linear.sync_loop import TrackerSyncLoop
from nexus.features.discovery.state import reserved_files
from nexus.features.discovery.state.tickets import find_latest_discovery
from nexus.features.discovery.stories import (
    architect,
    criteria,
    forge_steps,
    holds,
    release,
    transitions,
)
from nexus.features.discovery.stories.signoffs import SIGN_OFFS


def _list_trackers(engine: Engine, holder: str) -> dict[str, LeaderService]:
    return {
        f"tracker {name}": LeaderService(
            TrackerSyncLoop(engine, name, holder).run_forever, tracker_lock(name, holder)
        )
        for name in engine.registry.linear
    }


def _list_resumable(store: SharedStore) -> list[Ticket]:
    latest = (find_latest_discovery(store, tenant.name) for tenant in store.tenants.all())
    return [discovery for discovery in latest if discovery]


DISCOVERY = Feature(
    flows=[flow.DISCOVERY_FLOW, release.FLOW],
    steps=[*flow.STEPS, architect.CONSULT, *SIGN_OFFS.values(), *release.STEPS],
    templates=child_tickets.TEMPLATES,
    extend_step=forge_steps.extend_for_stories,
    extend_prompt=reserved_files.add_glossary,
    check_contract=criteria.check_contract,
    check_paths=reserved_files.require_unreserved,
    check_change=glossary_check.check_glossary_terms,
    check_hold=holds.check_hold,
    change_transitions=transitions.TRANSITIONS,
    merge_requirements=transitions.MERGE_REQUIREMENTS,
    list_services=_list_trackers,
    list_retained=_list_resumable,
    ui=presenter.UI,
)
