"""The REST operations that tell a branch's rules, and who may do what."""

from tests.github_double import views
from tests.github_double.records import BOT, Refused
from tests.github_double.routing import route


def _classic(call, branch):
    rules = call.hub.protections.get(branch)
    return None if rules and rules.rulesets else rules


@route("GET", "/branches/{branch}", needs="contents")
def branch(call, name):
    """Anybody who can read the repository is told the required checks."""
    if not (tip := call.hub.repositories[call.name].branches().get(name)):
        raise Refused(404, "Branch not found")
    rules = _classic(call, name)
    names = list(rules.checks) if rules else []
    checks = {"enforcement_level": "non_admins" if names else "off", "contexts": names}
    return {
        "name": name,
        "commit": {"sha": tip},
        "protected": name in call.hub.protections,
        "protection": {"enabled": bool(rules), "required_status_checks": checks},
    }


@route("GET", "/branches/{branch}/protection", needs="administration")
def protection(call, branch):
    rules = _classic(call, branch)
    if rules and not rules.readable:
        raise Refused(403, "Resource not accessible by personal access token")
    if not rules or (call.user != BOT and call.hub.access.get(call.user) != "admin"):
        raise Refused(404, "Branch not protected")
    return {
        "required_status_checks": {"contexts": list(rules.checks), "strict": rules.up_to_date},
        "required_pull_request_reviews": {
            "required_approving_review_count": rules.approvals,
            "dismiss_stale_reviews": rules.dismiss_stale,
            "require_last_push_approval": rules.last_push_approval,
        },
        "required_conversation_resolution": {"enabled": rules.resolved_conversations},
        **{name: {"enabled": True} for name in rules.others},
    }


@route("GET", "/rules/branches/{branch}", needs="metadata")
def rules_of_branch(call, branch):
    rules = call.hub.protections.get(branch)
    if not rules or not rules.rulesets:
        return []
    checks = {
        "required_status_checks": [{"context": name} for name in rules.checks],
        "strict_required_status_checks_policy": rules.up_to_date,
    }
    reviews = {
        "required_approving_review_count": rules.approvals,
        "dismiss_stale_reviews_on_push": rules.dismiss_stale,
        "require_last_push_approval": rules.last_push_approval,
        "require_code_owner_review": False,
        "required_review_thread_resolution": rules.resolved_conversations,
    }
    return call.page(
        [
            {"type": "required_status_checks", "parameters": checks},
            {"type": "pull_request", "parameters": reviews},
            *({"type": name} for name in rules.others),
        ]
    )


@route("GET", "/user")
def user(call):
    if call.user in (None, BOT):
        raise Refused(403 if call.user else 401, "Resource not accessible by integration")
    return views.user(call.user) | {"user_view_type": "public"}


@route("GET", "/collaborators", needs="metadata")
def collaborators(call):
    if not call.hub.can_write(call.user):
        raise Refused(403, "Must have push access to view repository collaborators.")
    people = [
        views.user(name) | {"permissions": {"pull": True, "push": call.hub.can_write(name)}}
        for name in call.hub.access
    ]
    return call.page(people)


@route("POST", "/git/refs", 201, "contents")
def create_ref(call):
    bare, ref, commit = call.hub.repositories[call.name], call.body["ref"], call.body["sha"]
    if not bare.has(commit):
        raise Refused(422, "Object does not exist")
    bare.git("update-ref", ref, commit, "")
    call.hub.notice_pushes(call.user)
    return {"ref": ref, "object": {"sha": commit}}
