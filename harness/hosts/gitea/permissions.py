"""Finds who may write to a repository on Gitea, and which permissions our token lacks."""

from contextlib import suppress
from typing import Any
from urllib.parse import quote

from harness.hosts.api import HostRejectedError, NotFoundOnHostError
from harness.hosts.gitea.client import SCOPES, GiteaClient, GiteaForbiddenError

_WRITERS = ("write", "admin", "owner")
_MAX_APPROVERS = 20  # that are looked up, one request each
_UNITS = {
    "issues": ("has_issues", "write:issue"),
    "pulls": ("has_pull_requests", "write:repository"),
}


def can_write(client: GiteaClient, user: str) -> bool:
    """Return True only if write access can be proved."""
    if not user.strip("."):
        return False
    name = quote(user, safe="")
    # Only administrators may ask this, and the answer leaves out what a team grants by unit.
    with suppress(GiteaForbiddenError, NotFoundOnHostError):
        if client.get(f"collaborators/{name}/permission")["permission"] in _WRITERS:
            return True
    # These are the writers, and the members of any team that can so much as read pull requests.
    if user.lower() not in (row["login"].lower() for row in client.get("assignees")):
        return False
    teams = _list_teams(client)
    writers = list(filter(_is_writing_team, teams))
    return writers == teams or any(_is_member(client, team, name) for team in writers)


def count_approvers(client: GiteaClient) -> int | None:
    try:
        ours = client.get("/user")["login"]
        others = [row["login"] for row in client.get("assignees") if row["login"] != ours]
    except GiteaForbiddenError:
        return None
    if len(others) > _MAX_APPROVERS:
        return None
    return sum(can_write(client, user) for user in others)


def find_missing(client: GiteaClient, name: str, fork: str) -> list[str]:
    if not client.token:
        return [f"Set GITEA_TOKEN to a token with the scopes {SCOPES}."]
    try:
        repository = client.get()
    except GiteaForbiddenError as refusal:
        return [str(refusal)]
    if repository["archived"]:
        return [f"{name} is archived."]
    missing, rights = [], repository["permissions"]
    if not rights["push"]:
        missing.append(f"The user of GITEA_TOKEN needs write access to {name}.")
    elif not rights["admin"] and not all(map(_is_writing_team, _list_teams(client))):
        missing.append(
            f"Make the user of GITEA_TOKEN an administrator of {name}. It has a team that cannot "
            "write, and Gitea tells only an administrator who can."
        )
    if fork and not _can_push(client, fork):
        missing.append(f"The user of GITEA_TOKEN needs write access to {fork}.")
    for path, (unit, scope) in _UNITS.items():
        if not repository[unit]:
            missing.append(f"Turn on {unit[4:].replace('_', ' ')} in the settings of {name}.")
        elif not _can_post(client, path):
            missing.append(f"GITEA_TOKEN needs the scope {scope}.")
    return missing


def _list_teams(client: GiteaClient) -> list[Any]:
    try:
        return list(client.get("teams") or ())
    except HostRejectedError:  # the owner is a person
        return []


def _is_writing_team(team: Any) -> bool:
    units = team["units_map"] or {}
    return team["permission"] in ("admin", "owner") or units.get("repo.code") in _WRITERS


def _is_member(client: GiteaClient, team: Any, name: str) -> bool:
    try:
        return bool(client.get(f"/teams/{team['id']}/members/{name}"))
    except (GiteaForbiddenError, NotFoundOnHostError):
        return False


def _can_push(client: GiteaClient, name: str) -> bool:
    try:
        return bool(client.get(f"/repos/{name}")["permissions"]["push"])
    except NotFoundOnHostError:
        return False


def _can_post(client: GiteaClient, path: str) -> bool:
    """Probe a scope, which a token cannot list. An empty form is checked but creates nothing."""
    try:
        with suppress(HostRejectedError, NotFoundOnHostError):
            client.send("POST", path)
    except GiteaForbiddenError:
        return False
    return True
