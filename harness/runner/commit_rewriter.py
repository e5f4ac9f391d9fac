"""Rewrite an agent's commits for publishing: set the author, mend the message, and sign.

Trees and dates stay the same. A commit that needs no change keeps its hash.

"""

import shutil
import subprocess
from pathlib import Path

from harness.base.errors import PlatformError
from harness.base.text import one_line, printable
from harness.config.registry import SigningConfig
from harness.git.mirror import GitIdentity
from harness.git.trailers import drop_claims, join_message, list_credits
from harness.languages.path_kinds import PathClassifier
from harness.runner.ticket_context import TicketContext

_FIELDS = "%x00".join(["%T", "%an", "%ae", "%cn", "%ce", "%aI", "%cI", "%e", "%B"])


def check_signing_key(signing: SigningConfig | None) -> None:
    """Check the key early. If it failed while commits are saved, they would be lost."""
    if signing is None:
        return
    if not (program := shutil.which("ssh-keygen")):
        advice = "Run `sudo apt-get install openssh-client`."
        raise PlatformError(f"`signing` needs ssh-keygen. {advice}")
    words = [program, "-y", "-P", "", "-f", str(Path(signing.key).expanduser())]
    done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, env={}, text=True)
    if done.returncode:
        raise PlatformError(
            "`signing.key` must be an SSH private key with no passphrase, which only this user can "
            f"read. ssh-keygen says: {one_line(done.stderr.strip().rpartition(chr(10))[2])}"
        )


class CommitRewriter:
    """For one workspace. The commits that the workspace started from are left alone."""

    def __init__(self, context: TicketContext, role: str) -> None:
        self._context, self._role = context, role
        self._given = (context.tip, context.ticket.commits.head or context.tip)
        self._rewritten: dict[str, str] = {}

    def __call__(self, head: str) -> str:
        context = self._context
        words = ("--topo-order", "--reverse", "--parents", head, "--not", *self._given)
        for row in context.mirror.git("rev-list", *words).splitlines():
            commit, *parents = row.split()
            if commit not in self._rewritten:
                self._rewritten[commit] = self._rewrite(commit, parents)
        return self._rewritten.get(head, head)

    def _rewrite(self, commit: str, parents: list[str]) -> str:
        context = self._context
        mirror, signing = context.mirror, context.registry.signing
        author, committer = context.get_author(self._role), GitIdentity.for_role(self._role)
        about = mirror.git("log", "-1", "--no-show-signature", f"--format={_FIELDS}", commit)
        tree, *people, authored, committed, encoding, message = about.split("\0", 8)
        new_parents = [self._rewritten.get(parent, parent) for parent in parents]
        mended = self._mend_message(message, commit, parents)
        # A host shows a commit under the account of whichever address it names.
        is_right = (new_parents, mended, people) == (parents, message, [*author, *committer])
        if is_right and not (signing or encoding):  # a host may read another encoding otherwise
            return commit
        dates = {"GIT_AUTHOR_DATE": authored, "GIT_COMMITTER_DATE": committed}
        env = author.to_env("AUTHOR") | committer.to_env("COMMITTER") | dates
        return mirror.commit(tree, new_parents, mended, env, signing)

    def _mend_message(self, message: str, commit: str, parents: list[str]) -> str:
        context, ticket = self._context, self._context.ticket
        subject, _, body = printable(message).strip().partition("\n")
        subject = context.format_subject(subject, self._find_kind(commit, parents), commit)
        # A model wrote a child ticket's task, so only a top-level task can name co-authors.
        asked = [] if ticket.lineage else list_credits(ticket.body)
        body = drop_claims(context.commit_style.wrap_body(context.neutralise(body)), asked)
        # As a whole too, since a keyword may end the subject and a number begin the body.
        return context.neutralise(join_message(subject, body, context.sign_offs))

    def _find_kind(self, commit: str, parents: list[str]) -> str:
        """Say what kind of change a commit is, in case its subject does not."""
        context = self._context
        is_a_change = context.ticket.flow == "change" and context.change.contract
        if not (context.commit_style.types and parents and is_a_change):
            return "chore"
        paths, edits = PathClassifier(context.config), context.mirror.list_edits(parents[0], commit)
        kinds = {paths.classify(edit.path) for edit in edits}
        if kinds == {"documentation"}:
            return "docs"
        return "test" if kinds == {"test"} else context.contract.kind
