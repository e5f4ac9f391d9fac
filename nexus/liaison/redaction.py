"""Keep secrets out of what is posted. An agent or a test may quote one that was never pushed."""

from harness.secrets.leaks import texts_with_secrets
from harness.settings import Settings
from sentinel.review import Review

NOTICE = "This text may hold a secret. `openflows show` prints it."


def redact(settings: Settings, text: str) -> str:
    return NOTICE if texts_with_secrets(settings, [text]) else text


def redact_review(settings: Settings, review: Review) -> Review:
    """Its verdict stays."""
    texts = [
        review.critic,
        *(text for finding in review.found for text in (finding.message, finding.detail)),
        *(text for row in review.assessed for text in (row.text, row.evidence)),
        *(observation.command for observation in review.observations),
    ]
    unsafe = texts_with_secrets(settings, texts)

    def safe(text: str) -> str:
        return NOTICE if text in unsafe else text

    return review.but(
        critic=safe(review.critic),
        found=tuple(f.but(message=safe(f.message), detail=safe(f.detail)) for f in review.found),
        assessed=tuple(
            row.but(text=safe(row.text), evidence=safe(row.evidence)) for row in review.assessed
        ),
        observations=tuple(seen.but(command=safe(seen.command)) for seen in review.observations),
    )
