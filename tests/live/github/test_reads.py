"""Conditional requests, pages and the history of an issue."""

import pytest

from harness.hosts.api import ItemRef, NotFoundOnHostError
from harness.hosts.github import client
from tests.hosts import MAINTAINER, STRANGER
from tests.live.github.asking import sent


def test_idle_polling_costs_no_rate_limit(site, api, pull):
    number = site.open_issue("Fix")
    site.label(number)

    def poll(since):
        lists = (
            api.list_labelled_issues("openflows"),
            api.list_open_pulls(),
            api.list_comments(ItemRef.issue(number)),
        )
        return (
            lists,
            api.list_activity(since),
            api.get_pull(pull.number),
            api.list_ci_runs(pull.head),
        )

    first, used = poll(0), site.rate_used
    assert poll(1) == first
    assert site.rate_used == used
    site.comment(number, "News")
    assert poll(2) != first


def test_the_cache_drops_what_was_used_longest_ago(site, api, monkeypatch):
    monkeypatch.setattr(client, "CACHE_CHARACTERS", 60_000)
    one, two, three = (site.open_issue("Fix", "x" * 20_000) for _ in range(3))
    for number in (one, two, one, three, one, two):
        api.get_issue(number)
    assert sent(site, "GET") == [200, 200, 304, 200, 304, 200]


def test_every_page_is_followed(site, api, pull):
    site.page_size, number = 2, site.open_issue("Fix")
    for count in range(1, 6):
        site.comment(number, "Again")
        site.report(pull.head, f"job {count}", "passed")
        site.report(pull.head, f"status {count}", "passed", via="status")
        assert (
            len(api.list_comments(ItemRef.issue(number))),
            len(api.list_ci_runs(pull.head)),
        ) == (
            count,
            2 * count,
        )


def test_a_full_page_that_has_not_changed_may_have_gained_another(site, api):
    number = site.open_issue("Fix")
    for _ in range(100):
        site.comment(number, "Again")
    api.list_comments(ItemRef.issue(number))
    used = site.rate_used
    assert (len(api.list_comments(ItemRef.issue(number))), site.rate_used) == (100, used)
    site.comment(number, "The last")
    assert api.list_comments(ItemRef.issue(number))[-1].body == "The last"
    assert sent(site, "GET")[-2:] == [304, 200]


def test_activity_reads_no_further_back_than_it_must(site, api, pull):
    site.page_size = 2
    old = [site.open_issue("Old") for _ in range(5)]
    for issue in site.hub.issues.values():
        issue.updated = 1000
    site.report(pull.head, "tests", "passed")
    site.comment(old[0], "News")
    assert list(api.list_activity(2000)) == [ItemRef.issue(old[0])]
    assert len(sent(site, "GET", "/issues")) == 1


def test_wording_says_who_changed_the_title_and_the_body(site, api):
    number = site.open_issue("Fix", "Please")
    assert api.get_issue_text(number) == ("Fix", "Please", (), 0)
    site.edit_issue(number, None, STRANGER, title="Break")
    site.edit_issue(number, "Now", f"{MAINTAINER}[bot]")
    title, body, edits, _ = api.get_issue_text(number)
    assert (title, body) == ("Break", "Now")
    assert {edit.actor for edit in edits} == {STRANGER, f"{MAINTAINER}[bot]"}
    assert len(site.requests) == 2
    with pytest.raises(NotFoundOnHostError):
        api.get_issue_text(99)


def test_the_latest_labelling_counts(site, api):
    number = site.open_issue("Fix")
    assert api.get_label_event(number, "openflows") is None
    site.label(number)
    site.unlabel(number)
    site.edit_issue(number, None, title="Break")
    site.label(number, "OpenFlows", STRANGER)
    assert api.get_label_event(number, "openflows").actor == STRANGER
