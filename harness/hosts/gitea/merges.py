"""Merges a pull request on Gitea, or says what blocks it."""

from contextlib import suppress
from fnmatch import fnmatchcase
from functools import partial
from typing import Any
from urllib.parse import quote

from harness.base.errors import NeedsOperatorError
from harness.base.text import format_list, pluralise
from harness.hosts.api import MergeBlocker, MergeMethod, NotFoundOnHostError
from harness.hosts.gitea import client as gitea
from harness.hosts.gitea.branch_rules import find_protection
from harness.hosts.gitea.client import GiteaClient

_CLOSED = MergeBlocker("moved", "The pull request is no longer open.")
_MOVED = MergeBlocker("moved", "The pull request has another head by now.")
_BEHIND = MergeBlocker("behind", "The branch must be up to date with its base.")
_CONFLICT = MergeBlocker("behind", "The branch conflicts with its base.")
# The API says the same of both.
_CHECKING = MergeBlocker("checking", "Gitea is still testing the patch, or has found a conflict.")
_REASONS = {
    "try again later": _CHECKING,
    "push out of date": MergeBlocker("checking", "The base moved during the merge."),
    "head out of date": _MOVED,
    "behind the base": _BEHIND,
}
_protected = partial(MergeBlocker, "protected")


def find_blocker(client: GiteaClient, number: int) -> MergeBlocker | None:
    pull = client.get(f"pulls/{number}")
    if pull["state"] != "open":
        return _CLOSED
    if pull["draft"]:
        return _protected("Its title marks it as work in progress.")
    if not pull["mergeable"]:
        return _CHECKING
    with suppress(NotFoundOnHostError):  # with dependencies switched off
        rows = client.paginate(f"issues/{number}/dependencies")
        if awaited := [f"#{row['number']}" for row in rows if row["state"] == "open"]:
            return _protected(f"It depends on {format_list(awaited)}, which is still open.")
    base = _get_base_branch(client, pull)
    if not base["protected"]:
        return None
    if not base["user_can_merge"]:
        return _protected(f"The user of GITEA_TOKEN may not merge into {base['name']}.")
    if _is_behind_base(client, pull, base):
        return _BEHIND
    if waiting := _list_unmet_checks(client, pull, base):
        return _protected(f"Required checks have not passed: {format_list(waiting)}.")
    if (needed := base["required_approvals"]) and _count_approvals(client, number) < needed:
        why = f"{base['name']} requires {pluralise(needed, 'approval')}."
        return _protected(why, may_need_reviews=True)
    return None


def merge(
    client: GiteaClient, number: int, head: str, method: MergeMethod, title: str, body: str
) -> MergeBlocker | None:
    pull = client.get(f"pulls/{number}")
    if pull["state"] != "open":
        return _CLOSED
    if pull["head"]["sha"] != head:  # Gitea looks at this last, and takes "" for any head
        return _MOVED
    # Gitea learns that a branch is behind only some time after the push to its base.
    if _is_behind_base(client, pull, _get_base_branch(client, pull)):
        return _BEHIND if pull["mergeable"] else _CHECKING
    message = {"MergeTitleField": title, "MergeMessageField": body}
    options = {"force_merge": False, "delete_branch_after_merge": False, **message}
    try:
        client.send("POST", f"pulls/{number}/merge", Do=method, head_commit_id=head, **options)
    except gitea.GiteaRejectedError as refusal:
        if "allowed merge style" in refusal.reason:
            raise NeedsOperatorError(
                f"The repository does not allow {method} merges. Allow them in its settings, or "
                "set `merge.method` to one that it does."
            ) from None
        if not refusal.reason:
            return _CONFLICT if client.get(f"pulls/{number}")["state"] == "open" else _CLOSED
        known = (blocker for words, blocker in _REASONS.items() if words in refusal.reason)
        return next(known, _protected(refusal.reason))
    except gitea.GiteaServerError:  # also when a squash meets a conflict not yet noticed
        if pull["merge_base"] == _get_base_branch(client, pull)["commit"]["id"]:
            raise
        return _CHECKING
    return None


def _get_base_branch(client: GiteaClient, pull: Any) -> Any:
    return client.get(f"branches/{quote(pull['base']['ref'])}")


def _is_behind_base(client: GiteaClient, pull: Any, base: Any) -> bool:
    is_behind = pull["merge_base"] != base["commit"]["id"]
    return is_behind and bool(find_protection(client, base).get("block_on_outdated_branch"))


def _list_unmet_checks(client: GiteaClient, pull: Any, base: Any) -> list[str]:
    if not base["enable_status_check"]:
        return []
    rows = client.paginate(f"commits/{pull['head']['sha']}/status", "statuses")
    passed = [row["context"] for row in rows if row["status"] in ("success", "skipped")]
    return [
        pattern
        for pattern in base["status_check_contexts"] or ()
        # Patterns that only Gitea can read are left for the merge to judge.
        if not {"{", "\\"} & set(pattern) and not any(fnmatchcase(name, pattern) for name in passed)
    ]


def _count_approvals(client: GiteaClient, number: int) -> int:
    rows = client.paginate(f"pulls/{number}/reviews")
    return sum(r["state"] == "APPROVED" and r["official"] and not r["dismissed"] for r in rows)
