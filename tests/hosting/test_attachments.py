"""Files that are uploaded to an issue, and the issues that block it."""

from harness.hosts.api import ItemRef
from tests.hosts import MAINTAINER, OWNER


def test_only_the_issues_own_uploads_are_listed_and_each_is_read_within_a_limit(api, site):
    number = site.open_issue("Rates", "![Elsewhere](https://example.com/a.png)")
    comment = site.comment(number, "Like this.")
    site.attach(number, b"first")
    site.attach(number, b"second", comment, MAINTAINER)
    if site.kind == "gitea":  # the double always serves uploads as a private repository does
        site.call(OWNER, "PATCH", private=True)

    found = api.list_attachments(ItemRef.issue(number))

    assert [each.comment for each in found] == [0, comment]
    assert [api.download_attachment(each, 6) for each in found] == [b"first", b"second"]
    assert api.download_attachment(found[1], 5) is None


def test_only_open_issues_block(api, site):
    number, done, due = (site.open_issue(title) for title in ("Rates", "Done", "Due"))
    site.block(number, by=done)
    site.block(number, by=due)
    site.close(done)

    assert api.list_blocking_issues(number) == [(site.name, due)]
    assert api.list_blocking_issues(due) == []
