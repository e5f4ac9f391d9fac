"""Where a goal may write its own files, so that it replaces none of the owner's."""

from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath

from harness.errors import Obstacle
from harness.records.ticket import INCOMPLETE
from harness.steps.dossier import Dossier
from harness.text import numbered, one_line
from harness.workspaces.mirror import Mirror
from nexus.flows.goal.facts import DELIVERED, DELIVERY_FILE, Goal, is_a_goal


def colliding_paths(path: str, existing: Iterable[str]) -> list[str]:
    """Those that a file at `path` would displace, also in a checkout that ignores case."""
    new = f"{path.casefold()}/"
    folded = ((other, f"{other.casefold()}/") for other in existing)
    return [other for other, old in folded if new.startswith(old) or old.startswith(new)]


def missing_files(mirror: Mirror, commit: str, files: Mapping[str, bytes]) -> dict[str, bytes]:
    """Those of `files` for which the repository has none of its own."""
    missing = {path: content for path, content in files.items() if not mirror.read(commit, path)}
    for path in missing:
        if others := colliding_paths(path, mirror.files(commit)):
            raise Obstacle(
                f"This goal needs a {path}, and writing one would replace your "
                f"{one_line(others[0])}. Commit a {path} that is not empty, or move that away, "
                "then retry."
            )
    return missing


def delivery_path(dossier: Dossier, commits: Iterable[str]) -> str:
    """The first of DELIVERY.md, DELIVERY-2.md and so on that is free in all these commits.

    An earlier goal's account makes way, unless somebody has changed it since.
    """
    accounts, default = _earlier_accounts(dossier), PurePosixPath(DELIVERY_FILE)
    owners = [
        path
        for commit in commits
        for path, entry in dossier.mirror.files(commit, recursive=False).items()
        if (path, entry.oid) not in accounts
    ]
    paths = (f"{stem}{default.suffix}" for stem in numbered(default.stem))
    return next(path for path in paths if not colliding_paths(path, owners))


def _earlier_accounts(dossier: Dossier) -> set[tuple[str, str]]:
    """The path of each, and git's name for its content."""
    tickets, mirror, found = dossier.store.tickets, dossier.mirror, set()
    for state in DELIVERED, INCOMPLETE:
        ended = tickets.ended_since(dossier.ticket.tenant, state, 0)
        for goal in (Goal.of(each) for each in ended if is_a_goal(each) and each.children):
            oid = goal.delivery_oid
            if not oid and mirror.has(goal.commit):  # the first release stored only the commit
                entry = mirror.files(goal.commit, recursive=False).get(goal.delivery_file)
                oid = entry.oid if entry else ""
            found.add((goal.delivery_file, oid))
    return found
