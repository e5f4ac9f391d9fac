"""A change's title, and what its commits say: the explanations, and the credit that is due."""

from typing import NamedTuple

from harness.base.text import clip, drop_invisible, printable
from harness.git.mirror import OUR_DOMAIN, GitIdentity
from harness.git.trailers import is_the_platforms, split_trailers
from harness.runner.ticket_context import TicketContext

MAX_EXPLANATION_CHARACTERS = 4000
MAX_TRAILERS, _MAX_TRAILER_CHARACTERS = 100, 300
_MAX_COMMITS = 500
_PR_NUMBER = " (#12345)"  # a merge on a server adds it to the title


class CommitNotes(NamedTuple):
    explanation: str  # the bodies of the messages, the oldest first
    trailers: list[str]


def format_title(context: TicketContext, title: str) -> str:
    """Put the title into the repository's style, so that no round is spent on it."""
    reserve = len(_PR_NUMBER) if context.tenant.is_hosted else 0
    title = drop_invisible(title).strip() or context.ticket.id
    return context.format_subject(title, context.contract.kind, context.head, reserve)


def read_commit_notes(context: TicketContext) -> CommitNotes:
    """The trailers are trustworthy: those that an agent wrote were removed on storing."""
    options = ("--no-merges", "--reverse", "--no-commit-header", f"-{_MAX_COMMITS}")
    fields, span = "--format=%an%x00%ae%x00%b%x00", f"{context.tip}..{context.head}"
    words = context.mirror.git("rev-list", *options, fields, span, "--").split("\0")[:-1]
    texts, trailers, own = [], [], context.get_author("forge")
    for name, email, body in zip(words[::3], words[1::3], words[2::3], strict=True):
        text, listed = split_trailers(printable(body))
        texts.append(text)
        if not (email.endswith(OUR_DOMAIN) or email == own.email):
            trailers.append(f"Co-authored-by: {GitIdentity(printable(name).strip(), email)}")
        trailers += [line for line in listed if not is_the_platforms(line)]
    explanation = "\n\n".join(dict.fromkeys(filter(None, texts)))
    fitting = [line for line in dict.fromkeys(trailers) if len(line) <= _MAX_TRAILER_CHARACTERS]
    return CommitNotes(clip(explanation, MAX_EXPLANATION_CHARACTERS), fitting[:MAX_TRAILERS])
