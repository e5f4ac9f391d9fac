"""Findings that FORGE may mend or explain before a person is asked."""

from harness.checks.findings import escalate, note
from harness.tickets import change, change_events
from harness.tickets.change import ChangeState
from harness.tickets.ticket import SavedCommits
from sentinel.review import Review
from tests.unit.nexus.changes.test_transitions import Life


def finds(life, *names, verdict="needs_human"):
    judgement = life.judgement(verdict).replace(queries={name: f"See {name}." for name in names})
    return life.does(
        change_events.EvidenceJudged(judgement=judgement, how_to_answer="Mend or explain.")
    )


def hands_back(life, notes=""):
    head = life.ticket.commits.head
    return life.does(change_events.HandedOff(head=head, tree=head, notes=notes))


def is_reviewed(life):
    judgement = life.judgement("needs_human").replace(reason="It is odd.")
    return life.does(change_events.Reviewed(judgement=judgement))


def test_forge_is_asked_before_the_critic_and_a_person_sees_its_explanation():
    life = Life("verify")

    asked = finds(life, "a")
    assert (asked.work.step, asked.feedback) == ("revise", ("See a.", "Mend or explain."))
    assert hands_back(life, "The law says so.").work.step == "verify"
    assert finds(life, "a").work.step == "review"

    waiting = is_reviewed(life)
    assert (waiting.state, waiting.gate.name) == ("blocked", "review")
    assert waiting.reason.endswith("It is odd. FORGE explains (its own claim): The law says so.")
    assert life.decides("approve").state == "merging"


def test_a_mended_finding_needs_no_person_and_counts_as_no_rejection():
    life = Life("verify", limits={"review_rounds": 1})
    finds(life, "a")

    ticket = life.goes_on_to(None)

    assert (ticket.state, ChangeState.of(ticket).first_verdict) == ("approved", "approve")
    assert "review_rounds" not in ticket.strikes


def test_a_finding_that_survives_a_revision_is_not_sent_back_again():
    life = Life("verify")
    finds(life, "a")
    life.builds()

    assert finds(life, "a").work.step == "review"
    assert is_reviewed(life).reason.endswith("gave no explanation.")


def test_unchanged_work_is_not_sent_back_even_if_its_finding_is_worded_differently():
    life = Life("verify")
    finds(life, "a")
    hands_back(life, "It is meant.")

    assert finds(life, "b").work.step == "review"
    assert is_reviewed(life).reason.endswith("It is meant.")


def test_new_findings_are_forges_first_until_the_limit_and_then_a_persons():
    life = Life("verify", limits={"review_rounds": 2})

    for seen in ("a", "ab"):
        assert finds(life, *seen).feedback[:-1] == (f"See {seen[-1]}.",)
        life.builds()

    assert finds(life, "c").work.step == "review"
    assert is_reviewed(life).gate.name == "review"


def test_a_rejection_comes_first_and_unchanged_work_does_not_answer_it():
    life = Life("verify")

    assert finds(life, "a", verdict="reject").feedback == ("No.",)
    assert hands_back(life, "It is fine.").reason.startswith("The revision changed nothing.")


def test_an_explanation_outlasts_a_later_round():
    life = Life("verify")
    finds(life, "a")
    hands_back(life, "It is meant.")
    finds(life, "a")
    life.does(change_events.Reviewed(judgement=life.judgement("reject")))
    life.builds()
    finds(life, "a")

    assert is_reviewed(life).reason.endswith("It is meant.")


def test_a_persons_push_goes_straight_on():
    life = Life("verify")
    ours, pr = life.ticket.commits.head, change.PullRequest(number=1, head="theirs")
    life.does(
        change_events.PersonPushed(pr=pr, over=ours, onto=ours, commits=SavedCommits(head="theirs"))
    )

    assert finds(life, "a").work.step == "review"
    assert "FORGE" not in is_reviewed(life).reason


def test_a_finding_is_known_again_after_its_line_has_moved_and_a_note_is_no_query():
    def list_queries(*found):
        return Review(base="b", head="h", tree="t", found=found).queries

    at_3, at_9 = (escalate("test-loosened", f"Line {n} is weaker.", "a.py", n) for n in (3, 9))

    assert list(list_queries(at_3).values()) == ["a.py:3: Line 3 is weaker."]
    assert list_queries(at_3).keys() == list_queries(at_9).keys()
    assert not list_queries(note("test-loosened", "Declared."), escalate("test-lost", "Gone."))
