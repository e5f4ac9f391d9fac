"""What every adapter must do, whichever host is behind it."""

from collections import Counter

import pytest

from harness.base.errors import LeaseLost, NeedsOperatorError
from harness.hosts.api import (
    MAX_BODY_CHARACTERS,
    STATUS_NAME,
    HostIssue,
    HostRedirectError,
    HostRejectedError,
    InlineCommentDraft,
    ItemRef,
    NotFoundOnHostError,
)
from tests.hosting.steps import merge, push, settled
from tests.hosts import MAINTAINER, OWNER, STRANGER, notes_of
from tests.repository import Repository
from tests.world import wait_until

MANY = 12  # more than a page, on the tests' servers


# The repository


def test_a_default_branch_may_have_a_slash_in_its_name(api, site, tmp_path):
    local = Repository(tmp_path / "local", {"a": "1"}, branch="release/1.x")
    local.git("checkout", "--quiet", "-b", "openflows/1-fix")
    local.commit({"a": "2"})
    site.fill(local, default="release/1.x")
    assert api.get_default_branch() == "release/1.x"

    site.protect("release/1.x", approvals=1)
    pull = api.create_pull(site.name, "openflows/1-fix", "release/1.x", "Fix", "")
    assert api.find_pull(site.name, "openflows/1-fix").base == "release/1.x"
    assert settled(lambda: api.find_merge_blocker(pull.number)).kind == "protected"
    site.review(pull.number, "approved")
    assert merge(api, pull) is None


def test_git_can_push_with_the_login(api, site, local):
    user, password = api.get_git_login()
    local.git("push", f"{site.url}.git".replace("//", f"//{user}:{password}@"), "fix:other")
    wait_until(lambda: "other" in site.branches(), "the branch")
    assert all(api.get_git_login(renew=True))


def test_an_owners_token_lacks_nothing_and_asking_leaves_nothing(api, site, local):
    assert api.find_missing_permissions() == []
    assert api.find_missing_permissions(site.fork(STRANGER)) == []
    assert api.list_activity(0) == {}


def test_a_wrong_token_is_named_but_not_shown(make_api, site):
    [variable] = [name for name in site.environ if name.endswith("_TOKEN")]
    with pytest.raises(NeedsOperatorError, match=variable) as refusal:
        make_api(**{variable: "0123456789" * 4}).get_default_branch()
    assert "0123456789" not in str(refusal.value)
    assert not isinstance(refusal.value, NotFoundOnHostError)


def test_a_revoked_token_is_an_obstacle_that_names_it(api, site):
    number = site.open_issue("Rates")
    assert api.list_comments(ItemRef.issue(number)) == []
    site.revoke()
    with pytest.raises(NeedsOperatorError, match="_TOKEN"):
        api.add_comment(ItemRef.issue(number), "Planning")
    assert site.comments(number) == []


def test_a_missing_repository_is_not_found(make_api):
    with pytest.raises(NotFoundOnHostError):
        make_api(f"{OWNER}/missing").get_default_branch()


def test_what_does_not_exist_is_not_found(api, local):
    for ask in (
        api.get_issue,
        api.get_issue_text,
        lambda number: api.list_comments(ItemRef.issue(number)),
        lambda number: api.close(ItemRef.issue(number)),
        api.get_pull,
        api.list_reviews,
    ):
        with pytest.raises(NotFoundOnHostError):
            ask(404)
    for ask, missing in ((api.add_comment, ItemRef.issue(404)), (api.get_label_event, 404)):
        with pytest.raises(NotFoundOnHostError):
            ask(missing, "openflows")


def test_only_those_with_write_access_can_write(api, site):
    users = (OWNER, MAINTAINER, STRANGER, "nobody-at-all")
    assert [user for user in users if api.can_write(user)] == [OWNER, MAINTAINER]
    site.set_access(MAINTAINER, False)
    site.set_access(STRANGER, True)
    assert [user for user in users if api.can_write(user)] == [OWNER, STRANGER]


# Issues


def test_an_issue_is_read_as_it_was_written(api, site):
    number = site.open_issue("Naïve rates", "One\n\n`two` 💶")
    api.ensure_label("openflows", "For the agents")
    api.ensure_label("openflows", "For the agents")
    site.label(number)
    assert api.get_issue(number) == HostIssue(
        number, "Naïve rates", "One\n\n`two` 💶", STRANGER, True, False, ("openflows",)
    )
    assert api.get_issue(site.open_issue("No body")).body == ""


def test_labelled_issues_are_open_oldest_first_and_no_pull_requests(api, site, pull):
    numbers = [site.open_issue(f"Issue {n}") for n in range(MANY)]
    for number in (*reversed(numbers), pull.number):
        site.label(number)
    site.label(site.open_issue("Another's"), "bug")
    site.close(numbers.pop(1))
    site.unlabel(numbers.pop(1))
    assert [issue.number for issue in api.list_labelled_issues("openflows")] == numbers
    assert len(api.list_activity(0)) == MANY + 2
    assert api.get_issue(pull.number).is_pull


def test_a_label_that_does_not_exist_is_on_no_issue(api, site):
    site.open_issue("Unlabelled")
    assert api.list_labelled_issues("openflows") == []


def test_a_labelling_is_the_latest_time_that_the_label_was_put_on(api, site):
    number = site.open_issue("Rates")
    assert api.get_label_event(number, "openflows") is None
    site.label(number)
    first = api.get_label_event(number, "openflows")
    site.unlabel(number)
    assert api.get_label_event(number, "openflows") == first

    for n in range(MANY):
        site.label(number, f"other {n}")
    site.label(number, user=OWNER)
    site.label(number, "bug")
    second = api.get_label_event(number, "openflows")
    assert (first.actor, second.actor) == (MAINTAINER, OWNER)
    assert first.id != second.id
    assert first.at <= second.at


def test_an_edit_after_the_label_shows_in_the_wording(api, site):
    number = site.open_issue("Rates", "Harmless")
    site.label(number)
    labelled, clock = api.get_label_event(number, "openflows"), site.open_issue("Clock")
    wait_until(
        lambda: api.add_comment(ItemRef.issue(clock), "Tick").created > labelled.at + 1,
        "the clock to move",
    )
    site.edit_issue(number, "Harmful")
    wording = api.get_issue_text(number)
    assert (wording.title, wording.body) == ("Rates", "Harmful")
    assert STRANGER in wording.list_editors_since(labelled.at)


def test_a_label_is_no_edit_even_if_the_clock_ticks_while_it_is_set(api, site):
    number = site.open_issue("Rates", "Harmless")
    site.label(number)
    wording = api.get_issue_text(number)

    stamped = max((edit.at for edit in wording.edits), default=0)
    assert wording.list_editors_since(stamped - 1) == []


def test_closing_twice_is_closing_once(api, site, pull):
    for item in (ItemRef.issue(site.open_issue("Rates")), ItemRef.pull(pull.number)):
        api.close(item)
        api.close(item)
        assert not site.is_open(item.number)
        assert not api.get_issue(item.number).is_open
    assert api.get_pull(pull.number).merged_as == ""


def test_comments_come_oldest_first(api, site):
    number = site.open_issue("Rates")
    assert api.list_comments(ItemRef.issue(number)) == []
    ids = [site.comment(number, f"Word {n}") for n in range(MANY)]
    assert [(c.id, c.author, c.body) for c in api.list_comments(ItemRef.issue(number))] == [
        (id, MAINTAINER, f"Word {n}") for n, id in enumerate(ids)
    ]


def test_a_comment_is_edited_in_place_until_it_is_deleted(api, site):
    number = site.open_issue("Rates")
    made = api.add_comment(ItemRef.issue(number), "Planning")
    edited = api.edit_comment(ItemRef.issue(number), made.id, "Building")
    assert site.comments(number) == [{"id": made.id, "author": OWNER, "body": "Building"}]
    assert (edited.id, edited.body, edited.created) == (made.id, "Building", made.created)
    assert edited.updated >= made.updated

    site.delete_comment(made.id)
    with pytest.raises(NotFoundOnHostError):
        api.edit_comment(ItemRef.issue(number), made.id, "Done")


def test_the_longest_comment_arrives_whole(api, site):
    number, body = site.open_issue("Rates"), "é€💶" * (MAX_BODY_CHARACTERS // 3)
    api.add_comment(ItemRef.issue(number), body)
    [seen] = site.comments(number)
    assert Counter(seen["body"]) == Counter(body)  # pytest's diff of such strings takes minutes


def test_activity_notices_all_that_people_do(api, site, pull, clone):
    clone.git("push", "--quiet", "origin", "origin/fix:refs/heads/other")
    reviewed = site.open_pull("other", "Reviewed", MAINTAINER)
    commented, labelled, unlabelled, edited, closed, idle, clock = (
        site.open_issue(f"Issue {n}") for n in range(7)
    )
    site.label(unlabelled)
    before = max(api.list_activity(0).values())
    # Hosts count in whole seconds, and may include the second that they are asked about.
    wait_until(
        lambda: api.add_comment(ItemRef.issue(clock), "Tick").created > before + 1,
        "the clock to move",
    )

    site.comment(commented, "Hello")
    site.label(labelled)
    site.unlabel(unlabelled)
    site.edit_issue(edited, "More")
    site.close(closed)
    site.review(reviewed, "approved", user=OWNER)
    push(clone, "fix", {"more": "1"})
    expected = {*map(ItemRef.issue, (commented, labelled, unlabelled, edited, closed, clock))}
    expected |= {ItemRef.pull(reviewed), ItemRef.pull(pull.number)}
    wait_until(lambda: set(api.list_activity(before + 1)) == expected, "each change", 20)
    assert (
        api.list_activity(0)[ItemRef.issue(idle)]
        <= before
        < min(api.list_activity(before + 1).values())
    )


# Pull requests


def test_a_pull_request_is_opened_found_and_edited(api, site, local, pull):
    assert pull.url.startswith(site.url)
    assert pull[2:] == (
        *("Raise VAT", "As the law says.", True, False),
        *("trunk", "fix", site.name, local.git("rev-parse", "fix"), "", ""),
    )
    assert api.get_pull(pull.number) == api.find_pull(site.name, "fix") == pull
    assert api.find_pull(site.name, "fi") is None

    api.edit_pull(pull.number, "Raise it", "Now.")
    assert api.list_open_pulls() == [pull._replace(title="Raise it", body="Now.")]


def test_a_branch_has_one_open_pull_request_and_the_latest_is_found(api, site, pull):
    with pytest.raises(HostRejectedError):
        api.create_pull(site.name, "fix", "trunk", "Again", "")
    site.close(pull.number)
    assert not api.find_pull(site.name, "fix").is_open
    again = api.create_pull(site.name, "fix", "trunk", "Again", "")
    assert api.find_pull(site.name, "fix") == again


def test_a_pull_request_needs_a_branch(api, site, local):
    with pytest.raises((NotFoundOnHostError, HostRejectedError)):
        api.create_pull(site.name, "missing", "trunk", "Nothing", "")


def test_pull_requests_are_listed_and_found_past_the_first_page(api, site, pull, clone):
    names = [f"fix-{n}" for n in range(MANY // 2)]
    clone.git("push", "--quiet", "origin", *(f"origin/fix:refs/heads/{name}" for name in names))
    numbers = [site.open_pull(name, name, MAINTAINER) for name in names]
    assert sorted(found.number for found in api.list_open_pulls()) == [pull.number, *numbers]
    assert api.find_pull(site.name, "fix").number == pull.number


def test_a_forks_branch_is_told_from_ours_of_the_same_name(api, site, pull, tmp_path):
    fork = site.fork(STRANGER)
    head = push(site.clone(tmp_path / "fork", STRANGER, fork), "fix", {"theirs": "1"})
    assert api.find_pull(fork, "fix") is None
    theirs = api.create_pull(fork, "fix", "trunk", "From a fork", "")
    assert (theirs.branch_in, theirs.branch, theirs.head) == (fork, "fix", head)
    assert api.find_pull(fork, "fix") == theirs
    assert api.find_pull(site.name, "fix") == pull
    assert merge(api, theirs) is None


def test_a_merged_pull_request_keeps_its_head_whatever_becomes_of_the_branch(
    api, site, pull, clone
):
    site.merge(pull.number)
    merged = pull._replace(is_open=False, merged_as=site.branches()["trunk"], merged_by=MAINTAINER)
    push(clone, "fix", {"later": "1"})
    assert api.get_pull(pull.number) == api.find_pull(site.name, "fix") == merged
    clone.git("push", "--quiet", "origin", ":fix")
    wait_until(lambda: "fix" not in site.branches(), "the branch to go")
    assert api.get_pull(pull.number) == api.find_pull(site.name, "fix") == merged


# Reviews and CI


def test_our_review_of_our_own_pull_request_is_a_comment(api, site, pull):
    notes = [
        InlineCommentDraft("rates.py", 1, "Why 21?"),
        InlineCommentDraft("rates.py", 2, "Untested."),
    ]
    made = api.add_review(pull.number, pull.head, "Approved.", notes)
    assert api.list_reviews(pull.number) == [made]
    assert notes_of(api, pull.number, made.id) == notes
    assert made[1:5] == (OWNER, "commented", "Approved.", pull.head)
    [seen] = site.reviews(pull.number)
    assert (seen["state"], [tuple(note) for note in seen["notes"]]) == ("commented", notes)


def test_a_review_is_of_the_commit_that_it_names(api, pull, clone):
    head = push(clone, "fix", {"more": "1"})
    wait_until(lambda: api.get_pull(pull.number).head == head, "the new head")
    assert api.add_review(pull.number, pull.head, "Late.", []).commit == pull.head


def test_peoples_reviews_come_oldest_first_with_their_notes(api, site, pull):
    notes = [InlineCommentDraft("rates.py", 2, f"Point {n}") for n in range(MANY // 2)]
    site.review(pull.number, "changes_requested", "No.", notes)
    for n in range(MANY // 2):
        site.review(pull.number, "commented", f"Hm {n}", user=STRANGER)
    site.review(pull.number, "approved", "Yes.", user=STRANGER)
    first, *middle, last = api.list_reviews(pull.number)
    assert first[1:5] == (MAINTAINER, "changes_requested", "No.", pull.head)
    assert [review.body for review in middle] == [f"Hm {n}" for n in range(MANY // 2)]
    assert (last.author, last.state, last.by_a_bot) == (STRANGER, "approved", False)
    assert notes_of(api, pull.number, first.id) == notes
    assert notes_of(api, pull.number, last.id) == []


def test_a_dismissed_review_says_so(api, site, pull):
    site.review(pull.number, "dismissed", "No.")
    assert [review.state for review in api.list_reviews(pull.number)] == ["dismissed"]


def test_ci_is_the_latest_report_under_each_name_but_ours(api, site, local):
    commit = local.git("rev-parse", "fix")
    assert api.list_ci_runs(commit) == []
    expected = {f"job {n}": "passed" for n in range(MANY)} | {"slow": "pending"}
    site.report(commit, "job 0", "failed")
    for name, outcome in expected.items():
        site.report(commit, name, outcome)
    api.set_status(commit, "failed", "No.")
    assert sorted((run.name, run.outcome) for run in api.list_ci_runs(commit)) == sorted(
        expected.items()
    )


def test_a_failure_comes_with_its_log(api, site, local):
    commit = local.git("rev-parse", "fix")
    site.report(commit, "tests", "failed", "assert 21 == 20")
    [run] = api.list_ci_runs(commit)
    assert run.outcome == "failed"
    assert "assert 21 == 20" in run.summary + api.get_ci_log(run)


def test_our_status_replaces_the_one_before(api, site, local):
    commit = local.git("rev-parse", "fix")
    for outcome in ("pending", "failed", "passed"):
        api.set_status(commit, outcome, "A long story. " * 100)
        assert site.statuses(commit) == {STATUS_NAME: outcome}


# Merging


@pytest.mark.parametrize(
    ("method", "subjects"),
    [
        ("squash", ["New rates", "Explain", "Start"]),
        ("merge", ["New rates", "Explain", "Start"]),
        ("rebase", ["Add a low rate", "Raise VAT", "Explain", "Start"]),
    ],
)
def test_each_method_merges_in_its_own_way(api, site, pull, clone, method, subjects):
    assert settled(lambda: api.find_merge_blocker(pull.number)) is None
    assert merge(api, pull, method) is None

    clone.git("pull", "--quiet", "--ff-only", "origin", "trunk")
    tip, *parents = clone.git("rev-list", "--parents", "--max-count=1", "trunk").split()
    assert clone.git("log", "--first-parent", "--format=%s").splitlines() == subjects
    assert parents[1:] == ([pull.head] if method == "merge" else [])
    assert method == "rebase" or clone.git("log", "-1", "--format=%b") == "Why.\n\nHow."
    assert api.get_pull(pull.number) == pull._replace(is_open=False, merged_as=tip, merged_by=OWNER)
    assert "fix" in site.branches()


def test_a_head_that_has_moved_is_not_merged(api, pull, clone):
    push(clone, "fix", {"unreviewed": "1"})
    assert merge(api, pull).kind == "moved"
    assert api.get_pull(pull.number).is_open


def test_a_conflict_is_not_merged(api, site, pull, clone):
    tip = push(clone, "trunk", {"rates.py": "VAT = 19\n"})
    assert api.merge(pull.number, pull.head, "squash", "New rates", "") is not None
    wait_until(lambda: api.find_merge_blocker(pull.number), "a hold")
    assert site.branches()["trunk"] == tip


def test_an_administrator_waits_for_required_checks(api, site, pull):
    site.protect(checks=["tests", STATUS_NAME])
    site.report(pull.head, "tests", "passed")
    for outcome in (None, "pending", "failed"):
        if outcome:
            api.set_status(pull.head, outcome, "So far.")
        assert settled(lambda: api.find_merge_blocker(pull.number)).kind == "protected"
        assert merge(api, pull).kind == "protected"
    api.set_status(pull.head, "passed", "Approved.")
    wait_until(lambda: api.find_merge_blocker(pull.number) is None, "the hold to end")
    assert merge(api, pull) is None


def test_an_administrator_waits_for_a_maintainers_approval(api, site, pull):
    site.protect(approvals=1)
    api.add_review(pull.number, pull.head, "Approved.", [])
    site.review(pull.number, "approved", user=STRANGER)
    assert settled(lambda: api.find_merge_blocker(pull.number)).kind == "protected"
    held = merge(api, pull)
    assert held.kind == "protected"
    assert held.why
    site.review(pull.number, "approved")
    wait_until(lambda: api.find_merge_blocker(pull.number) is None, "the hold to end")
    assert merge(api, pull) is None


def test_an_administrator_must_bring_the_branch_up_to_date(api, site, pull, clone):
    site.protect(checks=["tests"], up_to_date=True)
    site.report(pull.head, "tests", "passed")
    assert settled(lambda: api.find_merge_blocker(pull.number)).kind == "behind"
    assert merge(api, pull).kind == "behind"

    clone.git("checkout", "--quiet", "fix")
    clone.git("merge", "--quiet", "--no-edit", "trunk")
    head = push(clone, "fix", {})
    site.report(head, "tests", "passed")
    wait_until(lambda: api.get_pull(pull.number).head == head, "the new head")
    assert merge(api, pull._replace(head=head)) is None


def test_a_guard_stops_every_write_and_no_read(api, site, pull):
    def refuse():
        raise LeaseLost

    settled(lambda: api.find_merge_blocker(pull.number))
    api.set_write_guard(refuse)

    for write in (
        lambda: api.add_comment(ItemRef.pull(pull.number), "Late"),
        lambda: api.add_review(pull.number, pull.head, "Late", []),
        lambda: api.set_status(pull.head, "passed", "Late"),
        lambda: api.merge(pull.number, pull.head, "squash", "Late", ""),
        lambda: api.close(ItemRef.pull(pull.number)),
    ):
        with pytest.raises(LeaseLost):
            write()
    assert api.get_pull(pull.number).is_open
    assert (site.comments(pull.number), site.reviews(pull.number)) == ([], [])
    assert site.statuses(pull.head) == {}


def test_a_renamed_repository_tells_its_name_and_takes_no_write_under_the_old(api, site, local):
    number = site.open_issue("Rates")
    site.rename()

    assert api.get_current_name() == site.name
    with pytest.raises(HostRedirectError):
        api.add_comment(ItemRef.issue(number), "Planning")


def test_a_protected_branch_is_not_open_to_pushes(api, site, pull):
    assert api.is_open_to_pushes(pull)
    site.protect("fix", approvals=1)
    assert not api.is_open_to_pushes(pull)
