"""Finds which permissions a GitHub login lacks, without writing anything."""

from urllib.parse import quote

from harness.hosts.api import NotFoundOnHostError
from harness.hosts.github.client import GitHubClient
from harness.hosts.github.logins import AnonymousLogin, GitHubAppLogin
from harness.hosts.github.replies import MissingScopeError

_APP_NEEDS = {
    "contents": ("write", "push and merge"),
    "issues": ("write", "make labels and comment"),
    "pull_requests": ("write", "open and review pull requests"),
    "checks": ("write", "report its verdicts"),
    "statuses": ("read", "see CI's results"),
    "actions": ("read", "read CI's logs"),
}
_FINE_GRAINED_NEEDS = {
    "Issues: read and write": "/issues",
    "Pull requests: read and write": "/pulls",
    "Commit statuses: read and write": "/commits/{branch}/status",
    "Actions: read": "/actions/runs",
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
        missing += _check_fine_grained_token(client, name)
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
    if "x-oauth-scopes" in reply.headers and not client.get_token().startswith(("ghs_", "ghu_")):
        scopes = set(reply.headers["x-oauth-scopes"].replace(",", " ").split())
        if not scopes & ({"repo"} if repository["private"] else {"repo", "public_repo"}):
            missing.append(f"The token needs the `repo` scope, to write to {name}.")
    return missing


def _check_fine_grained_token(client: GitHubClient, name: str) -> list[str]:
    """Probe by reading, since its permissions cannot be listed. Only absent ones show."""
    branch = quote(client.get(f"/repos/{name}").parse_object()["default_branch"], safe="")
    missing = []
    for permission, path in _FINE_GRAINED_NEEDS.items():
        try:
            client.get(f"/repos/{name}{path.format(branch=branch)}?per_page=1")
        except MissingScopeError:
            missing.append(f"The token needs the permission `{permission}` on {name}.")
        except NotFoundOnHostError:
            continue  # an empty repository has no branch
    return missing
