"""What may be posted: nothing private, and the rest only after the secret scan.

An agent or a test's name may quote a secret that was never pushed.
"""

from harness.base.settings import Settings
from harness.base.text import clip
from harness.secrets.leaks import find_secret_texts
from harness.tickets.evidence import Finding
from harness.tickets.ticket import Ticket
from sentinel.amendments import FROZEN_TEST_CHANGED
from sentinel.review import Review

REDACTED = "This text may hold a secret. `openflows show` prints it."


def redact(settings: Settings, text: str) -> str:
    return REDACTED if find_secret_texts(settings, [text]) else text


def postable_reason(settings: Settings, ticket: Ticket, limit: int = 8000) -> str:
    """Return the ticket's public reason, and where to read the rest."""
    posted = clip(redact(settings, ticket.public_reason), limit)
    if ticket.public_reason == ticket.reason:
        return posted
    return f"{posted}\n{details_hint(ticket.id)}".strip()


def details_hint(ticket_id: str) -> str:
    return f"`openflows show {ticket_id}` has the details."


def redact_review(settings: Settings, review: Review, command: str) -> Review:
    """Remove secrets, and the checks' output, which `command` prints. The verdict stays."""

    def without_output(finding: Finding) -> Finding:
        if not finding.detail or finding.code == FROZEN_TEST_CHANGED:  # whose detail is a diff
            return finding
        return finding.replace(detail=f"The output is not posted. To read it: {command}")

    review = review.replace(found=tuple(map(without_output, review.found)))
    texts = [
        review.critic,
        *(text for finding in review.found for text in (finding.message, finding.detail)),
        *(text for row in review.assessed for text in (row.text, row.evidence)),
        *(observation.command for observation in review.observations),
    ]
    unsafe = find_secret_texts(settings, texts)

    def safe(text: str) -> str:
        return REDACTED if text in unsafe else text

    found = [f.replace(message=safe(f.message), detail=safe(f.detail)) for f in review.found]
    rows = [r.replace(text=safe(r.text), evidence=safe(r.evidence)) for r in review.assessed]
    seen = [one.replace(command=safe(one.command)) for one in review.observations]
    review = review.replace(found=tuple(found), assessed=tuple(rows), observations=tuple(seen))
    return review.replace(critic=safe(review.critic))
