"""Posts SENTINEL's review on a pull request, and marks what OpenFlows posts as its own."""

import re
from collections import defaultdict

from harness.base.markup import md_inline
from harness.base.record import digest
from harness.git.mirror import GitMirror
from harness.hosts import api as host
from harness.hosts.api import CiOutcome, HostApi, HostRejectedError, InlineCommentDraft, ItemRef
from harness.tickets.change import ChangeState
from harness.tickets.evidence import Verdict
from harness.tickets.ticket import Ticket
from sentinel.reports.markdown import render_finding, render_markdown
from sentinel.review import Review

STATUS_BY_VERDICT: dict[Verdict, CiOutcome] = {
    "approve": "passed",
    "needs_human": "pending",
    "reject": "failed",
}
MAX_INLINE_COMMENTS = 30
_HUNK = re.compile(r"@@ -\S+ \+(\d+)(?:,(\d+))? @@")


def make_marker(*about: object, kind: str = "") -> str:
    """Build an invisible first line, by which a post is found again if the reply was lost."""
    label = f"{kind}:" if kind else ""
    return f"{host.MARKER_PREFIX}{label}{digest(repr(about))[:24]} -->"


def post_once(api: HostApi, item: ItemRef, marker: str, text: str) -> None:
    if not any(comment.body.startswith(marker) for comment in api.list_comments(item)):
        api.add_comment(item, f"{marker}\n\n{text}")


def has_marker(body: str) -> bool:
    """Did any installation post it? Forging a marker only gets the forger's own text ignored."""
    return body.startswith(host.MARKER_PREFIX)


def list_items(ticket: Ticket) -> list[ItemRef]:
    """List the ticket's issue and then its pull request, as far as it has them."""
    issue = [ItemRef.issue(ticket.issue)] if ticket.issue else []
    return [*issue, ItemRef.pull(pr.number)] if (pr := ChangeState.of(ticket).pr) else issue


def question_id(ticket: Ticket) -> str:
    """Identify the question that a ticket is asking now. Empty if it asks none."""
    about = (ticket.fence, ticket.gate, ticket.reason)
    return digest(repr(about))[:24] if ticket.waits_for_a_person else ""


def post_review(
    api: HostApi,
    mirror: GitMirror,
    number: int,
    review: Review,
    mark: str,
    advice: str = "",
    preface: str = "",
) -> int:
    """Post the review and return its id. The body has every finding, even the inline ones."""
    start = f"{mark}\n\n> {md_inline(preface)}" if preface else mark
    report = render_markdown(review, host.MAX_BODY_CHARACTERS - len(start) - 2, advice)
    body, notes = f"{start}\n\n{report}".strip(), _draft_comments(mirror, review, mark)
    try:
        return api.add_review(number, review.head, body, notes).id
    except HostRejectedError:
        if not notes:
            raise
    return api.add_review(number, review.head, body, ()).id  # the server drew the diff otherwise


def _draft_comments(mirror: GitMirror, review: Review, mark: str) -> list[InlineCommentDraft]:
    placed = [(f, f.path, f.line) for f in review.findings if f.path and f.line]
    if not placed or not mirror.has_commit(review.head):
        return []
    shown = _diff_line_ranges(mirror.diff(review.base, review.head))
    return [
        InlineCommentDraft(path, line, f"{mark}\n\n{render_finding(finding, placed=False)}")
        for finding, path, line in placed
        if any(line in hunk for hunk in shown[path])
    ][:MAX_INLINE_COMMENTS]


def _diff_line_ranges(patch: str) -> dict[str, list[range]]:
    shown: dict[str, list[range]] = defaultdict(list)
    for part in patch.split("\ndiff --git "):
        if named := re.search(r"(?m)^\+\+\+ b/([^\t\n]+)", part):
            for hunk in filter(None, map(_HUNK.match, part.split("\n"))):
                shown[named[1]].append(range(int(hunk[1]), int(hunk[1]) + int(hunk[2] or 1)))
    return shown
