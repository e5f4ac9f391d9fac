"""Records as GitHub's JSON. The fields that nothing here decides come from the specification."""

import time
import zlib

from tests.github_double.records import APPS, Pull


def stamp(at):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(at))


def user(login):
    kind = "Bot" if login.endswith("[bot]") else "User"
    return {"login": login, "id": zlib.crc32(login.encode()), "type": kind}


def repository(name):
    owner, short = name.split("/")
    return {"full_name": name, "name": short, "owner": user(owner), "private": False}


def issue(one):
    shown = {
        "id": one.number,
        "node_id": f"N_{one.number}",
        "number": one.number,
        "title": one.title,
        "body": one.body or None,
        "user": user(one.author),
        "state": "open" if one.is_open else "closed",
        "labels": [{"name": name} for name in one.labels],
        "updated_at": stamp(one.updated),
    }
    return shown | ({"pull_request": {"url": None}} if isinstance(one, Pull) else {})


def event(one):
    shown = {"id": one.id, "event": one.kind, "actor": user(one.actor), "created_at": stamp(one.at)}
    return shown | ({"label": {"name": one.label}} if one.label else {"rename": {}})


def comment(one):
    times = {"created_at": stamp(one.created), "updated_at": stamp(one.updated)}
    return {"id": one.id, "user": user(one.author), "body": one.body, **times}


def listed_pull(one, name, server):
    shown = issue(one)
    del shown["pull_request"]
    return shown | {
        "html_url": f"{server}/{name}/pull/{one.number}",
        "draft": one.draft,
        "head": {"ref": one.branch, "sha": one.head, "repo": repository(one.branch_in)},
        "base": {"ref": one.base, "sha": one.base_tip, "repo": repository(name)},
        "merged_at": stamp(0) if one.merged_as else None,
        "merge_commit_sha": one.merged_as or "7e57" * 10,  # until then, a test merge
    }


def pull(one, name, server, mergeable=None, state="unknown"):
    return listed_pull(one, name, server) | {
        "merged": bool(one.merged_as),
        "merged_by": user(one.merged_by) if one.merged_as else None,
        "maintainer_can_modify": one.editable,
        "mergeable": mergeable,
        "mergeable_state": state,
    }


def review(one):
    shown = {"id": one.id, "user": user(one.author), "state": one.state, "body": one.body}
    submitted = {} if one.state == "PENDING" else {"submitted_at": stamp(one.at)}
    return shown | submitted | {"commit_id": one.commit}


def note(of, id, outdated):
    path, line, body = of.notes[id]
    shown = {"id": id, "pull_request_review_id": of.id, "user": user(of.author), "body": body}
    shown["created_at"] = stamp(of.at)
    shown |= {"in_reply_to_id": of.reply_to} if of.reply_to else {}
    place = {"path": path, "side": "RIGHT", "subject_type": "line" if line else "file"}
    return shown | place | {"original_line": line or 1} | ({} if outdated else {"line": line or 1})


def status(one):
    return {"id": one.id, "context": one.name, "state": one.state, "description": one.title}


def job(one, name, server):
    running = one.state == "pending"
    return {
        "id": one.id,
        "name": one.name,
        "head_sha": one.commit,
        "html_url": f"{server}/{name}/runs/{one.id}",
        "status": "in_progress" if running else "completed",
        "conclusion": None if running else one.state,
    }


def workflow_run(one, name, server):
    running = {"status": "in_progress", "conclusion": None} if one.has_running_siblings else {}
    numbers = {"id": one.run_id, "check_suite_id": one.run_id, "workflow_id": one.workflow}
    return job(one, name, server) | running | numbers | {"run_attempt": one.attempt}


def check_run(one, name, server):
    return job(one, name, server) | {
        "output": {"title": one.title, "summary": one.summary},
        "check_suite": {"id": one.run_id},
        "app": {"id": APPS[one.app], "slug": one.app, "owner": user("vendor")},
    }
