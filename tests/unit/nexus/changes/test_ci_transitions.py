"""What red CI does to a change, and which approval outlives it."""

import pytest

from harness.tickets import change_events, events
from harness.tickets.change import ChangeState, CiStop
from harness.tickets.ticket import Decision
from tests.unit.nexus.changes.test_transitions import Life

GREEN = change_events.CiRecovered(checks=("ci",))


def fails(life, check="ci"):
    head = life.ticket.commits.head
    return life.does(change_events.CiFailed(head=head, feedback=("Red.",), checks=(check,)))


def asks(life, check="ci", *, required=False):
    event = change_events.CiNeedsDecision(
        checks=(check,), reason="Red.", required=(check,) * required
    )
    return life.does(event)


def hands_back(life, **more):
    head = life.ticket.commits.head
    return life.does(change_events.HandedOff(head=head, tree=head, notes="Not mine.", **more))


@pytest.mark.parametrize(("step", "state"), [("merge", "merging"), (None, "approved")])
@pytest.mark.parametrize("required", [False, True])
def test_a_pass_frees_it_from_the_question_with_the_approval_that_it_had(step, state, required):
    life = Life(step)
    fails(life)
    assert hands_back(life).state == state
    assert asks(life, required=required).needs_a_decision != required

    ticket = life.does(GREEN)

    assert (ticket.state, ChangeState.of(ticket).doubted_ci) == (state, ())
    assert life.refuses(GREEN, "does not apply")


def test_a_pass_frees_it_from_a_round_that_blocked_and_from_no_other_block():
    life = Life("merge")
    fails(life)
    life.does(events.Blocked(reason="The job is flaky."))
    assert life.refuses(change_events.CiRecovered(checks=("another",)), "CI did not stop it")
    assert life.does(GREEN).state == "merging"

    life.does(events.Blocked(reason="The token has expired."))
    assert life.refuses(GREEN, "CI did not stop it")


@pytest.mark.parametrize(
    "event", [events.Paused(actor="ada"), events.GuidanceGiven(actor="ada", text="Rename it.")]
)
def test_a_pass_does_not_overtake_a_person(event):
    life = Life("merge")
    fails(life)
    life.does(events.Blocked(reason="The job is flaky."))
    life.does(event)

    assert life.refuses(GREEN, "waits for something else")


def test_an_approval_gets_past_only_what_its_question_named():
    life = Life("merge")
    asks(life, "preview")
    fails(life)
    assert ChangeState.of(hands_back(life)).doubted_ci == ()

    asks(life)
    assert ChangeState.of(life.decides("approve")).doubted_ci == ("ci",)


def test_an_edit_after_red_ci_needs_a_new_review_and_approval():
    life = Life("merge")
    fails(life)

    assert life.goes_on_to(None).state == "approved"
    assert CiStop.of(life.ticket) is None


def test_a_change_that_was_not_reviewed_yet_is_reviewed_when_it_comes_back_the_same():
    life = Life("review")
    fails(life)

    assert hands_back(life).work.step == "verify"


def test_guidance_that_forge_has_not_read_is_not_lost_with_a_round_for_ci():
    life = Life("merge")
    fails(life)
    life.does(events.GuidanceGiven(actor="ada", text="Rename it."))

    assert hands_back(life, guidance_read=0).state == "revising"


def test_a_rejection_at_the_question_ends_the_earlier_approval():
    life = Life("merge")
    asks(life)
    life.decides("reject", notes="Mend it.")

    assert "changed nothing" in hands_back(life).reason
    assert life.refuses(GREEN, "CI did not stop it")


def test_at_a_required_check_a_retry_keeps_the_approval_and_an_answer_does_not():
    life = Life("merge")
    asks(life, required=True)
    life.does(events.Retried())
    assert life.does(change_events.PullRequestUpdated()).state == "merging"

    reason = asks(life, required=True).reason
    life.does(events.Decided(decision=Decision.for_question(reason, "ada", "Look again.")))
    assert hands_back(life).state == "approved"
