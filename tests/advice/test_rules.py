"""Every rule that blocks a ticket, and each command that is then printed.

Events bring the ticket to its stop, and take it on afterwards. The commands are the real ones.
"""

import traceback
from collections.abc import Callable
from typing import NamedTuple

import pytest

from harness.base.errors import NotAllowedError
from harness.base.settings import Settings
from harness.changes.adopted_pulls import FIX_IS_READY
from harness.config.registry import build_registry
from harness.store.shared import open_store
from harness.tickets import change, change_events, events, flow
from harness.tickets.change import review_subject
from harness.tickets.story import ArchitectAsked, StoryProgress
from harness.tickets.ticket import BLOCKED, Decision, SavedCommits, Ticket
from harness.tickets.transition import apply_event
from nexus.changes.transitions.common import update_change
from nexus.features.discovery.next_work import FIND_NEXT_WORK
from nexus.features.discovery.state import records
from nexus.features.discovery.stories import release
from nexus.features.discovery.stories.architect import ArchitectAnswered
from nexus.features.discovery.stories.signoffs import SignOffFinished
from nexus.features.learning.benchmark.library_check import BenchmarkCompared, BenchmarkStarted
from tests.advice.reader import FILLED_IN, next_commands, type_in
from tests.advice.sources import PAGE, calls_of
from tests.catalog import CATALOG
from tests.discovery import SampleDiscovery

REGISTRY = build_registry({"limits": {"review_rounds": 6}})
PRIVATE = "PRIVATE /home/ada/output"  # stands for raw output, a path or an error
NEW = Ticket(id="T-1", tenant="repo", flow="change", title="weeks", base="trunk", branch="weeks")


def after(ticket, *happenings):
    """Each may be a function of the ticket."""
    for event in happenings:
        if ticket.work:
            ticket = ticket.replace(work=ticket.work.replace(worker="w"))
        event = event(ticket) if callable(event) else event
        ticket = apply_event(CATALOG.flows[ticket.flow], ticket, event, REGISTRY)
    return ticket


def judgement(ticket, verdict="approve", defects=0):
    feedback = (f"A test fails.\n{PRIVATE}",)
    about = {"subject": review_subject(ticket), "review": "r", "reason": "See for yourself."}
    return change.ReviewOutcome(verdict=verdict, feedback=feedback, defects=defects, **about)


def rejected(ticket):
    return change_events.EvidenceJudged(judgement=judgement(ticket, "reject", defects=1))


def decision(outcome, person=True, notes=""):
    def made(ticket):
        usual = Decision.at_gate(ticket.gate, "ada", outcome, notes)
        return events.Decided(decision=usual.replace(person=person))

    return made


def weighed(verdict):
    return lambda ticket: BenchmarkCompared(
        subject=review_subject(ticket), verdict=verdict, words=PRIVATE
    )


def hand_over(head):
    pr = change_events.PullRequestOpened(pr=change.PullRequest(number=1, head=head))
    return (
        events.CommitsSaved(commits=SavedCommits(head=head)),
        pr,
        change_events.HandedOff(head=head, tree=head),
    )


def all_going_well(ticket):
    """The events of a change's next step."""
    match step := ticket.work.step if ticket.work else ticket.state:
        case "plan":
            return [change_events.ContractProposed(contract="contract")]
        case "review_plan":
            return [decision("approve", person=False)]
        case "build" | "revise":
            return hand_over(f"head-{ticket.fence}")
        case "consult":
            return [ArchitectAnswered(answer="In memory.", record="docs/decisions/D1.md")]
        case "verify":
            return [change_events.EvidenceJudged(judgement=judgement(ticket))]
        case "review":
            return [change_events.Reviewed(judgement=judgement(ticket))]
        case "desk_check" | "regression" | "acceptance":
            return [SignOffFinished(by=step, subject=review_subject(ticket), bugs=())]
        case "publish":
            return [change_events.PullRequestUpdated()]
        case "commission":
            return [BenchmarkStarted(), events.DependenciesFinished()]
        case "weigh":
            return [weighed("passes")]
        case "approved":
            return [decision("approve")]
        case "merge":
            return [change_events.Merged(commit="c" * 40)]
    raise AssertionError(f"It has stopped: {ticket.reason}")


def at(step, ticket=None):
    """Where a change is once `step` is due, or is its state."""
    ticket = ticket or after(NEW.replace(state="planning"), events.Submitted())
    while step != (ticket.work.step if ticket.work else ticket.state):
        ticket = after(ticket, *all_going_well(ticket))
    return ticket


def until_it_blocks(step, event, ticket=None):
    ticket = at(step, ticket)
    for _ in range(200):
        if (ticket := after(at(step, ticket), event)).state == BLOCKED:
            return ticket
    raise AssertionError("It never blocks.")


def fault(ticket):
    return events.PlatformFaulted(fence=ticket.work.fence, reason=PRIVATE)


def improves_too_slowly(ticket):
    return change_events.EvidenceJudged(
        judgement=judgement(ticket, "reject", defects=99 - ticket.round)
    )


def base_moves(ticket):
    head = f"{ticket.commits.head}+"
    return change_events.BaseMergedIn(
        subject=review_subject(ticket), commits=SavedCommits(head=head)
    )


def unchanged():
    sent_back = after(at("verify"), rejected)
    return after(sent_back, *hand_over(sent_back.commits.head))


def in_the_library():
    return at("weigh", at("plan").replace(in_library=True))


def story():
    return update_change(
        at("build"), story=StoryProgress(id="S1", version="v", criteria={}, flag="s1")
    )


def discovery(*happenings, last="threats", step=FIND_NEXT_WORK.work):
    ticket = NEW.replace(flow="discovery", state="discovering", work=step, goal_usd=50)
    return after(ticket.with_flow_data(SampleDiscovery(last).project), *happenings)


def writing(ticket):
    return ticket.replace(work=CATALOG.steps["write_story"].work)


def story_sent_back():
    ticket = discovery(last="S1-test-plan")
    objection = records.StorySentBack(story="S1", role="qa", objections=("It cannot be tested.",))
    while ticket.state != BLOCKED:
        ticket = after(writing(ticket), objection)
    return ticket


def flag_turned_off():
    ticket = NEW.replace(flow="release", state="deploying", work=release.DEPLOY.work)
    return after(
        ticket.with_flow_data(release.ReleaseState(flag="s1")),
        release.ReleaseDeployed(commit="c" * 40),
        decision("approve"),
        release.FlagTurnedOn(environment="production", settles_in=0),
        release.ReleaseScanned(trouble=PRIVATE),
        release.FlagTurnedOff(),
    )


class Stop(NamedTuple):
    says: str  # in its reason, and on the page
    make: Callable[[], Ticket]
    leads_to: dict[str, str]  # each command that is printed -> the step or state that follows


def again(step, answer=None):
    return {"retry": step, "answer": answer or step, "cancel": "cancelled"}


def decided(step):
    return {"approve": step, "reject": "revise"}


AT_THE_PLAN_GATE = {"approve": "build"}
STOPS = [
    # In any flow.
    Stop(
        "attempts failed",
        lambda: until_it_blocks("build", events.AttemptFailed(reason=PRIVATE)),
        again("build"),
    ),
    Stop("faults", lambda: until_it_blocks("verify", fault), again("verify", "revise")),
    Stop(
        "Gave up waiting",
        lambda: until_it_blocks("plan", events.Postponed(reason=PRIVATE)),
        again("plan"),
    ),
    Stop(
        "A question",
        lambda: after(at("build"), events.Blocked(reason="A question", asked=True)),
        again("build"),
    ),
    Stop(
        "Held:", lambda: after(at("build"), events.InputsStale(reason="Held: S1 has changed.")), {}
    ),
    Stop(
        "Paused by",
        lambda: after(
            at("build"), events.Paused(actor="ada"), events.AttemptFailed(reason=PRIVATE)
        ),
        {"resume": "build", "cancel": "cancelled"},
    ),
    # A change.
    Stop(
        "The plan was sent back",
        lambda: until_it_blocks("review_plan", decision("reject", False)),
        again("plan") | AT_THE_PLAN_GATE,
    ),
    Stop(
        "has amended its contract",
        lambda: until_it_blocks("build", change_events.ContractProposed(contract="new")),
        again("review_plan") | AT_THE_PLAN_GATE,
    ),
    Stop(
        "Not approved in", lambda: until_it_blocks("verify", improves_too_slowly), again("revise")
    ),
    Stop("It is not improving", lambda: until_it_blocks("verify", rejected), again("revise")),
    Stop("The revision changed nothing", unchanged, again("revise")),
    Stop(
        "SENTINEL needs your judgement",
        lambda: after(
            at("review"), lambda t: change_events.Reviewed(judgement=judgement(t, "needs_human"))
        ),
        decided("merge"),
    ),
    Stop(
        "not pushed until you approve",
        lambda: after(at("merge"), change_events.PushNeedsApproval(paths=("ci.yml",), patch="p")),
        decided("publish"),
    ),
    Stop(
        "may not push to",
        lambda: after(
            at("merge"), change_events.PushNeedsApproval(paths=(), patch="p", fork="eve/shop")
        ),
        decided("publish"),
    ),
    Stop(
        "The fix is ready",
        lambda: after(at("merge"), events.Blocked(reason=FIX_IS_READY, public=FIX_IS_READY)),
        {"retry": "merge", "cancel": "cancelled"},
    ),
    Stop(
        "rejected it without notes",
        lambda: after(at("approved"), decision("reject")),
        again("revise"),
    ),
    Stop(
        "Approve to merge it all the same",
        lambda: after(
            at("merge"), change_events.CiNeedsDecision(checks=("ci",), reason="CI is red.")
        ),
        decided("merge"),
    ),
    Stop(
        "no approval gets past it",
        lambda: after(
            at("merge"),
            change_events.CiNeedsDecision(checks=("ci",), required=("ci",), reason="Red."),
        ),
        again("publish", "revise"),
    ),
    Stop(
        "Sync fork",
        lambda: after(at("merge"), events.Blocked(reason="Press `Sync fork` there. Then retry.")),
        again("merge", "revise"),
    ),
    Stop(
        "before the branch could be merged",
        lambda: until_it_blocks("merge", base_moves),
        again("merge", "revise"),
    ),
    Stop(
        "CI has not finished",
        lambda: until_it_blocks("merge", change_events.MergeBlocked(reason="CI has not finished.")),
        again("merge", "revise"),
    ),
    Stop(
        "taken out of the merge queue",
        lambda: after(
            at("merge"), events.Blocked(reason="The PR was taken out of the merge queue.")
        ),
        again("merge", "revise"),
    ),
    Stop(
        "has asked the architect",
        lambda: until_it_blocks("build", ArchitectAsked(question="Where?"), story()),
        again("consult"),
    ),
    Stop(
        "The benchmark:",
        lambda: after(in_the_library(), weighed("unknown")),
        again("commission", "revise"),
    ),
    Stop("The benchmark:", lambda: after(in_the_library(), weighed("worse")), again("revise")),
    # A discovery, and a release.
    Stop("was sent back", story_sent_back, again("take_stock")),
    Stop(
        "A question",
        lambda: after(writing(discovery()), events.Blocked(reason="A question", asked=True)),
        again("take_stock"),
    ),
    Stop(
        "a retry opens the gate again",
        lambda: discovery(records.GateReached(gate="rules", covers=("rules",)), decision("reject")),
        again("take_stock"),
    ),
    Stop(
        "came to nothing",
        lambda: discovery(records.ChildFailed(created=1, reason=f"T-2 came to nothing. {PRIVATE}")),
        again("take_stock"),
    ),
    # `test_obstacles.py` raises the budget.
    Stop(
        "discover --budget USD",
        lambda: discovery(
            records.ChildTicketsAwaited(tickets=()), events.BudgetExhausted(reason="It is spent.")
        ),
        {"discover": "", "cancel": "cancelled"},
    ),
    Stop("is off again", flag_turned_off, {"retry": "deploy", "cancel": "cancelled"}),
]
every_stop = pytest.mark.parametrize("stop", STOPS, ids=lambda stop: stop.says)


def test_every_rule_that_blocks_has_a_row(monkeypatch):
    reached, settled = set(), flow._clear_step

    def spy(ticket, state, reason):
        reached.update((frame.filename, frame.lineno) for frame in traceback.extract_stack())
        return settled(ticket, state, reason)

    monkeypatch.setattr(flow, "_clear_step", spy)
    for stop in STOPS:
        stop.make()

    rules = calls_of("block", flow.__name__)
    rules += calls_of("block_at_review_gate", "nexus.changes.transitions.common")
    assert len(rules) > 20
    assert [str(call) for call in rules if (str(call.path), call.line) not in reached] == []


@every_stop
def test_it_is_on_the_page_and_its_public_reason_has_nothing_private(stop):
    ticket = stop.make()
    assert ticket.state == BLOCKED
    assert stop.says in ticket.reason
    assert stop.says in PAGE.read_text()
    assert PRIVATE not in ticket.public_reason


@every_stop
def test_each_printed_command_moves_it_on(world, worker, stop):
    world.openflows("tenant", "add", "repo")
    world.openflows("pause")  # its commits and its blobs are made up, so no step may run
    with open_store(Settings(world.env)) as store:

        def blocked_afresh():
            made = stop.make().replace(id=store.tickets.next_id())
            store.tickets.commit(
                made, events.Submitted(), lambda _: made, actor="", lease_seconds=9
            )
            commands = next_commands(world.openflows("inbox").out)
            return made.id, {command.split()[1]: command for command in commands}

        assert blocked_afresh()[1].keys() == stop.leads_to.keys()
        for verb, expected in (each for each in stop.leads_to.items() if each[1]):
            name, printed = blocked_afresh()

            type_in(world, printed[verb])

            ticket = store.tickets.get(name)
            assert (ticket.work.step if ticket.work else ticket.state) == expected, verb
            if "TEXT" in printed[verb]:
                assert FILLED_IN["TEXT"] in ticket.guidance[-1]
            if ticket.flow == "change" and not ticket.finished:
                assert at("merged", ticket).finished


def test_an_answer_goes_to_a_critic_that_would_read_it_and_otherwise_to_forge():
    stopped = until_it_blocks("review", fault)
    answer = events.Decided(decision=Decision.for_question(stopped.reason, "ada", "Use ISO weeks."))

    def reader(runtime):
        registry = build_registry({"agents": {"sentinel": {"runtime": runtime}}})
        return apply_event(CATALOG.flows["change"], stopped, answer, registry).work.step

    assert (reader("claude-code"), reader("none")) == ("review", "revise")


@pytest.mark.parametrize(
    "make",
    [
        flag_turned_off,
        lambda: update_change(until_it_blocks("merge", fault), landing="c" * 40),
        lambda: update_change(until_it_blocks("verify", fault), is_paperwork=True),
        lambda: after(
            NEW.replace(flow="goal", state="delivering", work=CATALOG.steps["wrap_up"].work),
            events.Blocked(reason="No."),
        ),
        lambda: after(NEW.replace(flow="pull"), events.Submitted(), events.Blocked(reason="No.")),
    ],
    ids=["a release", "maybe merged", "a discovery's files", "a judged goal", "another's PR"],
)
def test_an_answer_that_no_agent_could_read_is_refused(make):
    answer = events.Decided(decision=Decision.for_question("", "ada", "Use ISO weeks."))
    with pytest.raises(NotAllowedError, match=r"No agent would read .* `openflows retry T-1`"):
        after(make(), answer)
