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

    not_posted = f"The output is not posted. To read it: {command}"
    differs = f"It printed something other than the base did. {not_posted}"

    def without_output(finding: Finding) -> Finding:
        if not finding.detail or finding.code == FROZEN_TEST_CHANGED:  # whose detail is a diff
            return finding
        return finding.replace(detail=not_posted)

    review = review.replace(found=tuple(map(without_output, review.found)))
    texts = [
        review.critic,
        *(text for finding in review.found for text in (finding.message, finding.detail)),
        *(text for row in review.assessed for text in (row.text, row.evidence)),
        *(observation.command for observation in review.observations),
        *(text for probe in review.probes for text in (probe.text, probe.command)),
        *(text for f in review.stored_findings for text in (f.text, f.command, f.withdrawn)),
    ]
    unsafe = find_secret_texts(settings, texts)

    def safe(text: str) -> str:
        return REDACTED if text in unsafe else text

    found = [f.replace(message=safe(f.message), detail=safe(f.detail)) for f in review.found]
    rows = [r.replace(text=safe(r.text), evidence=safe(r.evidence)) for r in review.assessed]
    seen = [one.replace(command=safe(one.command), output="") for one in review.observations]
    review = review.replace(found=tuple(found), assessed=tuple(rows), observations=tuple(seen))
    probes = tuple(
        probe.replace(
            text=safe(probe.text),
            command=safe(probe.command),
            # Equal placeholders would be shown as one output that both sides gave.
            base=probe.base.replace(output=not_posted if probe.has_same_output else ""),
            head=probe.head.replace(output=not_posted if probe.has_same_output else differs),
        )
        for probe in review.probes
    )
    stored = tuple(
        finding.replace(
            text=safe(finding.text),
            command=safe(finding.command),
            withdrawn=safe(finding.withdrawn),
            head=finding.head.replace(output=not_posted),
        )
        for finding in review.stored_findings
    )
    return review.replace(critic=safe(review.critic), probes=probes, stored_findings=stored)
