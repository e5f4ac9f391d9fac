"""Run the critic's commands, in workspaces that its agent never enters."""

import shlex
from collections.abc import Iterator, Sequence

from harness.base.text import tail
from harness.checks.prepared import PreparedWorkspace
from harness.config.repo_config import Check
from harness.runner.attempt import Attempt
from harness.runner.session import AgentSession
from harness.sandbox.protocol import OutputBuffer
from harness.tickets.evidence import CheckResult
from sentinel.critic_records import CommandRun, StoredFinding
from sentinel.review import Review

COMMAND_SECONDS = 300
MAX_OUTPUT_CHARACTERS = 2000
MAX_MENDED = 8  # findings that pass by now, and are still replayed

# An index of its own, so that `git status` in a probe says what it would anywhere else.
_OWN_INDEX = 'export GIT_INDEX_FILE="$PWD/.git/as-set-up"\n'
_REMEMBER = f"cp .git/index .git/as-set-up\n{_OWN_INDEX}git add --all"
# Some caches, such as Python's, miss an edit that is undone within the same second.
_RESTORE = f"""{_OWN_INDEX}
git diff --quiet || {{ sleep 1; git checkout-index --all --force -u; }}
git clean --quiet --force -d
"""


class ProbeWorkspaces:
    """The base and the head, each set up once for a step. A probe's edits are undone after it."""

    def __init__(self, session: AgentSession) -> None:
        self._session = session
        self._by_tree: dict[str, PreparedWorkspace] = {}

    def run(self, command: str, tools: Sequence[str], tree: str, base: str) -> CommandRun:
        workspace = self._by_tree.get(tree) or self._open(tree, base)
        result = workspace.execute(_make_check("probe", command, tools), None)
        if workspace.clone.run_script(_RESTORE, stdout=OutputBuffer()) != 0:
            self._by_tree.pop(tree, None)  # the probe has broken it, so the next gets a new one
        return _summarise(result)

    def _open(self, tree: str, base: str) -> PreparedWorkspace:
        session = self._session
        with session.pause_clock():
            workspace = session.resources.enter_context(session.attempt.checks.prepare(tree, base))
            workspace.clone.run_script(_REMEMBER, stdout=OutputBuffer())
        self._by_tree[tree] = workspace
        return workspace


def run_on_clean_head(
    attempt: Attempt, review: Review, name: str, command: str, tools: Sequence[str]
) -> CommandRun:
    """Run in a new workspace, as a check is, so that no earlier command can have prepared it."""
    check = _make_check(name, command, tools)
    return _summarise(attempt.checks.run(check, review.tree, review.base, "the head"))


def load_last_read(attempt: Attempt) -> Review | None:
    """Load the review of the round that the critic last read."""
    blob = attempt.change.last_read
    return Review.model_validate_json(attempt.get_blob(blob)) if blob else None


def replay_findings(attempt: Attempt, review: Review) -> Iterator[StoredFinding]:
    """Run the earlier rounds' findings on this head: the mended too, since a defect can return."""
    earlier = load_last_read(attempt)
    kept = [each for each in earlier.stored_findings if not each.withdrawn] if earlier else []
    dropped = [each for each in kept if not each.is_open][:-MAX_MENDED]
    for each in (each for each in kept if each not in dropped):
        head = run_on_clean_head(attempt, review, each.id, each.command, each.tools)
        is_disputed = each.is_disputed or len(attempt.ticket.guidance) > each.guidance_seen
        yield each.replace(head=head, is_replayed=True, is_disputed=is_disputed)


def _make_check(name: str, command: str, tools: Sequence[str]) -> Check:
    run = shlex.join(["/bin/bash", "-c", command])
    # Not validated: a declared check's rules, such as where `{report}` may be, do not apply.
    return Check.model_construct(
        name=name, run=run, tools=tuple(tools), timeout_seconds=COMMAND_SECONDS
    )


def _summarise(result: CheckResult) -> CommandRun:
    output = tail(result.output, MAX_OUTPUT_CHARACTERS)
    return CommandRun(status=result.status, output=output, problem=result.problem)
