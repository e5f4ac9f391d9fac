"""The REST operations on repositories, issues and pull requests."""

from tests.github_double import merging, views
from tests.github_double.prose import mentioned
from tests.github_double.records import APP_ID, BOT, INSTALLATION_ID, Refused, invalid
from tests.github_double.routing import route
from tests.hosts import OWNER

EVENTS = {"APPROVE": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED", "COMMENT": "COMMENTED"}


@route("GET", "/installation", needs="jwt")
def installation(call):
    if not call.hub.can_write(BOT, call.name):
        raise Refused(404, "Not Found")
    found = {"id": INSTALLATION_ID, "app_id": APP_ID, "account": None}
    return found | {"permissions": call.site.logins.permissions}


@route("POST", "/app/installations/{installation_id}/access_tokens", 201, "jwt")
def access_token(call, id):
    if int(id) != INSTALLATION_ID:
        raise Refused(404, "Not Found")
    token, expires = call.site.logins.mint()
    return {"token": token, "expires_at": views.stamp(expires)}


@route("GET", "")
def repository(call):
    push = call.user != BOT and call.hub.can_write(call.user, call.name)
    may = {"permissions": {"pull": True, "push": push}} if call.user else {}
    settings = {"squash": "allow_squash_merge", "merge": "allow_merge_commit"}
    settings["rebase"] = "allow_rebase_merge"
    may |= {setting: method in call.hub.methods for method, setting in settings.items()}
    return views.repository(call.name) | may | {"default_branch": call.hub.default}


@route("GET", "/activity", needs="contents")
def activity(call):
    ref = call.query["ref"]
    latest = call.hub.activity.get((call.name, ref.removeprefix("refs/heads/")))
    return [{"ref": ref, "after": latest[0], "timestamp": views.stamp(latest[1])}] if latest else []


@route("GET", "/labels/{name}", needs="issues")
def label(call, name):
    if name.lower() not in call.hub.labels:
        raise Refused(404, "Not Found")
    return {"name": name, "description": call.hub.labels[name.lower()]}


@route("POST", "/labels", 201, "issues")
def create_label(call):
    name, description = call.body["name"], call.body.get("description", "")
    if name.lower() in call.hub.labels:
        raise invalid("", "already_exists", field="name")
    if len(description) > 100:
        raise invalid("description is too long (maximum is 100 characters)")
    call.hub.labels[name.lower()] = description
    return label(call, name)


@route("GET", "/collaborators/{username}/permission")
def permission(call, user):
    if not call.hub.can_write(call.user):
        raise Refused(403 if call.user else 401, "Must have push access to view permissions.")
    if user.lower() not in call.hub.access:
        raise Refused(404, f"{user} is not a user")
    return {"permission": call.hub.access[user.lower()], "user": views.user(user)}


@route("GET", "/issues", needs="issues")
def issues(call):
    wanted = set(filter(None, call.query.get("labels", "").lower().split(",")))
    found = [
        one
        for one in call.hub.issues.values()
        if wanted <= set(map(str.lower, one.labels))
        and views.stamp(one.updated) >= call.query.get("since", "")
    ]
    return list(map(views.issue, call.chosen(found)))


@route("POST", "/issues", 201, "issues")
def open_issue(call):
    words = call.body["title"], call.body.get("body", "")
    number = call.hub.open_issue(call.user, *words)
    call.posted(*words)
    for name in call.body.get("labels", ()) if call.hub.can_write(call.user) else ():
        call.site.label(number, name, call.user)
    return issue(call, number)


@route("GET", "/issues/{issue_number}", needs="issues")
def issue(call, number):
    return call.in_media_type(views.issue(call.hub.issue(number)))


@route("GET", "/issues/{issue_number}/dependencies/blocked_by", needs="issues")
def blocked_by(call, number):
    home = {"repository_url": f"{call.site.server}/api/v3/repos/{call.hub.name}"}
    return [views.issue(one) | home for one in call.page(call.hub.issue(number).blocked_by)]


@route("PATCH", "/issues/{issue_number}", needs="issues")
def edit_issue(call, number):
    one = call.hub.issue(number)
    call.hub.edit(call.user, one, call.body.get("title"), call.body.get("body"))
    call.posted(call.body.get("title"), call.body.get("body"))
    if call.body.get("state") == "closed":
        call.hub.close(one)
    return views.issue(one)


@route("GET", "/issues/{issue_number}/events", needs="issues")
def events(call, number):
    shown = [event for event in call.hub.issue(number).events if event.kind != "edited"]
    return list(map(views.event, call.page(shown)))


@route("GET", "/issues/{issue_number}/comments", needs="issues")
def comments(call, number):
    found = call.page(call.hub.issue(number).comments)
    return [call.in_media_type(views.comment(one)) for one in found]


@route("POST", "/issues/{issue_number}/comments", 201, "issues")
def add_comment(call, number):
    made = call.hub.comment(call.user, call.hub.issue(number), call.body["body"])
    call.posted(made.body)
    return views.comment(made)


@route("PATCH", "/issues/comments/{comment_id}", needs="issues")
def edit_comment(call, id):
    edited = call.hub.edit_comment(id, call.body["body"])
    call.posted(edited.body)
    return views.comment(edited)


@route("GET", "/pulls", needs="pull_requests")
def pulls(call):
    head = call.query.get("head", "")
    is_here = call.name == call.hub.name
    found = [
        one
        for one in (call.hub.pulls() if is_here else call.hub.fork_pulls.get(call.name, ()))
        if ":" not in head or head == f"{one.branch_in.partition('/')[0]}:{one.branch}"
    ]
    return [views.listed_pull(one, call.name, call.site.server) for one in call.chosen(found)]


@route("POST", "/pulls", 201, "pull_requests")
def create_pull(call):
    owner, _, branch = call.body["head"].rpartition(":")
    source = call.body.get("head_repo") or f"{owner or OWNER}/{call.name.partition('/')[2]}"
    words = call.body.get("title", ""), call.body.get("body", "")
    route = source, branch, call.body["base"]
    if call.name == call.hub.name:
        made = call.hub.open_pull(call.user, *route, *words)
    else:
        made = call.hub.open_pull_in_fork(call.user, call.name, *route, *words)
    made.editable = source != call.name and call.body.get("maintainer_can_modify", True)
    call.posted(*words)
    return views.pull(made, call.name, call.site.server)


@route("GET", "/pulls/{pull_number}", needs="pull_requests")
def pull(call, number):
    one = call.hub.pull(number)
    return call.shown(views.pull, one, *merging.look(call.hub, one))


@route("PATCH", "/pulls/{pull_number}", needs="pull_requests")
def edit_pull(call, number):
    one = call.hub.pull(number)
    edit_issue(call, number)
    return call.shown(views.pull, one)


@route("GET", "/pulls/{pull_number}/reviews", needs="pull_requests")
def reviews(call, number):
    seen = [
        r for r in call.hub.pull(number).reviews if r.state != "PENDING" or r.author == call.user
    ]
    return list(map(views.review, call.page(seen)))


@route("POST", "/pulls/{pull_number}/reviews", needs="pull_requests")
def add_review(call, number):
    state, body = EVENTS.get(call.body.get("event"), "PENDING"), call.body.get("body", "")
    notes = [(c["path"], c.get("line") or -1, c["body"]) for c in call.body.get("comments", ())]
    one, commit = call.hub.pull(number), call.body.get("commit_id")
    made = call.hub.review(call.user, one, state, body, notes, commit)
    call.posted(body, *(note[2] for note in notes))
    return views.review(made)


@route("GET", "/pulls/{pull_number}/comments", needs="pull_requests")
def notes(call, number):
    one, line = call.hub.pull(number), call.hub.bare.line

    def outdated(review, id):
        place = review.notes[id][:2]
        return review.commit != one.head and line(review.commit, *place) != line(one.head, *place)

    found = [(review, id) for review in one.reviews for id in review.notes]
    return [views.note(*note, outdated(*note)) for note in call.page(found)]


@route("POST", "/pulls/{pull_number}/comments/{comment_id}/replies", 201, "pull_requests")
def reply(call, number, thread):
    made = call.hub.reply(call.user, call.hub.pull(number), int(thread), call.body["body"])
    call.posted(call.body["body"])
    return views.note(made, *made.notes, outdated=False)


@route("PUT", "/pulls/{pull_number}/merge", needs="contents")
def merge(call, number):
    method, one = call.body.get("merge_method", "merge"), call.hub.pull(number)
    sha, title, body = map(call.body.get, ("sha", "commit_title", "commit_message"))
    commit = merging.merge(call.hub, call.user, one, method, sha, title, body)
    if method != "rebase":
        call.site.pinged |= mentioned(f"{title}\n{body}")  # a commit message is not Markdown
    return {"sha": commit, "merged": True, "message": "Pull Request successfully merged"}
