"""Raw output, paths and errors stay off the code host, and `show` has them."""

import json

import pytest

from harness.store import keys
from tests.repository import QUICK_CONFIG
from tests.scenarios.hosted.project import on_github

pytestmark = on_github
# No rule of the secret scan matches it. It is split, so that only running the command shows it.
PRINT, PRINTED = "echo corp-$((6 * 7))-internal", "corp-42-internal"
POINTER = "`openflows show T-1` has the details."


def everything_posted(project, issue):
    site = project.site
    pulls = [(p, site.reviews(p["number"]), site.statuses(p["head"])) for p in site.pulls()]
    return str([site.comments(issue), pulls])


def test_an_agents_last_output_is_not_posted_and_the_posted_command_goes_on(project):
    project.serve()
    issue = project.label(plan=f"{PRINT}; exit 1")
    project.reaches("blocked")

    assert "attempts failed, which is the limit." in project.status(issue)
    assert POINTER in project.status(issue)
    assert PRINTED not in everything_posted(project, issue)
    assert PRINTED in project.openflows("show", "T-1").out

    project.world.play("weeks")
    assert "comment `/openflows retry`" in project.status(issue)
    project.site.comment(issue, "/openflows retry")
    project.reaches("approved")


@pytest.mark.parametrize(
    ("config", "says"),
    [
        (f"setup = '{PRINT}; false'\n{QUICK_CONFIG}", "The step "),
        (f"{QUICK_CONFIG}[[checks]]\nname = 'lint'\nrun = '{PRINT}; ! ls weeks.py'", "`lint`"),
    ],
    ids=["setup", "a check"],
)
def test_nor_is_the_output_of_the_repositorys_commands(project, config, says):
    project.world.configure(limits={"faults": 1, "review_rounds": 1})
    project.push("trunk", {"openflows.toml": config})
    project.serve()
    issue = project.label()
    project.reaches("blocked")

    assert says in project.status(issue)
    assert "openflows show T-1" in everything_posted(project, issue)
    assert PRINTED not in everything_posted(project, issue)
    assert PRINTED in project.openflows("show", "T-1").out


def test_nor_is_a_reason_that_was_stored_before_there_were_public_ones(project):
    project.serve()
    issue = project.label(plan="h status set blocked --reason 'Which weeks?'")
    stored = project.reaches("blocked").model_dump(mode="json", exclude={"public_reason"})
    assert "Which weeks?" in project.status(issue)
    assert POINTER not in project.status(issue)

    old = stored | {"reason": f"Its last output: {PRINTED}"}
    project.store.connection.client.set(keys.TenantKeys("acme").ticket("T-1"), json.dumps(old))
    project.settle(issue)

    assert POINTER in project.status(issue)
    assert PRINTED not in everything_posted(project, issue)
