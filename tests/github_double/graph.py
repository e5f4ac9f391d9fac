"""GraphQL, executed against GitHub's schema."""

import graphql

from tests.github_double import merging
from tests.github_double.records import Pull, Refused
from tests.github_double.spec import graphql_schema
from tests.github_double.views import stamp

KINDS = {403: "FORBIDDEN", 404: "NOT_FOUND", 422: "UNPROCESSABLE"}


def answer(site, hub, user, body):
    """The reply, and what is wrong with the request or with the reply."""
    if not site.knows_queues and "MergeQueue" in body["query"]:
        message = "Field 'isMergeQueueEnabled' doesn't exist on type 'PullRequest'"
        return {"errors": [{"message": message, "extensions": {"code": "undefinedField"}}]}, []

    def repository(_, owner, name, **__):
        if f"{owner}/{name}" not in (hub.name, hub.former_name):
            raise Refused(404, f"Could not resolve to a Repository with the name '{owner}/{name}'.")
        return {
            "issueOrPullRequest": lambda _, number: _issue(hub, hub.issue(number)),
            "pullRequest": lambda _, number: _issue(hub, hub.pull(number)),
        }

    def enqueue(_, input):
        if not hub.can_write(user):
            raise Refused(403, "Resource not accessible by personal access token")
        pull = hub.pull(input["pullRequestId"].removeprefix("N_"))
        merging.enqueue(hub, pull, input.get("expectedHeadOid"))
        return {"mergeQueueEntry": _entry(hub, pull)}

    def dequeue(_, input):
        pull = hub.pull(input["id"].removeprefix("N_"))
        entry = _entry(hub, pull)
        hub.queue.pop(pull.number, None)
        return {"mergeQueueEntry": entry}

    def resolve(_, input):
        if not hub.can_write(user):
            raise Refused(403, "Resource not accessible by personal access token")
        _, number, thread = input["threadId"].split("_")
        hub.pull(number).resolved.add(int(thread))
        return {"thread": {"id": input["threadId"]}}

    root = {"repository": repository, "enqueuePullRequest": enqueue, "dequeuePullRequest": dequeue}
    root["resolveReviewThread"] = resolve
    result = graphql.graphql_sync(
        graphql_schema(), body["query"], root, variable_values=body.get("variables")
    )
    errors, faults = [], []
    for error in result.errors or ():
        if isinstance(refused := error.original_error, Refused):
            errors.append({"type": KINDS[refused.status], "message": refused.body["message"]})
        else:
            errors.append({"message": error.message})
            faults.append(error.message)
    return {"data": result.data} | ({"errors": errors} if errors else {}), faults


def _actor(login):
    name = login.removesuffix("[bot]")
    return {"__typename": "User" if name == login else "Bot", "login": name}


def _entry(hub, pull):
    if pull.number not in hub.queue:
        return None
    group = hub.queue[pull.number]
    return {"id": f"Q_{pull.number}", "headCommit": group and {"oid": group[1]}}


def _threads(pull, count, start):
    nodes = [
        {
            "id": f"T_{pull.number}_{id}",
            "isResolved": id in pull.resolved,
            "viewerCanResolve": id not in pull.resolved,
            "comments": {"nodes": [{"fullDatabaseId": str(id)}]},
        }
        for id in pull.threads[start : start + count]
    ]
    end = start + len(nodes)
    return {"nodes": nodes, "pageInfo": {"hasNextPage": end < len(pull.threads), "endCursor": end}}


def _issue(hub, one):
    edits = [
        {"id": f"E_{event.id}", "editedAt": stamp(event.at), "editor": _actor(event.actor)}
        for event in reversed(one.events)
        if event.kind == "edited"
    ]
    renames = [
        {
            "__typename": "RenamedTitleEvent",
            "id": f"R_{event.id}",
            "createdAt": stamp(event.at),
            "actor": _actor(event.actor),
        }
        for event in one.events
        if event.kind == "renamed"
    ]
    shown = {
        "__typename": type(one).__name__.replace("Pull", "PullRequest"),
        "title": one.title,
        "body": one.body,
        "userContentEdits": lambda _, first: {"nodes": edits[:first]},
        "timelineItems": lambda _, last, **__: {"nodes": renames[-last:]},
    }
    if isinstance(one, Pull):
        shown["isMergeQueueEnabled"] = merging.protection(hub, one).merge_queue
        shown["reviewThreads"] = lambda _, first, after=None: _threads(one, first, int(after or 0))
        shown["isInMergeQueue"] = one.number in hub.queue
        shown["mergeQueueEntry"] = _entry(hub, one)
    return shown
