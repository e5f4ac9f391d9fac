"""Finds which permissions a GitHub login lacks, without changing anything."""

from harness.base.errors import NeedsOperatorError
from harness.hosts.api import NotFoundOnHostError
from harness.hosts.github.client import GitHubClient
from harness.hosts.github.logins import AnonymousLogin, GitHubAppLogin
from harness.hosts.github.replies import GitHubReply, Json, MissingScopeError

_APP_NEEDS = {
    "contents": ("write", "push and merge"),
    "issues": ("write", "make labels and comment"),
    "pull_requests": ("write", "open and review pull requests"),
    "checks": ("write", "report its verdicts"),
    "statuses": ("read", "see CI's results"),
    "actions": ("read", "read CI's logs"),
}
_NO_COMMIT = "1" * 40
_CONTENTS = "Contents: read and write"
# Each is a write that cannot succeed. GitHub looks at the permission before it looks at that.
_WRITE_PROBES: dict[str, tuple[str, Json]] = {
    _CONTENTS: ("/git/refs", {"ref": "refs/heads/openflows/probe", "sha": _NO_COMMIT}),
    "Issues: read and write": ("/issues", {"title": ""}),
    "Pull requests: read and write": ("/pulls", {"head": "no..branch", "base": "no..branch"}),
    "Commit statuses: read and write": (f"/statuses/{_NO_COMMIT}", {"state": "pending"}),
}


def find_missing(client: GitHubClient, name: str, fork: str) -> list[str]:
    """List what is missing. Even with a fork, statuses and merges need write access to `name`."""
    login = client.login
    if isinstance(login, AnonymousLogin):
        return [f"There is no login for GitHub. {login.advice}"]
    if isinstance(login, GitHubAppLogin):
        return _check_app(login, name, fork)
    missing = _check_token(client, name)
    if client.get_token().startswith("github_pat_"):
        missing += _check_fine_grained_token(client, name, fork)
    try:
        return missing + (_check_token(client, fork) if fork else [])
    except NotFoundOnHostError:
        return [*missing, f"The fork {fork} does not exist, or the token cannot see it."]


def _check_app(app: GitHubAppLogin, name: str, fork: str) -> list[str]:
    installation = app.get_installation(name)
    missing = [
        f"The GitHub App needs the permission `{permission}: {level}`, to {purpose}."
        for permission, (level, purpose) in _APP_NEEDS.items()
        if installation["permissions"].get(permission) not in (level, "write")
    ]
    try:
        shared = not fork or app.get_installation(fork)["id"] == installation["id"]
    except NotFoundOnHostError:
        shared = False
    if not shared:
        missing.append(f"To push to {fork}, one installation of the App must cover it and {name}.")
    return missing


def _check_token(client: GitHubClient, name: str) -> list[str]:
    reply = client.get(f"/repos/{name}")
    repository, missing = reply.parse_object(), []
    if repository.get("archived"):
        missing.append(f"{name} is archived, so nothing can be written to it.")
    # An installation's token, such as a workflow's, is told `push: false` whatever it may do.
    is_a_persons = not client.get_token().startswith("ghs_")
    if is_a_persons and not repository.get("permissions", {}).get("push", True):
        missing.append(f"The token's owner needs write access to {name}.")
    scopes = _parse_scopes(client, reply)
    enough = {"repo"} if repository["private"] else {"repo", "public_repo"}
    if scopes is not None and not scopes & enough:
        missing.append(f"The token needs the `repo` scope, to write to {name}.")
    return missing


def _check_fine_grained_token(client: GitHubClient, name: str, fork: str) -> list[str]:
    """Probe for each permission, since they cannot be listed."""
    probes = [(permission, name) for permission in _WRITE_PROBES]
    missing = []
    for permission, repository in [*probes, (_CONTENTS, fork)] if fork else probes:
        path, body = _WRITE_PROBES[permission]
        if _is_denied(client, "POST", f"/repos/{repository}{path}", body):
            missing.append(f"The token needs the permission `{permission}` on {repository}.")
    if _is_denied(client, "GET", f"/repos/{name}/actions/runs?per_page=1"):
        missing.append(f"The token needs the permission `Actions: read` on {name}.")
    return missing


def _is_denied(client: GitHubClient, method: str, path: str, body: Json | None = None) -> bool:
    try:
        client.check_status(client.send(method, path, body), method, path)
    except NeedsOperatorError as error:
        return isinstance(error, MissingScopeError)
    return False


def _parse_scopes(client: GitHubClient, reply: GitHubReply) -> set[str] | None:
    """Return None for a kind of token that has permissions in place of scopes."""
    if "x-oauth-scopes" not in reply.headers or client.get_token().startswith(("ghs_", "ghu_")):
        return None
    return set(reply.headers["x-oauth-scopes"].replace(",", " ").split())


def may_push_workflows(client: GitHubClient, name: str) -> bool:
    if isinstance(client.login, GitHubAppLogin):
        return "workflows" in client.login.get_installation(name)["permissions"]
    scopes = _parse_scopes(client, client.get(f"/repos/{name}"))
    return scopes is None or "workflow" in scopes


def count_approvers(client: GitHubClient, name: str) -> int | None:
    try:
        is_an_app = client.get_token().startswith("ghs_")
        ours = "" if is_an_app else client.get("/user").parse_object()["login"]
        people = client.paginate(f"/repos/{name}/collaborators")
        return sum(one["permissions"]["push"] and one["login"] != ours for one in people)
    except NeedsOperatorError:
        return None
