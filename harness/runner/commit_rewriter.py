"""Rewrite an agent's commits for publishing: set the author, escape the message, and sign.

Trees and dates stay the same. A commit that needs no change keeps its hash.

"""

import shutil
import subprocess
from pathlib import Path

from harness.base.errors import PlatformError
from harness.base.markup import neutralise_keywords
from harness.base.text import one_line
from harness.config.registry import SigningConfig
from harness.git.mirror import GitIdentity
from harness.runner.ticket_context import TicketContext

_FIELDS = "%x00".join(["%T", "%an", "%ae", "%cn", "%ce", "%aI", "%cI", "%B"])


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

    def __init__(self, context: TicketContext, author: GitIdentity) -> None:
        self._context, self._author = context, author
        self._given = (context.tip, context.ticket.commits.head or context.tip)
        self._rewritten: dict[str, str] = {}

    def __call__(self, head: str) -> str:
        context = self._context
        if not (context.tenant.is_hosted or context.registry.signing):
            return head
        words = ("--topo-order", "--reverse", "--parents", head, "--not", *self._given)
        for row in context.mirror.git("rev-list", *words).splitlines():
            commit, *parents = row.split()
            if commit not in self._rewritten:
                self._rewritten[commit] = self._rewrite(commit, parents)
        return self._rewritten.get(head, head)

    def _rewrite(self, commit: str, parents: list[str]) -> str:
        mirror, signing, author = self._context.mirror, self._context.registry.signing, self._author
        about = mirror.git("log", "-1", "--no-show-signature", f"--format={_FIELDS}", commit)
        tree, *people, authored, committed, message = about.split("\0", 7)
        new_parents = [self._rewritten.get(parent, parent) for parent in parents]
        escaped = neutralise_keywords(message)
        # A host shows a commit under the account of whichever address it names.
        if not signing and (new_parents, escaped) == (parents, message) and people == [*author] * 2:
            return commit
        dates = {"GIT_AUTHOR_DATE": authored, "GIT_COMMITTER_DATE": committed}
        env = author.to_env("AUTHOR") | author.to_env("COMMITTER") | dates
        return mirror.commit(tree, new_parents, escaped, env, signing)
