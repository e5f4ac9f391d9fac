"""Read and write the trailers of a commit message, such as `Signed-off-by`."""

import re
from collections.abc import Container, Iterable

_TRAILER = re.compile(r"[A-Za-z][A-Za-z0-9-]*: +\S.*")
_USUAL_KEY = re.compile(r"(?i)([\w-]+-(by|on|id|to|url)|cc|link|refs?|ticket):")
_PLATFORMS = re.compile(r"(?i)\s*(ticket|ticket-filed|contract|approved-by)\s*:")
_PERSONS = re.compile(r"(?i)\s*([a-z-]+-by|cc|on-behalf-of)\s*:")
_CREDIT = re.compile(r"(?i)(co-authored|reported|suggested)-by: ")


def split_trailers(body: str) -> tuple[str, list[str]]:
    """Split what follows a message's subject into its text and its trailers."""
    text, _, last = body.strip().rpartition("\n\n")
    lines = [line.rstrip() for line in last.split("\n")]
    # "Cause: ..." by itself is an explanation.
    if all(map(_TRAILER.fullmatch, lines)) and any(map(_USUAL_KEY.match, lines)):
        return text.strip(), lines
    # A sign-off may have no blank line before it.
    lines = body.strip().split("\n")
    named = [line.strip() for line in lines if _PERSONS.match(line)]
    return "\n".join(line for line in lines if not _PERSONS.match(line)).strip(), named


def is_the_platforms(line: str) -> bool:
    return bool(_PLATFORMS.match(line))


def list_credits(text: str) -> list[str]:
    """List the lines that only thank a person. Unlike a sign-off, they vouch for nothing."""
    return [line.strip() for line in text.split("\n") if _CREDIT.match(line.strip())]


def drop_claims(body: str, allowed: Container[str] = ()) -> str:
    """Remove each line that speaks for a person or for the platform, wherever it stands."""
    claims = (_PLATFORMS, _PERSONS)
    lines = body.split("\n")
    kept = (n for n in lines if n.strip() in allowed or not any(c.match(n) for c in claims))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(kept)).strip("\n")


def defuse_subject(subject: str) -> str:
    """A subject cannot be removed, so one that reads as such a trailer loses its colon."""
    is_a_claim = _PLATFORMS.match(subject) or (_PERSONS.match(subject) and "@" in subject)
    return subject.replace(":", "", 1) if is_a_claim else subject


def join_message(subject: str, body: str, trailers: Iterable[str] = ()) -> str:
    """Put `trailers` last, each once, in one block with any that `body` ends in."""
    if trailers := list(trailers):
        body, own = split_trailers(body)
        unique = {line.casefold(): line for line in (*own, *trailers)}
        body = "\n\n".join(filter(None, [body, "\n".join(unique.values())]))
    return "\n\n".join(filter(None, [subject, body])) + "\n"
