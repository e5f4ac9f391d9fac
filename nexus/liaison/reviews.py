"""SENTINEL's review on a pull request: one request, with inline comments where the diff allows."""

import re
from collections import defaultdict

from harness.hosts.api import MAX_BODY_CHARACTERS, HostApi, Note, Outcome, Unprocessable
from harness.records.evidence import Verdict
from harness.workspaces.mirror import Mirror
from sentinel.reports.markdown import as_markdown, finding_as_markdown
from sentinel.review import Review

OUTCOMES: dict[Verdict, Outcome] = {
    "approve": "passed",
    "needs_human": "pending",
    "reject": "failed",
}
MAX_NOTES = 30
_HUNK = re.compile(r"@@ -\S+ \+(\d+)(?:,(\d+))? @@")


def post_review(
    api: HostApi, mirror: Mirror, number: int, review: Review, mark: str, advice: str = ""
) -> int:
    """Its id. Every finding is in the body too, so the inline comments can be done without."""
    report = as_markdown(review, MAX_BODY_CHARACTERS - len(mark) - len(advice) - 4)
    body, notes = f"{mark}\n\n{report}\n{advice}".strip(), _notes(mirror, review, mark)
    try:
        return api.add_review(number, review.head, body, notes).id
    except Unprocessable:
        if not notes:
            raise
    return api.add_review(number, review.head, body, ()).id  # the server drew the diff otherwise


def _notes(mirror: Mirror, review: Review, mark: str) -> list[Note]:
    placed = [(f, f.path, f.line) for f in review.findings if f.path and f.line]
    if not placed or not mirror.has(review.head):
        return []
    shown = _lines_shown(mirror.patch(review.base, review.head))
    return [
        Note(path, line, f"{mark}\n\n{finding_as_markdown(finding, placed=False)}")
        for finding, path, line in placed
        if any(line in hunk for hunk in shown[path])
    ][:MAX_NOTES]


def _lines_shown(patch: str) -> dict[str, list[range]]:
    shown: dict[str, list[range]] = defaultdict(list)
    for part in patch.split("\ndiff --git "):
        if named := re.search(r"(?m)^\+\+\+ b/([^\t\n]+)", part):
            for hunk in filter(None, map(_HUNK.match, part.split("\n"))):
                shown[named[1]].append(range(int(hunk[1]), int(hunk[1]) + int(hunk[2] or 1)))
    return shown
