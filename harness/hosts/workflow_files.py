"""What follows from a login that may not push GitHub's workflow files.

GitHub then takes a branch only if each of its workflow files is already on some branch of the same
repository. So a change that touches none is refused too, once the base's have been edited.
"""

from harness.base.errors import NeedsOperatorError
from harness.base.text import format_list
from harness.git.mirror import GitMirror
from harness.hosts.protocol import CodeHost
from harness.hosts.remote import RemoteCodeHost

_MAX_BRANCHES = 20  # of a fork's, that are fetched to be compared


def list_workflow_files(mirror: GitMirror, commit: str) -> set[str]:
    """Return git's entry for each, which ends with a tab and the path."""
    return set(mirror.git("ls-tree", "-r", commit, "--", ".github/workflows/").splitlines())


def explain_outdated_fork(host: CodeHost, base: str, tip: str) -> str:
    """Say why the fork would refuse a branch that starts at `tip`. Empty if it is not known to."""
    if not isinstance(host, RemoteCodeHost) or host.branches_in == host.address.name:
        return ""
    absent = list_workflow_files(host.mirror, tip)
    if not absent or host.api.may_push_workflows():
        return ""
    for branch in sorted(host.list_branches(), key=lambda name: name != base)[:_MAX_BRANCHES]:
        if absent and (head := host.fetch_branch_head(branch)):
            absent -= list_workflow_files(host.mirror, head)
    if not absent:
        return ""
    paths = format_list(sorted(entry.partition("\t")[2] for entry in absent))
    return (
        f"The fork {host.branches_in} is behind {base} in {paths}, so GitHub would refuse every "
        "push to it. Press `Sync fork` there, or give the login the workflow permission."
    )


def require_current_fork(host: CodeHost, base: str, tip: str) -> None:
    if why := explain_outdated_fork(host, base, tip):
        raise NeedsOperatorError(f"{why} Then retry.", public=True)
