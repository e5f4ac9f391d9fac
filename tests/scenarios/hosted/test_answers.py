"""An answer is posted as text, and closes no issue."""

from tests.scanning import token
from tests.scenarios.hosted.project import on_github
from tests.world import Feature

pytestmark = on_github
WEEKS = Feature("weeks")


def test_the_issue_stays_open_and_its_standing_label_starts_nothing(project):
    project.serve()
    conclude = "h pr opened\nh conclude --notes 'See <b>it</b>, @maintainer.'"
    issue = project.label(build=WEEKS.red + WEEKS.code() + conclude)
    project.reaches("answered")
    project.until(lambda: not project.site.pulls()[0]["open"], "the PR closed")

    status = project.status(issue)
    assert "T-1 is answered" in status
    assert "See \\<b\\>it\\</b\\>, @\u2060maintainer." in status
    assert "put the label on afresh" in status
    assert project.world.show()["branch"] in project.site.branches()
    project.stop()
    project.openflows("run", f"--repo={project.site.name}")
    assert project.site.is_open(issue)
    assert project.world.states() == ["answered"]


def test_an_answer_that_may_hold_a_secret_is_not_posted(project):
    project.serve()
    secret = token()
    issue = project.label(plan=f"h conclude --notes 'The token is {secret}'")
    project.reaches("answered")

    assert "may hold a secret" in project.status(issue)
    assert secret not in str(project.site.comments(issue))
