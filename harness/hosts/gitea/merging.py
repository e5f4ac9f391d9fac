"""Merge a pull request on Gitea, or say what holds it."""

from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import quote

from harness.errors import Obstacle
from harness.hosts.api import Hold, Method, NotFound
from harness.hosts.gitea.client import Client, Crashed, Declined, Forbidden
from harness.text import count, listing

_CLOSED = Hold("moved", "The pull request is no longer open.")
_MOVED = Hold("moved", "The pull request has another head by now.")
_BEHIND = Hold("behind", "The branch must be up to date with its base.")
_CONFLICT = Hold("behind", "The branch conflicts with its base.")
# The API says the same of both.
_CHECKING = Hold("checking", "Gitea is still testing the patch, or has found a conflict.")
_REASONS = {
    "try again later": _CHECKING,
    "push out of date": Hold("checking", "The base moved during the merge."),
    "head out of date": _MOVED,
    "behind the base": _BEHIND,
}


def hold(client: Client, number: int) -> Hold | None:
    pull = client.get(f"pulls/{number}")
    if pull["state"] != "open":
        return _CLOSED
    if pull["draft"]:
        return Hold("protected", "Its title marks it as work in progress.")
    if not pull["mergeable"]:
        return _CHECKING
    with suppress(NotFound):  # with dependencies switched off
        rows = client.each(f"issues/{number}/dependencies")
        if awaited := [f"#{row['number']}" for row in rows if row["state"] == "open"]:
            return Hold("protected", f"It depends on {listing(awaited)}, which is still open.")
    base = _base(client, pull)
    if not base["protected"]:
        return None
    if not base["user_can_merge"]:
        return Hold("protected", f"The user of GITEA_TOKEN may not merge into {base['name']}.")
    if _must_catch_up(client, pull, base):
        return _BEHIND
    if waiting := _unmet_checks(client, pull, base):
        return Hold("protected", f"Required checks have not passed: {listing(waiting)}.")
    if (needed := base["required_approvals"]) and _approvals(client, number) < needed:
        return Hold("protected", f"{base['name']} requires {count(needed, 'approval')}.")
    return None


def merge(
    client: Client, number: int, head: str, method: Method, title: str, body: str
) -> Hold | None:
    pull = client.get(f"pulls/{number}")
    if pull["state"] != "open":
        return _CLOSED
    if pull["head"]["sha"] != head:  # Gitea looks at this last, and takes "" for any head
        return _MOVED
    # Gitea learns that a branch is behind only some time after the push to its base.
    if _must_catch_up(client, pull, _base(client, pull)):
        return _BEHIND if pull["mergeable"] else _CHECKING
    try:
        client.send(
            "POST",
            f"pulls/{number}/merge",
            Do=method,
            head_commit_id=head,
            MergeTitleField=title,
            MergeMessageField=body,
            force_merge=False,
            delete_branch_after_merge=False,
        )
    except Declined as refusal:
        if "allowed merge style" in refusal.reason:
            raise Obstacle(
                f"The repository does not allow {method} merges. Allow them in its settings, or "
                "set `merge.method` to one that it does."
            ) from None
        if not refusal.reason:
            return _CONFLICT if client.get(f"pulls/{number}")["state"] == "open" else _CLOSED
        known = (held for words, held in _REASONS.items() if words in refusal.reason)
        return next(known, Hold("protected", refusal.reason))
    except Crashed:  # also its answer when a squash meets a conflict that it had not yet noticed
        if pull["merge_base"] == _base(client, pull)["commit"]["id"]:
            raise
        return _CHECKING
    return None


def _base(client: Client, pull: Any) -> Any:
    return client.get(f"branches/{quote(pull['base']['ref'])}")


def _must_catch_up(client: Client, pull: Any, base: Any) -> bool:
    rule = base["effective_branch_protection_name"]  # told only to administrators
    if not rule or pull["merge_base"] == base["commit"]["id"]:
        return False
    try:
        rules = client.get("branch_protections")
    except (Forbidden, NotFound):
        return False
    return any(row["rule_name"] == rule and row["block_on_outdated_branch"] for row in rules)


def _unmet_checks(client: Client, pull: Any, base: Any) -> list[str]:
    if not base["enable_status_check"]:
        return []
    rows = client.each(f"commits/{pull['head']['sha']}/status", "statuses")
    passed = [row["context"] for row in rows if row["status"] in ("success", "skipped")]
    return [
        pattern
        for pattern in base["status_check_contexts"] or ()
        # Patterns that only Gitea can read are left for the merge to judge.
        if not {"{", "\\"} & set(pattern) and not any(fnmatchcase(name, pattern) for name in passed)
    ]


def _approvals(client: Client, number: int) -> int:
    rows = client.each(f"pulls/{number}/reviews")
    return sum(r["state"] == "APPROVED" and r["official"] and not r["dismissed"] for r in rows)
