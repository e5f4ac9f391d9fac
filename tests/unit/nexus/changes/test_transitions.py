"""Each rule of a change's life, by itself. The random walks see only what leads to a bad merge."""

import pytest

from harness.base.errors import NotAllowedError
from harness.config.registry import build_registry
from harness.tickets import change, change_events, events
from harness.tickets.change import ChangeState, review_subject
from harness.tickets.ticket import Decision, SavedCommits, Ticket
from harness.tickets.transition import apply_event
from nexus.changes.transitions.common import is_cleared, update_change
from nexus.views.progress import exit_status
from nexus.views.summaries import next_commands
from tests.catalog import CHANGE

OTHER = "other-head:contract"


class Life:
    """One ticket, taken through an honest life up to `step`, which is then running."""

    def __init__(self, step, **registry):
        self.registry = build_registry(registry)
        self.ticket = Ticket(id="T-1", tenant="t", flow="change", title="t", base="b", branch="x")
        self.does(events.Submitted())
        self.goes_on_to(step)

    def goes_on_to(self, step):
        """A `step` of None is the wait for a person."""
        while (work := self.ticket.work) and work.step != step:
            match work.step:
                case "plan":
                    self.does(change_events.ContractProposed(contract="contract"))
                case "review_plan":
                    self.decides("approve", person=False)
                case "build" | "revise":
                    self.builds()
                case "verify":
                    self.does(change_events.EvidenceJudged(judgement=self.judgement()))
                case "review":
                    self.does(change_events.Reviewed(judgement=self.judgement()))
        if step == "merge" and not self.ticket.work:
            self.decides("approve")
        return self.ticket

    def does(self, event):
        """Whatever step is due next is claimed at once."""
        self.ticket = apply_event(CHANGE, self.ticket, event, self.registry)
        if (work := self.ticket.work) and not work.worker:
            self.does(events.Claimed(fence=work.fence, step=work.step, worker="w"))
        return self.ticket

    def refuses(self, event, words):
        with pytest.raises(NotAllowedError, match=words):
            self.does(event)
        return True

    def builds(self):
        head = f"head-{self.ticket.round}"
        self.does(events.CommitsSaved(commits=SavedCommits(head=head)))
        self.does(change_events.PullRequestOpened(pr=change.PullRequest(number=1, head=head)))
        self.does(change_events.HandedOff(head=head, tree=head))

    def judgement(self, verdict="approve", subject=""):
        subject = subject or review_subject(self.ticket)
        return change.ReviewOutcome(subject=subject, verdict=verdict, review="r", feedback=("No.",))

    def decision(self, outcome, **changed):
        usual = Decision.at_gate(self.ticket.gate, "ada", outcome, "")
        return events.Decided(decision=usual.replace(**changed))

    def decides(self, outcome, **changed):
        return self.does(self.decision(outcome, **changed))


@pytest.mark.parametrize(
    ("changed", "words"),
    [
        ({"subject": OTHER}, "has changed since"),
        ({"gate": "push"}, "push gate is not open"),
        ({"person": False}, "Only a person"),
    ],
)
def test_only_a_persons_decision_on_this_gate_and_this_work_queues_a_merge(changed, words):
    life = Life(None)

    assert life.refuses(life.decision("approve", **changed), words)
    assert life.decides("approve").state == "merging"


def test_an_agent_cannot_wake_a_blocked_ticket_by_deciding():
    life = Life("review_plan")
    life.does(events.Blocked(reason="Why?"))

    assert life.refuses(life.decision("approve", person=False), "only a person")
    assert life.decides("approve").state == "building"


def test_failed_attempts_add_up_over_steps_and_block_at_the_limit():
    life, failure = Life("plan", limits={"attempts": 2}), events.AttemptFailed(reason="It died.")

    assert life.does(failure).state == "planning"
    life.goes_on_to("build")
    assert life.does(failure).reason == "2 attempts failed, which is the limit. The last: It died."


def test_faults_are_not_held_against_the_agent_and_have_a_limit_of_their_own():
    life = Life("plan", limits={"faults": 2})

    def fault():
        return life.does(events.PlatformFaulted(fence=life.ticket.fence, reason="No disk."))

    assert (fault().strikes, life.ticket.setback) == ({"faults": 1}, "")
    assert fault().state == "blocked"


def test_an_outage_is_waited_out_for_only_so_long():
    life = Life("plan", limits={"wait_minutes": 1})

    states = [life.does(events.Postponed(reason="Away.")).state for _ in range(5)]

    assert states == ["planning"] * 4 + ["blocked"]  # after 5, 5, 10 and 20 seconds


def test_news_of_an_earlier_attempt_does_not_end_the_present_one():
    life = Life("build")
    stale = events.Interrupted(fence=life.ticket.fence - 1, worker="w", reason="Gone.")

    assert life.refuses(stale, "superseded")


def test_a_finished_ticket_stays_as_it_ended():
    life = Life("merge")
    life.does(change_events.Merged(commit="m"))

    assert life.refuses(events.Cancelled(actor="ada"), "already merged")


@pytest.mark.parametrize(
    ("actor", "cause", "counts"),
    [("T-8", "parent", False), ("T-8", "withdrawal", False), ("T-800", "request", True)],
)
def test_only_a_person_who_cancels_approved_work_counts_against_sentinel(actor, cause, counts):
    life = Life(None)
    life.ticket = life.ticket.replace(lineage=("T-8",))

    life.does(events.Cancelled(actor=actor, cause=cause))

    assert ChangeState.of(life.ticket).was_refused is counts


def test_a_step_reports_only_its_own_kind_of_result():
    life = Life("review")

    assert life.refuses(change_events.EvidenceJudged(judgement=life.judgement()), "does not apply")


def test_evidence_about_other_work_is_refused():
    life = Life("verify")

    assert life.refuses(
        change_events.EvidenceJudged(judgement=life.judgement(subject=OTHER)), "other work"
    )


@pytest.mark.parametrize("level", ["approved_contract", "evidence", "review", "approval"])
def test_every_level_must_vouch_for_this_very_work(level):
    life = Life("merge")
    stale = life.judgement(subject=OTHER) if level in ("evidence", "review") else OTHER

    assert is_cleared(life.ticket)
    assert not is_cleared(update_change(life.ticket, **{level: stale}))


def test_the_last_round_blocks():
    life = Life("verify", limits={"review_rounds": 2})

    assert (
        life.does(change_events.EvidenceJudged(judgement=life.judgement("reject"))).state
        == "revising"
    )
    life.goes_on_to("review")
    assert life.does(change_events.Reviewed(judgement=life.judgement("reject"))).state == "blocked"


def test_running_out_of_rounds_names_the_open_findings_and_a_retry_grants_more():
    life = Life("verify", limits={"review_rounds": 2})
    for _ in range(2):
        life.goes_on_to("verify")
        life.does(change_events.EvidenceJudged(judgement=life.judgement("reject")))

    assert life.ticket.reason == "Not approved in 2 rounds. Still open: No."
    assert "openflows retry T-1" in next_commands(life.ticket)

    life.does(events.Retried())
    life.goes_on_to("verify")
    assert (
        life.does(change_events.EvidenceJudged(judgement=life.judgement("reject"))).state
        == "revising"
    )
    life.goes_on_to("merge")
    assert life.does(change_events.Merged(commit="m")).state == "merged"


@pytest.mark.parametrize(("approval", "state"), [("human", "approved"), ("auto", "merging")])
def test_the_registry_can_approve_in_a_persons_place(approval, state):
    life = Life("review", merge={"approval": approval})

    assert life.does(change_events.Reviewed(judgement=life.judgement())).state == state


def test_blocked_wins_over_waiting_in_the_exit_status():
    waiting, stuck = Life(None).ticket, Life("plan").does(events.Blocked(reason="no"))

    assert (waiting.state, stuck.state) == ("approved", "blocked")
    assert (exit_status([waiting]), exit_status([waiting, stuck.replace(id="T-2")])) == (3, 1)


def test_the_critic_cannot_overrule_the_evidence_and_a_retry_is_no_answer():
    life = Life("verify", merge={"approval": "auto"})
    life.does(change_events.EvidenceJudged(judgement=life.judgement("needs_human")))

    assert life.does(change_events.Reviewed(judgement=life.judgement())).gate.name == "review"
    assert life.refuses(events.Retried(), "waits for a decision")


def test_once_a_person_has_asked_for_changes_no_policy_approves_in_their_place():
    life = Life("merge", merge={"approval": "auto"})
    life.does(change_events.ChangesRequested(actor="ada", feedback=("Rename it.",)))
    life.goes_on_to("review")

    assert life.does(change_events.Reviewed(judgement=life.judgement())).state == "approved"


def test_an_amended_contract_needs_new_red_proof_and_amendments_are_capped():
    life = Life("build", limits={"plan_rounds": 1})
    life.does(change_events.RedProved(proof=change.RedProofRef(commit="c", blob="b"), summary="t"))

    assert ChangeState.of(life.does(change_events.ContractProposed(contract="second"))).red is None
    life.goes_on_to("build")
    assert life.does(change_events.ContractProposed(contract="third")).state == "blocked"


def test_an_amendment_that_changes_no_frozen_test_keeps_the_red_proof():
    life, proof = Life("build"), change.RedProofRef(commit="c", blob="b")
    life.does(change_events.RedProved(proof=proof, summary="t"))

    state = ChangeState.of(
        life.does(change_events.ContractProposed(contract="second", keeps_red=True))
    )

    assert (state.red, state.earlier_red) == (proof, ())


@pytest.mark.parametrize(("outcome", "step"), [("approve", "review"), ("reject", "plan")])
def test_a_change_that_outgrows_an_unread_contract_has_it_read_before_the_critic(outcome, step):
    life = Life("plan")
    decision = Decision(gate="planning", subject="small", actor="code", outcome="approve")
    life.does(
        change_events.ContractApproved(decision=decision, files=(), is_unread=True, in_attempt=True)
    )
    assert (life.ticket.work.step, life.ticket.fence) == ("build", 1)
    life.goes_on_to("verify")

    life.does(change_events.EvidenceJudged(judgement=life.judgement(), outgrew_contract=True))
    assert life.ticket.work.step == "review_plan"
    life.decides(outcome, person=False)

    assert (life.ticket.work.step, ChangeState.of(life.ticket).approved_by_code) == (step, False)


def test_what_is_said_while_a_plan_is_read_after_its_build_reaches_forge():
    life = Life("verify")
    life.does(change_events.EvidenceJudged(judgement=life.judgement(), outgrew_contract=True))

    life.does(events.GuidanceGiven(actor="ada", text="Rename it."))

    assert life.decides("approve", person=False).work.step == "build"


def test_a_request_for_changes_does_not_take_a_paused_ticket_past_its_plan():
    life = Life("plan")
    queued = Ticket(id="T-1", tenant="t", flow="change", title="t", base="b", branch="x")
    life.ticket = apply_event(CHANGE, queued, events.Submitted(), life.registry)
    life.does(events.Paused(actor="ada"))

    assert life.refuses(
        change_events.ChangesRequested(actor="ada", feedback=("No.",)), "not approved"
    )
    assert life.does(events.Unpaused()).work.step == "plan"


def test_only_the_published_head_is_handed_over():
    life = Life("build")
    life.does(events.CommitsSaved(commits=SavedCommits(head="unpublished")))

    assert life.refuses(change_events.HandedOff(head="unpublished", tree="t"), "that was offered")


def test_a_merge_names_the_work_that_was_cleared():
    assert Life("merge").refuses(
        change_events.MergeStarted(subject=OTHER, commit="m"), "not cleared"
    )


def test_a_base_that_keeps_moving_is_followed_only_so_often():
    life = Life("merge")

    def follow(times):
        commits = SavedCommits(head=f"update-{times}")
        return life.does(
            change_events.BaseMergedIn(subject=review_subject(life.ticket), commits=commits)
        )

    assert [follow(times).state for times in range(21)] == ["merging"] * 20 + ["blocked"]


def test_ci_sends_back_only_the_present_head_and_nothing_that_may_have_landed():
    life = Life("merge")
    failure = change_events.CiFailed(head=life.ticket.commits.head, feedback=("Red.",))

    assert life.refuses(failure.replace(head="earlier"), "another commit")
    life.does(change_events.MergeStarted(subject=review_subject(life.ticket), commit="m"))
    assert life.refuses(failure, "may be merged already")


@pytest.mark.parametrize("is_blocked", [False, True])
def test_a_merge_moves_to_the_queue_of_its_renamed_base(is_blocked):
    life = Life("merge")
    if is_blocked:
        life.does(events.Blocked(reason="Wait."))
    renamed = events.BaseRenamed(old=life.ticket.base, new="next")

    ticket = life.does(renamed)

    assert (ticket.work or ticket.suspended.work).lock == f"{ticket.tenant}/next"
    assert life.refuses(renamed, "is next")


@pytest.mark.parametrize(
    ("event", "cause"),
    [
        (
            change_events.MergeRejected(tip="t", feedback=("It conflicts.\nraw output",)),
            "It conflicts.",
        ),
        (
            change_events.CiFailed(head="head-1", feedback=("lint fails.\nraw output",)),
            "lint fails.",
        ),
        (change_events.ChangesRequested(actor="bo", feedback=("No.",)), "bo asked for changes."),
        (change_events.RulesChanged(), "The base branch's rules now ask more of it."),
    ],
)
def test_a_change_that_comes_back_says_why_first_until_it_is_approved_again(event, cause):
    life, note = Life("merge"), f"It came back after its approval. {cause}"

    assert life.does(event).public_reason == note
    ticket = life.goes_on_to(None)
    assert ticket.reason == ticket.public_reason == f"{note} SENTINEL approves."
    assert life.decides("approve").reason == ChangeState.of(life.ticket).came_back == ""
