"""Where a goal may write its own files, so that it replaces none of the owner's."""

from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath

from harness.errors import NeedsOperatorError
from harness.records.ticket import INCOMPLETE
from harness.steps.dossier import TicketContext
from harness.text import numbered_names, one_line
from harness.workspaces.mirror import GitMirror
from nexus.flows.goal.facts import DELIVERED, DELIVERY_FILE, GoalState, is_goal


def find_collisions(path: str, existing: Iterable[str]) -> list[str]:
    """Those that a file at `path` would displace, also in a checkout that ignores case."""
    new = f"{path.casefold()}/"
    folded = ((other, f"{other.casefold()}/") for other in existing)
    return [other for other, old in folded if new.startswith(old) or old.startswith(new)]


def find_missing_files(
    mirror: GitMirror, commit: str, files: Mapping[str, bytes]
) -> dict[str, bytes]:
    """Those of `files` for which the repository has none of its own."""
    missing = {path: content for path, content in files.items() if not mirror.read(commit, path)}
    for path in missing:
        if others := find_collisions(path, mirror.list_files(commit)):
            raise NeedsOperatorError(
                f"This goal needs a {path}, and writing one would replace your "
                f"{one_line(others[0])}. Commit a {path} that is not empty, or move that away, "
                "then retry."
            )
    return missing


def choose_delivery_path(dossier: TicketContext, commits: Iterable[str]) -> str:
    """The first of DELIVERY.md, DELIVERY-2.md and so on that is free in all these commits.

    An earlier goal's account makes way, unless somebody has changed it since.
    """
    accounts, default = _find_earlier_reports(dossier), PurePosixPath(DELIVERY_FILE)
    owners = [
        path
        for commit in commits
        for path, entry in dossier.mirror.list_files(commit, recursive=False).items()
        if (path, entry.oid) not in accounts
    ]
    paths = (f"{stem}{default.suffix}" for stem in numbered_names(default.stem))
    return next(path for path in paths if not find_collisions(path, owners))


def _find_earlier_reports(dossier: TicketContext) -> set[tuple[str, str]]:
    """The path of each, and git's name for its content."""
    tickets, mirror, found = dossier.store.tickets, dossier.mirror, set()
    for state in DELIVERED, INCOMPLETE:
        ended = tickets.ended_since(dossier.ticket.tenant, state, 0)
        for goal in (GoalState.of(each) for each in ended if is_goal(each) and each.children):
            oid = goal.delivery_oid
            if not oid and mirror.has_commit(
                goal.commit
            ):  # the first release stored only the commit
                entry = mirror.list_files(goal.commit, recursive=False).get(goal.delivery_file)
                oid = entry.oid if entry else ""
            found.add((goal.delivery_file, oid))
    return found
