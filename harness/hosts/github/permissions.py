"""Tell what a login lacks, without writing anything."""

from urllib.parse import quote

from harness.hosts.api import NotFound
from harness.hosts.github.client import Client
from harness.hosts.github.logins import Anonymous, App
from harness.hosts.github.replies import Withheld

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


def lacking(client: Client, name: str, fork: str) -> list[str]:
    """Even with a fork, it takes write access to `name` to report a status and to merge."""
    login = client.login
    if isinstance(login, Anonymous):
        return [f"There is no login for GitHub. {login.advice}"]
    if isinstance(login, App):
        return _app_lacks(login, name, fork)
    missing = _token_lacks(client, name)
    if client.token().startswith("github_pat_"):
        missing += _fine_grained_lacks(client, name)
    try:
        return missing + (_token_lacks(client, fork) if fork else [])
    except NotFound:
        return [*missing, f"The fork {fork} does not exist, or the token cannot see it."]


def _app_lacks(app: App, name: str, fork: str) -> list[str]:
    installation = app.installation(name)
    missing = [
        f"The GitHub App needs the permission `{permission}: {level}`, to {purpose}."
        for permission, (level, purpose) in _APP_NEEDS.items()
        if installation["permissions"].get(permission) not in (level, "write")
    ]
    try:
        shared = not fork or app.installation(fork)["id"] == installation["id"]
    except NotFound:
        shared = False
    if not shared:
        missing.append(f"To push to {fork}, one installation of the App must cover it and {name}.")
    return missing


def _token_lacks(client: Client, name: str) -> list[str]:
    reply = client.get(f"/repos/{name}")
    repository, missing = reply.record(), []
    if repository.get("archived"):
        missing.append(f"{name} is archived, so nothing can be written to it.")
    # An installation's token, such as a workflow's, is told `push: false` whatever it may do.
    is_a_persons = not client.token().startswith("ghs_")
    if is_a_persons and not repository.get("permissions", {}).get("push", True):
        missing.append(f"The token's owner needs write access to {name}.")
    if "x-oauth-scopes" in reply.headers and not client.token().startswith(("ghs_", "ghu_")):
        scopes = set(reply.headers["x-oauth-scopes"].replace(",", " ").split())
        if not scopes & ({"repo"} if repository["private"] else {"repo", "public_repo"}):
            missing.append(f"The token needs the `repo` scope, to write to {name}.")
    return missing


def _fine_grained_lacks(client: Client, name: str) -> list[str]:
    """Its permissions cannot be listed. Reading shows those that it has no level of at all."""
    branch = quote(client.get(f"/repos/{name}").record()["default_branch"], safe="")
    missing = []
    for permission, path in _FINE_GRAINED_NEEDS.items():
        try:
            client.get(f"/repos/{name}{path.format(branch=branch)}?per_page=1")
        except Withheld:
            missing.append(f"The token needs the permission `{permission}` on {name}.")
        except NotFound:
            continue  # an empty repository has no branch
    return missing
