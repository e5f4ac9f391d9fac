"""What only Gitea does, against a real one."""

import hashlib
import hmac
import json

import httpx
import pytest

from harness.base.errors import NeedsOperatorError
from harness.hosts.api import HostRejectedError, InlineCommentDraft, ItemRef, NotFoundOnHostError
from harness.hosts.gitea.client import GiteaClient
from tests.gitea_server import PAGE, SCOPES
from tests.hosting.listener import listener
from tests.hosting.steps import merge, push, settled
from tests.hosts import MAINTAINER, OWNER, STRANGER, notes_of
from tests.world import wait_until

WORKFLOW = "name: CI\non: push\njobs:\n  tests:\n    runs-on: any\n    steps:\n      - run: make\n"
UNKNOWN = "1" * 40


@pytest.fixture
def site(gitea, request):
    return gitea.site(in_organisation=getattr(request, "param", False))


in_an_organisation = pytest.mark.parametrize("site", [True], ids=["organisation"], indirect=True)


def add_team(site, user, access):
    owner, _, repository = site.name.partition("/")
    units = dict.fromkeys(("repo.code", "repo.issues", "repo.pulls"), access)
    call = site.server.call
    team = call(OWNER, "POST", f"orgs/{owner}/teams", name=access, units_map=units)["id"]
    call(OWNER, "PUT", f"teams/{team}/members/{user}")
    call(OWNER, "PUT", f"teams/{team}/repos/{owner}/{repository}")


# Access


@pytest.mark.parametrize("scope", ["write:repository", "write:issue"])
def test_a_missing_scope_is_named(gitea, make_api, local, scope):
    scopes = [name.replace("write", "read") if name == scope else name for name in SCOPES]
    api = make_api(GITEA_TOKEN=gitea.token(OWNER, scopes))
    assert api.find_missing_permissions() == [f"GITEA_TOKEN needs the scope {scope}."]


def test_a_write_without_its_scope_is_an_obstacle(gitea, make_api, site):
    api = make_api(GITEA_TOKEN=gitea.token(OWNER, ["write:repository"]))
    with pytest.raises(NeedsOperatorError, match="write:issue"):
        api.add_comment(ItemRef.issue(site.open_issue("Rates")), "Planning")


def test_a_reader_lacks_write_access(gitea, make_api, site):
    [sentence] = make_api(GITEA_TOKEN=gitea.token(STRANGER)).find_missing_permissions()
    assert f"write access to {site.name}" in sentence


def test_without_a_token_a_public_repository_can_be_read(make_api, site):
    api, number = make_api(GITEA_TOKEN=""), site.open_issue("Rates")
    assert api.get_issue(number).title == "Rates"
    assert "Set GITEA_TOKEN" in api.find_missing_permissions()[0]
    with pytest.raises(NeedsOperatorError, match="Set GITEA_TOKEN"):
        api.add_comment(ItemRef.issue(number), "Planning")


def test_an_archived_repository_says_so(api, site):
    number = site.open_issue("Rates")
    site.call(OWNER, "PATCH", archived=True)
    assert api.find_missing_permissions() == [f"{site.name} is archived."]
    with pytest.raises(NeedsOperatorError, match="archived"):
        api.add_comment(ItemRef.issue(number), "Planning")


def test_no_request_follows_a_renamed_repository_by_itself(api, site):
    site.call(OWNER, "PATCH", name=f"{site.name.partition('/')[2]}-new")
    with pytest.raises(NeedsOperatorError, match="renamed"):
        api.get_default_branch()


def test_a_token_that_is_no_administrators_still_tells_who_can_write(gitea, make_api):
    api = make_api(GITEA_TOKEN=gitea.token(MAINTAINER))
    assert [u for u in (OWNER, MAINTAINER, STRANGER) if api.can_write(u)] == [OWNER, MAINTAINER]


@in_an_organisation
def test_of_two_teams_only_the_writers_can_write(api, site):
    site.set_access(MAINTAINER, False)
    add_team(site, MAINTAINER, "write")
    add_team(site, STRANGER, "read")
    assert [u for u in (OWNER, MAINTAINER, STRANGER) if api.can_write(u)] == [OWNER, MAINTAINER]


@in_an_organisation
def test_a_token_that_cannot_tell_a_team_of_readers_apart_trusts_none(gitea, make_api, site):
    add_team(site, STRANGER, "read")
    api = make_api(GITEA_TOKEN=gitea.token(MAINTAINER))
    assert not api.can_write(STRANGER)
    assert "an administrator" in api.find_missing_permissions()[0]


# Labels and lists


@in_an_organisation
def test_an_organisations_label_serves(gitea, api, site):
    owner = site.name.partition("/")[0]
    made = gitea.call(OWNER, "POST", f"orgs/{owner}/labels", name="openflows", color="#cccccc")
    api.ensure_label("openflows", "For the agents")
    assert site.call(OWNER, "GET", "labels") == []
    number, _ = site.open_issue("Rates"), site.open_issue("Unlabelled")
    site.call(MAINTAINER, "POST", f"issues/{number}/labels", labels=[made["id"]])
    assert [issue.number for issue in api.list_labelled_issues("openflows")] == [number]


def test_a_label_on_a_later_page_is_not_made_again(api, site):
    names = [f"label {n}" for n in range(PAGE + 1)]
    for name in (*names, names[-1]):
        api.ensure_label(name, "")
    assert [row["name"] for row in site.call(OWNER, "GET", "labels?page=2")] == names[-1:]


def test_reviews_are_found_behind_a_page_of_other_peoples_drafts(gitea, api, site, pull):
    for n in range(PAGE):
        gitea.add_user(name := f"drafter{n}")
        site.call(name, "POST", f"pulls/{pull.number}/reviews", body="Draft", commit_id=pull.head)
    site.review(pull.number, "changes_requested", "No.")
    assert [review.body for review in api.list_reviews(pull.number)] == ["No."]


# Reviews and CI


def test_the_draft_of_a_maintainer_whose_token_we_use_is_not_published(api, site, pull):
    draft = site.call(OWNER, "POST", f"pulls/{pull.number}/reviews", body="Half a thought")
    with pytest.raises(HostRejectedError, match="pending review"):
        api.add_review(pull.number, pull.head, "Approved.", [])
    assert site.reviews(pull.number) == []
    site.call(OWNER, "DELETE", f"pulls/{pull.number}/reviews/{draft['id']}")
    assert api.add_review(pull.number, pull.head, "Approved.", []).body == "Approved."


def test_the_servers_administrator_is_not_stopped_by_anothers_draft(gitea, make_api, site, pull):
    site.call(MAINTAINER, "POST", f"pulls/{pull.number}/reviews", body="Half a thought")
    make_api(GITEA_TOKEN=gitea.token("root")).add_review(pull.number, pull.head, "Approved.", [])
    assert [review["body"] for review in site.reviews(pull.number)] == ["Approved."]


def test_an_unknown_commit_is_not_found_and_spoils_no_later_review(api, pull):
    notes = [InlineCommentDraft("rates.py", 1, "Why 21?")]
    with pytest.raises(NotFoundOnHostError):
        api.set_status(UNKNOWN, "passed", "Approved.")
    with pytest.raises(NotFoundOnHostError):
        api.add_review(pull.number, UNKNOWN, "Approved.", notes)
    made = api.add_review(pull.number, pull.head, "Approved.", notes)
    assert notes_of(api, pull.number, made.id) == notes


def fail_the_waiting_job(site, lines, result="RESULT_FAILURE"):
    """As a runner of Gitea Actions would."""
    token = site.call(OWNER, "POST", "actions/runners/registration-token")["token"]
    url = f"{site.server.url}/api/actions/runner.v1.RunnerService"
    with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:

        def call(name, /, **body):
            return client.post(name, json=body).raise_for_status().json()

        runner = call("Register", name="runner", token=token, labels=["any"])["runner"]
        client.headers.update({"x-runner-uuid": runner["uuid"], "x-runner-token": runner["token"]})
        task = wait_until(lambda: call("FetchTask").get("task"), "a job")["id"]
        rows = [{"time": "2020-01-01T00:00:00Z", "content": line} for line in lines]
        call("UpdateLog", taskId=task, rows=rows, noMore=True)
        call("UpdateTask", state={"id": task, "result": result})


def test_the_end_of_an_actions_log_is_read_with_an_owners_token(gitea, api, make_api, site, clone):
    commit = push(clone, "fix", {".gitea/workflows/ci.yml": WORKFLOW})
    [waiting] = wait_until(lambda: api.list_ci_runs(commit), "the job's status")
    assert (waiting.outcome, api.get_ci_log(waiting)) == ("pending", "")

    fail_the_waiting_job(site, ["The start", *["." * 1000] * 100, "assert 21 == 20"])
    [run] = wait_until(
        lambda: [r for r in api.list_ci_runs(commit) if r.outcome == "failed"], "the failure"
    )
    log = api.get_ci_log(run)
    assert run.url.startswith(f"{site.url}/actions/")
    assert log.endswith("assert 21 == 20\n")
    assert len(log) == 64 * 1024
    assert make_api(GITEA_TOKEN=gitea.token(MAINTAINER)).get_ci_log(run) == ""


def test_a_cancelled_job_is_over_and_has_passed_only_if_a_namesake_did(api, site, clone):
    commit = push(clone, "fix", {".gitea/workflows/ci.yml": WORKFLOW})
    wait_until(lambda: api.list_ci_runs(commit), "the job's status")
    fail_the_waiting_job(site, ["Stopped"], "RESULT_CANCELLED")
    [run] = wait_until(
        lambda: [r for r in api.list_ci_runs(commit) if r.outcome != "pending"], "its end"
    )
    assert (run.outcome, run.rerun_id) == ("cancelled", "")

    site.report(commit, run.name, "passed")
    again = {"state": "failure", "description": run.summary, "target_url": run.url}
    site.call(OWNER, "POST", f"statuses/{commit}", context=run.name, **again)
    assert [each.outcome for each in api.list_ci_runs(commit)] == ["passed"]


def test_required_checks_are_known_to_a_writer_who_may_not_read_the_rule(
    gitea, make_api, site, local
):
    site.protect(checks=["ci / *"], up_to_date=True)

    rules = make_api(GITEA_TOKEN=gitea.token(MAINTAINER)).get_branch_rules("trunk")

    assert (rules.requires("ci / tests"), rules.requires("preview")) == (True, False)
    assert (rules.is_partial, rules.up_to_date) == (True, False)


# Merging


def test_a_push_just_before_the_merge_is_not_merged(api, site, pull, clone, monkeypatch):
    assert settled(lambda: api.find_merge_blocker(pull.number)) is None
    tip, send = site.branches()["trunk"], GiteaClient.send

    def send_after_a_push(client, *words, **body):
        head = push(clone, "fix", {"unreviewed": "1"})
        # Until Gitea has tested the new head, it would refuse for that reason alone.
        wait_until(lambda: api.get_pull(pull.number).head == head, "the new head")
        settled(lambda: api.find_merge_blocker(pull.number))
        return send(client, *words, **body)

    monkeypatch.setattr(GiteaClient, "send", send_after_a_push)
    assert merge(api, pull).kind == "moved"
    assert site.branches()["trunk"] == tip


def test_a_method_that_the_repository_forbids_is_an_obstacle(api, site, pull):
    site.call(OWNER, "PATCH", has_pull_requests=True, allow_rebase=False)
    with pytest.raises(NeedsOperatorError, match="does not allow rebase"):
        merge(api, pull, "rebase")


def test_work_in_progress_is_held(api, pull):
    api.edit_pull(pull.number, "WIP: Raise VAT", "")
    assert api.get_pull(pull.number).is_draft
    assert api.find_merge_blocker(pull.number).kind == merge(api, pull).kind == "protected"


def test_an_administrator_does_not_merge_past_requested_changes(api, site, pull):
    rule = {"rule_name": "trunk", "block_on_rejected_reviews": True}
    site.call(OWNER, "POST", "branch_protections", **rule)
    site.review(pull.number, "changes_requested", "No.")
    assert merge(api, pull).kind == "protected"
    assert api.get_pull(pull.number).is_open


def test_there_is_no_merge_queue(api):
    assert api.get_queue_status(1) is None
    with pytest.raises(HostRejectedError, match="no merge queue"):
        api.enqueue(1, UNKNOWN)


# Webhooks


def test_webhooks_are_signed_as_githubs_are_and_say_what_changed(site, pull):
    with listener() as hook:
        site.add_webhook(hook.url, "a secret")
        number = site.open_issue("Rates")
        site.label(number)
        site.comment(number, "Hello")
        site.review(pull.number, "approved")
        site.report(pull.head, "tests", "passed")
        kinds = {"issues", "issue_label", "issue_comment", "pull_request_review_approved", "status"}

        def arrived():
            found = {r.headers["X-Gitea-Event-Type"]: r for r in list(hook.requests)}
            return found if kinds <= set(found) else None

        deliveries = wait_until(arrived, "each delivery", 30)

    said = {kind: json.loads(request.body) for kind, request in deliveries.items()}
    for kind, request in deliveries.items():
        digest = hmac.new(b"a secret", request.body, hashlib.sha256).hexdigest()
        assert request.headers["X-Hub-Signature-256"] == f"sha256={digest}"
        assert request.headers["X-Gitea-Signature"] == digest
        assert request.headers["X-GitHub-Delivery"]
        assert said[kind]["repository"]["full_name"] == site.name
        assert said[kind]["repository"]["html_url"] == site.url
    assert deliveries["issue_label"].headers["X-GitHub-Event"] == "issues"
    assert said["issue_label"]["action"] == "label_updated"
    assert said["issue_label"]["issue"]["number"] == number
    assert said["issue_comment"]["issue"]["number"] == number
    assert said["pull_request_review_approved"]["pull_request"]["number"] == pull.number
    assert said["status"]["sha"] == pull.head


def test_an_open_dependency_holds_the_merge_and_keeps_an_issue_open(site, api, pull):
    first, issue = site.open_issue("First"), site.open_issue("Second")
    owner, _, repository = site.name.partition("/")
    for number in pull.number, issue:
        path = f"issues/{number}/dependencies"
        site.call(MAINTAINER, "POST", path, index=first, owner=owner, repo=repository)
    assert f"depends on #{first}" in settled(lambda: api.find_merge_blocker(pull.number)).why
    with pytest.raises(HostRejectedError):
        api.close(ItemRef.issue(issue))
    site.close(first)
    assert settled(lambda: api.find_merge_blocker(pull.number)) is None
