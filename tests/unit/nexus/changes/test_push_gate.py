"""An approval at the push gate covers what the person was shown, and no more."""

from harness.tickets import change_events
from harness.tickets.change import ChangeState, review_subject
from harness.tickets.ticket import SavedCommits
from tests.unit.nexus.changes.test_transitions import Life

SECRETS = change_events.PushNeedsApproval(
    paths=("key.pem",), patch="list", secrets=("fingerprint",)
)
WORKFLOWS = change_events.PushNeedsApproval(paths=("ci.yml",), patch="diff")


def about_to_publish():
    life = Life("build")
    life.does(change_events.PushStarted(head="", title="t"))
    life.does(change_events.HandedOff(head="", tree="tree"))
    life.goes_on_to("publish")
    return life


def test_approving_secrets_does_not_approve_workflows():
    life = about_to_publish()
    life.does(SECRETS)
    approval = life.decision("approve")
    life.ticket = life.ticket.replace(commits=SavedCommits(head="head"))

    allowed = ChangeState.of(life.does(approval))

    assert (allowed.allowed_secrets, allowed.may_push) == (("fingerprint",), "")
    life.does(WORKFLOWS)
    assert life.refuses(approval, "has changed since")
    assert ChangeState.of(life.decides("approve")).may_push == "head"


def test_neither_approving_workflows_nor_rejecting_allows_a_secret():
    life = about_to_publish()
    life.does(WORKFLOWS)
    life.decides("approve")
    life.does(SECRETS)

    assert ChangeState.of(life.decides("reject", notes="It is real.")).allowed_secrets == ()


def test_a_merge_of_the_base_that_cannot_be_pushed_leaves_the_queue_for_the_gate():
    life = Life("merge")
    life.does(
        change_events.BaseMergedIn(
            subject=review_subject(life.ticket), commits=SavedCommits(head="merged")
        )
    )

    ticket = life.does(SECRETS)

    assert (ticket.state, ticket.gate.name, ChangeState.of(ticket).approval) == (
        "blocked",
        "push",
        "",
    )
