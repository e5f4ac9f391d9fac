"""Throttling, server errors and lost replies."""

from functools import partial

import pytest

from harness.base.errors import UnavailableError
from harness.hosts.api import HostRejectedError, ItemRef
from tests.live.github.asking import sent


@pytest.mark.parametrize(
    ("seconds", "primary", "expected"), [(7, False, 7), (900, True, 900), (0, False, 60)]
)
def test_throttling_is_reported_and_not_waited_out(site, api, seconds, primary, expected):
    number = site.open_issue("Fix")
    site.throttle(seconds, primary=primary)
    item = ItemRef.issue(number)
    for ask, about in (api.get_issue, number), (api.get_issue_text, number), (api.close, item):
        with pytest.raises(UnavailableError, match="rate limit") as raised:
            ask(about)
        assert raised.value.seconds == pytest.approx(expected, rel=0.01)
    assert len(site.requests) == 3
    site.unthrottle()
    assert api.get_issue(number).is_open


@pytest.mark.parametrize("how", [500, 502, 429, 200, "empty", "lose"])
def test_a_failed_request_is_an_outage_and_is_sent_once(site, api, how):
    number = site.open_issue("Fix")
    site.fail("POST", "/comments|/graphql", how, times=2)
    site.fail("GET", "/comments", how)
    item, greet = ItemRef.issue(number), partial(api.add_comment, body="Hello")
    for ask, about in (greet, item), (api.get_issue_text, number), (api.list_comments, item):
        with pytest.raises(UnavailableError):
            ask(about)
    assert len(site.requests) == 3
    assert len(api.list_comments(item)) == (how == "lose")


def test_a_pull_request_whose_reply_was_lost_can_be_found(site, api):
    create = partial(api.create_pull, site.name, "topic", "trunk", "Raise VAT", "")
    site.fail("POST", "/pulls$", "lose")
    with pytest.raises(UnavailableError):
        create()
    assert api.find_pull(site.name, "topic").number == site.pulls()[0]["number"]
    with pytest.raises(HostRejectedError, match="already exists"):
        create()


def test_a_label_that_somebody_has_just_made_will_do(site, api):
    site.before("POST", "/labels", lambda: site.label(site.open_issue("Fix"), "a/b c"))
    for _ in range(2):
        api.ensure_label("a/b c", "Long. " * 50)
    assert sent(site, "POST") == [422]
