"""Branch protection, the merge button and GitHub's own merge queue."""

from tests.github_double.records import Protection, Refused

QUEUE_BOT = "github-merge-queue[bot]"
METHOD_NAMES = {"squash": "Squash merges", "merge": "Merge commits", "rebase": "Rebase merges"}


def protection(hub, pull):
    return hub.protections.get(pull.base, Protection())


def unmet(hub, pull):
    """A `mergeable_state` and GitHub's words for it, if protection is not satisfied."""
    rules, outcomes = protection(hub, pull), hub.outcomes(pull.head)
    if rules.up_to_date and not hub.bare.contains(pull.head, pull.base_tip):
        return "behind", "Head branch is out of date. Review and try the merge again."
    for name in rules.checks:
        if outcomes.get(name) != "passed":
            return "blocked", f'Required status check "{name}" is expected.'
    if rules.resolved_conversations and not pull.resolved.issuperset(pull.threads):
        return "blocked", "A conversation must be resolved before this pull request can be merged."
    counted = [r for r in pull.reviews if r.state not in ("COMMENTED", "PENDING")]
    stances = list({r.author: r.state for r in counted if hub.can_write(r.author)}.values())
    objected = rules.approvals and "CHANGES_REQUESTED" in stances
    if objected or stances.count("APPROVED") < rules.approvals:
        needed = f"At least {rules.approvals} approving review is required"
        return "blocked", f"{needed} by reviewers with write access."
    since = {r.author for r in counted if (r.state, r.commit) == ("APPROVED", pull.head)}
    if rules.last_push_approval and not any(map(hub.can_write, since - {pull.pusher})):
        return "blocked", "New changes require approval from someone other than the last pusher."
    return None


def look(hub, pull):
    """`mergeable` and `mergeable_state`. The first look only starts GitHub working them out."""
    if not pull.is_open:
        return None, "unknown"
    if pull.conflicts is None:
        pull.conflicts = not hub.bare.merged_tree(pull.base_tip, pull.head)
        return None, "unknown"
    if pull.conflicts:
        return False, "dirty"
    if held := unmet(hub, pull):
        return True, held[0]
    return True, "unstable" if set(hub.outcomes(pull.head).values()) - {"passed"} else "clean"


def merge(hub, user, pull, method, sha=None, title=None, body=None):
    rules = protection(hub, pull)
    if not pull.is_open:
        raise Refused(405, "Pull Request is not mergeable")
    if pull.draft:
        raise Refused(405, "Pull Request is still a draft")
    if sha not in (None, pull.head):
        raise Refused(409, "Head branch was modified. Review and try the merge again.")
    if method not in hub.methods:
        raise Refused(405, f"{METHOD_NAMES[method]} are not allowed on this repository.")
    if rules.rulesets or hub.access.get(user) != "admin":
        preface = "Repository rule violations found\n\n" if rules.rulesets else ""
        if rules.merge_queue:
            raise Refused(405, f"{preface}Changes must be made through the merge queue")
        if held := unmet(hub, pull):
            raise Refused(405, preface + held[1])
    message = _message(hub, pull, method, title, body)
    if not (commit := hub.bare.merged(pull.base_tip, pull.head, method, message)):
        only_rebasing = hub.bare.merged_tree(pull.base_tip, pull.head)
        why = "This branch can't be rebased" if only_rebasing else "Pull Request is not mergeable"
        raise Refused(405, why)
    _land(hub, user, pull, commit)
    return commit


def enqueue(hub, pull, head):
    if not protection(hub, pull).merge_queue:
        raise Refused(422, "No merge queue found for the base branch")
    if head not in (None, pull.head):
        raise Refused(422, "Pull request head sha does not match the expected head oid")
    if pull.number in hub.queue:
        raise Refused(422, "Pull request is already in the queue")
    if not pull.is_open or pull.draft or not hub.bare.merged_tree(pull.base_tip, pull.head):
        raise Refused(422, "Pull request is not mergeable")
    if held := unmet(hub, pull):
        raise Refused(422, f"Pull request {held[1]}")
    hub.queue[pull.number] = None


def advance_queue(hub):
    """One step for the first in line. The commit that is being tested or has landed, if any."""
    if not hub.queue:
        return None
    number, group = next(iter(hub.queue.items()))
    pull = hub.pull(number)
    if not group or group[0] != pull.base_tip:
        message = _message(hub, pull, "squash")
        if commit := hub.bare.merged(pull.base_tip, pull.head, "squash", message):
            hub.queue[number] = (pull.base_tip, commit)
            hub.bare.git("update-ref", _group_ref(pull, pull.base_tip), commit)
        else:
            del hub.queue[number]
        if group:
            hub.bare.git("update-ref", "-d", _group_ref(pull, group[0]))
        return commit
    base, commit = group
    outcomes = {hub.outcomes(commit).get(name) for name in protection(hub, pull).checks}
    if "failed" in outcomes or outcomes <= {"passed"}:
        del hub.queue[number]
        hub.bare.git("update-ref", "-d", _group_ref(pull, base))
        pull.touch()
        if "failed" in outcomes:
            return None
        _land(hub, QUEUE_BOT, pull, commit)
    return commit


def _group_ref(pull, base):
    return f"refs/heads/gh-readonly-queue/{pull.base}/pr-{pull.number}-{base}"


def _message(hub, pull, method, title=None, body=None):
    if method == "merge":
        usual = f"Merge pull request #{pull.number} from {pull.branch}", pull.title
    else:
        log = hub.bare.git("log", "--reverse", "--format=* %B", f"{pull.base_tip}..{pull.head}")
        usual = f"{pull.title} (#{pull.number})", log
    return f"{title or usual[0]}\n\n{usual[1] if body is None else body}".strip()


def _land(hub, user, pull, commit):
    hub.bare.git("update-ref", f"refs/heads/{pull.base}", commit, pull.base_tip)
    hub.mark_merged(user, pull, commit)
    hub.notice_pushes(user)
