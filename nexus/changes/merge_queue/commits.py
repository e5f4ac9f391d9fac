"""Build the commit that would land, by the registry's merge method."""

from datetime import UTC, datetime

from harness.base.markup import neutralise_keywords
from harness.base.text import clip, printable
from harness.config.registry import SigningConfig
from harness.git.mirror import GitIdentity, GitMirror
from harness.hosts.api import MergeMethod
from harness.runner.attempt import Attempt
from harness.runner.ticket_context import TicketContext
from harness.tickets.ticket import Ticket

# FOLDED: Find a ticket in the base's history.
# FOLDED: A store that was restored from a backup does not know what has been merged since, and the base's tip
# FOLDED: does not show a merge that a person has reverted.
_CLOCK_SLACK_SECONDS = 30 * 24 * 3600  # git stops at the first commit that is dated earlier
_MAX_PATHS = 100  # to name in one command


def format_trailers(ticket: Ticket) -> list[str]:
    """Every new store has a T-1, so the time at which it was filed goes with it."""
    filed = datetime.fromtimestamp(ticket.created, UTC).isoformat(timespec="milliseconds")
    return [f"Ticket: {ticket.id}", f"Ticket-filed: {filed}"]


def find_in_history(context: TicketContext) -> str:
    """The base's first commit that had this ticket's change. Empty if none has."""
    return _find_by_trailers(context) or _find_by_content(context)


def _find_by_trailers(context: TicketContext) -> str:
    """Also for a ticket that was built again, after that commit and its revert."""
    trailers = format_trailers(context.ticket)
    patterns = [f"--grep=^{trailer.replace('.', '[.]')}$" for trailer in trailers]
    since = f"--max-age={max(int(context.ticket.created) - _CLOCK_SLACK_SECONDS, 0)}"
    options = ("--reverse", since, "--basic-regexp", "--all-match", *patterns)
    return context.mirror.git("rev-list", *options, context.tip, "--").partition("\n")[0]


def _find_by_content(context: TicketContext) -> str:
    """A rebase has no trailers, nor has a merge by hand."""
    mirror, head, start = context.mirror, context.head, context.ticket.commits.base
    if start == context.tip:
        return ""
    paths = [edit.path for edit in mirror.list_edits(start, head)]
    only = paths if len(paths) <= _MAX_PATHS else []
    since = mirror.git(
        "rev-list", "--reverse", "--first-parent", f"{start}..{context.tip}", "--", *only
    )
    return next((commit for commit in since.split() if mirror.is_merged(commit, head)), "")


def build_merge_commit(attempt: Attempt, tip: str, tree: str) -> tuple[str, MergeMethod]:
    """A descendant of `tip` that holds `tree`, and the method that gave it."""
    mirror, head, registry = attempt.mirror, attempt.head, attempt.registry
    method, signing = registry.merge.method, registry.signing
    if method == "rebase" and (rebased := _rebase(mirror, tip, head, tree, signing)):
        return rebased, method
    parents = [tip, head] if method == "merge" else [tip]
    author = GitIdentity.for_role("forge").to_env("AUTHOR")
    commit = mirror.commit(tree, parents, format_merge_message(attempt), author, signing)
    return commit, "merge" if method == "merge" else "squash"


def format_merge_message(attempt: Attempt) -> str:
    ticket, change = attempt.ticket, attempt.change
    words = f"{change.title}\n\n{clip(printable(attempt.contract.goal), 2000)}"
    trailers = [
        *format_trailers(ticket),
        f"Contract: {change.contract}",
        f"Approved-by: {change.approver}",
    ]
    return "\n".join([neutralise_keywords(words), "", *trailers, ""])


def _rebase(
    mirror: GitMirror, tip: str, head: str, tree: str, signing: SigningConfig | None
) -> str | None:
    """None if the commits cannot be replayed one by one to give `tree`; they are squashed then."""
    onto = tip
    for line in mirror.git("rev-list", "--reverse", "--parents", f"{tip}..{head}").splitlines():
        commit, *parents = line.split()
        if len(parents) != 1:
            return None
        if parents == [onto]:
            onto = commit
            continue
        # A stand-in child of the commit's parent makes that parent the merge's base.
        picked = mirror.merge(mirror.commit(mirror.get_tree(onto), parents, "Stand-in"), commit)
        if picked.conflicts:
            return None
        about = mirror.git("log", "-1", "--no-show-signature", "--format=%an%n%ae%n%aI%n%B", commit)
        name, email, date, text = about.split("\n", 3)
        author = GitIdentity(name, email).to_env("AUTHOR") | {"GIT_AUTHOR_DATE": date}
        onto = mirror.commit(picked.tree, [onto], text, author, signing)
    return onto if mirror.get_tree(onto) == tree else None
