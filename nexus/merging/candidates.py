"""Build the commit that would land, by the registry's merge method."""

from harness.hosts.api import MergeMethod
from harness.markup import neutralise_keywords
from harness.records.registry import SigningConfig
from harness.steps.attempt import Attempt
from harness.text import clip, printable
from harness.workspaces.mirror import GitIdentity, GitMirror
from nexus.merging.history import format_trailers


def build_merge_commit(attempt: Attempt, tip: str, tree: str) -> tuple[str, MergeMethod]:
    """A descendant of `tip` that holds `tree`, and the method that gave it."""
    mirror, head, registry = attempt.mirror, attempt.head, attempt.registry
    method, signing = registry.merge.method, registry.signing
    if method == "rebase" and (rebased := _rebase(mirror, tip, head, tree, signing)):
        return rebased, method
    parents = [tip, head] if method == "merge" else [tip]
    author = GitIdentity.for_role("forge").to_env("AUTHOR")
    commit = mirror.commit(tree, parents, format_merge_message(attempt), author, signing)
    return commit, "merge" if method == "merge" else "squash"


def format_merge_message(attempt: Attempt) -> str:
    ticket, change = attempt.ticket, attempt.change
    words = f"{change.title}\n\n{clip(printable(attempt.contract.goal), 2000)}"
    trailers = [
        *format_trailers(ticket),
        f"Contract: {change.contract}",
        f"Approved-by: {change.approver}",
    ]
    return "\n".join([neutralise_keywords(words), "", *trailers, ""])


def _rebase(
    mirror: GitMirror, tip: str, head: str, tree: str, signing: SigningConfig | None
) -> str | None:
    """None if the commits cannot be replayed one by one to give `tree`; they are squashed then."""
    onto = tip
    for line in mirror.git("rev-list", "--reverse", "--parents", f"{tip}..{head}").splitlines():
        commit, *parents = line.split()
        if len(parents) != 1:
            return None
        if parents == [onto]:
            onto = commit
            continue
        # A stand-in child of the commit's parent makes that parent the merge's base.
        picked = mirror.merge(mirror.commit(mirror.get_tree(onto), parents, "Stand-in"), commit)
        if picked.conflicts:
            return None
        about = mirror.git("log", "-1", "--no-show-signature", "--format=%an%n%ae%n%aI%n%B", commit)
        name, email, date, text = about.split("\n", 3)
        author = GitIdentity(name, email).to_env("AUTHOR") | {"GIT_AUTHOR_DATE": date}
        onto = mirror.commit(picked.tree, [onto], text, author, signing)
    return onto if mirror.get_tree(onto) == tree else None
