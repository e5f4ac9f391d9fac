"""Build a change's merge commit, and find a change that is already in the base's history."""

from datetime import UTC, datetime

from harness.base.text import clip, one_line, printable
from harness.changes.messages import format_title, read_commit_notes
from harness.git.mirror import GitIdentity
from harness.git.trailers import defuse_subject, drop_claims, join_message
from harness.hosts.api import MergeMethod
from harness.hosts.remote import find_persons_title
from harness.runner.attempt import Attempt
from harness.runner.ticket_context import TicketContext
from harness.tickets.ticket import Ticket

_CLOCK_SLACK_SECONDS = 30 * 24 * 3600  # git stops at the first commit that is dated earlier
_MAX_PATHS = 100  # to name in one command


def format_trailers(ticket: Ticket) -> list[str]:
    """Identify a ticket by its id and its filing time, since every new store has a T-1."""
    filed = datetime.fromtimestamp(ticket.created, UTC).isoformat(timespec="milliseconds")
    return [f"Ticket: {ticket.id}", f"Ticket-filed: {filed}"]


def find_in_history(context: TicketContext) -> str:
    """Return the base's first commit that had this ticket's change, or "" if there is none.

    A store restored from a backup does not know of later merges, and the tip does not show a merge
    that a person has reverted.
    """
    return _find_by_trailers(context) or _find_by_content(context)


def _find_by_trailers(context: TicketContext) -> str:
    """Search by trailers, which also finds a ticket that was reverted and built again."""
    trailers = format_trailers(context.ticket)
    patterns = [f"--grep=^{trailer.replace('.', '[.]')}$" for trailer in trailers]
    since = f"--max-age={max(int(context.ticket.created) - _CLOCK_SLACK_SECONDS, 0)}"
    options = ("--reverse", since, "--basic-regexp", "--all-match", *patterns)
    return context.mirror.git("rev-list", *options, context.tip, "--").partition("\n")[0]


def _find_by_content(context: TicketContext) -> str:
    """Search by content, since a rebase or a merge by hand has no trailers."""
    mirror, head, start = context.mirror, context.head, context.ticket.commits.base
    if start == context.tip:
        return ""
    paths = [edit.path for edit in mirror.list_edits(start, head)]
    only = paths if len(paths) <= _MAX_PATHS else []
    since = f"{start}..{context.tip}"
    commits = mirror.git("rev-list", "--reverse", "--first-parent", since, "--", *only).split()
    return next((commit for commit in commits if mirror.is_merged(commit, head)), "")


def can_host_merge(attempt: Attempt, tip: str) -> bool:
    """Whether the host would arrive at our tree. A server resolves no conflict by itself."""
    mirror, head = attempt.mirror, attempt.head
    return not attempt.host.api or mirror.merge(tip, head) == mirror.merge_into(tip, head)


def build_update_commit(attempt: Attempt) -> str:
    """Merge the base into the ticket's branch, under the subject that commit linters pass over."""
    mirror, tip, head, ticket = attempt.mirror, attempt.tip, attempt.head, attempt.ticket
    message = f"Merge branch '{ticket.base}' into {ticket.branch}\n"
    return attempt.commit(mirror.merge_into(tip, head).tree, [head, tip], message)


def build_merge_commit(attempt: Attempt, tip: str, tree: str) -> tuple[str, MergeMethod]:
    """Build a descendant of `tip` that holds `tree`. Return it, and the merge method used."""
    method = attempt.registry.merge.method
    if method == "rebase" and (rebased := _rebase(attempt, tip, tree)):
        return rebased, method
    parents = [tip, attempt.head] if method == "merge" else [tip]
    commit = attempt.commit(tree, parents, format_merge_message(attempt), "forge")
    return commit, "merge" if method == "merge" else "squash"


def format_merge_message(attempt: Attempt) -> str:
    """Keep what a squash would lose: why the change was made, and who had a hand in it."""
    ticket, change, notes = attempt.ticket, attempt.change, read_commit_notes(attempt)
    parts = dict.fromkeys([clip(printable(attempt.contract.goal), 2000), notes.explanation])
    body = attempt.commit_style.wrap_body(attempt.neutralise("\n\n".join(parts)))
    approval = [f"Contract: {change.contract}", f"Approved-by: {change.approver}"]
    trailers = [*format_trailers(ticket), *approval, *notes.trailers, *attempt.sign_offs]
    title = _read_persons_title(attempt) or format_title(attempt, change.title)
    return attempt.neutralise(join_message(title, drop_claims(body), trailers))


def _read_persons_title(attempt: Attempt) -> str:
    """Return the PR's title if a person wrote it, since that is not ours to restyle."""
    api, change = attempt.host.api, attempt.change
    if not (api and change.pr):
        return ""
    pull = api.get_pull(change.pr.number)
    title = pull.title if change.adopted else find_persons_title(change.pr, pull)
    return defuse_subject(one_line(attempt.neutralise(title), 300))


def _rebase(attempt: Attempt, tip: str, tree: str) -> str | None:
    """Replay the commits on `tip`. None if that does not give `tree`; they are then squashed."""
    mirror, head, signing, onto = attempt.mirror, attempt.head, attempt.registry.signing, tip
    merge = mirror.merge if attempt.host.api else mirror.merge_into  # a server replays them itself
    for line in mirror.git("rev-list", "--reverse", "--parents", f"{tip}..{head}").splitlines():
        commit, *parents = line.split()
        if len(parents) != 1:
            return None
        if parents == [onto]:
            onto = commit
            continue
        # A stand-in child of the commit's parent makes that parent the merge's base.
        picked = merge(mirror.commit(mirror.get_tree(onto), parents, "Stand-in"), commit)
        if picked.conflicts:
            return None
        about = mirror.git("log", "-1", "--no-show-signature", "--format=%an%n%ae%n%aI%n%B", commit)
        name, email, date, text = about.split("\n", 3)
        author = GitIdentity(name, email).to_env("AUTHOR") | {"GIT_AUTHOR_DATE": date}
        onto = mirror.commit(picked.tree, [onto], text, author, signing)
    return onto if mirror.get_tree(onto) == tree else None
