"""Who gets a check that has not passed: a rerun, FORGE, a person or nobody."""

from types import SimpleNamespace

import pytest

from harness.base.errors import InputError
from harness.config.repo_config import parse_config
from harness.hosts.api import CiRun
from harness.hosts.branch_rules import STATUS_NAME, BranchRules
from harness.tickets import change_events, events
from harness.tickets.change import ChangeState
from nexus.changes.merge_queue.eligibility import check_ci
from nexus.changes.transitions.common import update_change
from nexus.host_sync.ci import poll_ci
from tests.unit.nexus.changes.test_transitions import Life


class Scene:
    """A ticket's context and its code host, around the real flow. Its base passes `tests`."""

    def __init__(self, step="merge", required=(), ignore=()):
        self.life, self.required, self.time = Life(step), required, 0
        self.runs, self.reruns, self.refusal = [], [], ""
        self.hides_a_check = False
        self.registry, self.tip = self.life.registry, ""
        self.config = parse_config(f"ci.ignore = {list(ignore)}", "openflows.toml")
        self.mirror = SimpleNamespace(git=lambda *_: "base")
        self.store = SimpleNamespace(now=lambda: self.time)
        self.engine = SimpleNamespace(apply=lambda _, event, *__, **___: self.life.does(event))

    @property
    def ticket(self):
        return self.life.ticket

    @ticket.setter
    def ticket(self, ticket):
        self.life.ticket = ticket

    @property
    def change(self):
        return ChangeState.of(self.ticket)

    def report(self, name, outcome="failed", summary="", rerun_id=""):
        others = [run for run in self.runs if run.name != name]
        self.runs = [*others, CiRun(f"{name}:{rerun_id}", name, outcome, summary, "", rerun_id)]

    def list_ci_runs(self, commit):
        is_head = commit == self.ticket.commits.head
        return self.runs if is_head else [CiRun("0", "tests", "passed", "", "")]

    def get_branch_rules(self, _):
        return BranchRules(checks=tuple(self.required))

    def get_ci_log(self, run):
        return "" if run.name == "preview" else "assert 1 == 2"

    def has_unseen_red_check(self, _):
        return self.hides_a_check

    def rerun_ci(self, id):
        self.reruns.append(id)
        return self.refusal

    def check(self):
        return check_ci(self, self)

    def poll(self):
        poll_ci(self, self)
        return self.ticket


@pytest.mark.parametrize(
    ("run", "required", "goes_to"),
    [
        (("tests",), [], change_events.CiFailed),
        (("tests",), ["lint"], change_events.CiFailed),
        (("only-on-prs",), ["tests"], change_events.CiFailed),
        (("preview",), ["tests"], change_events.CiNeedsDecision),
        (("preview",), ["preview"], change_events.CiFailed),
        (("preview",), [STATUS_NAME], change_events.CiFailed),  # it may be the only CI there is
        (("license/cla",), [], change_events.CiNeedsDecision),
        (("clang",), [], change_events.CiFailed),
        (("Vercel", "failed", "Git author must have access"), [], change_events.CiNeedsDecision),
        (("tests", "cancelled"), [], change_events.CiNeedsDecision),
    ],
)
def test_forge_gets_only_what_an_edit_may_mend(run, required, goes_to):
    scene = Scene(required=required)
    scene.report(*run)

    assert type(scene.check().blocker) is goes_to


def test_a_rerun_is_asked_for_once_and_waited_for_but_not_for_ever():
    scene = Scene()
    scene.report("tests", rerun_id="7")
    scene.report("lint", rerun_id="7")

    assert [scene.check().blocker.kind for _ in range(2)] == ["checking"] * 2
    scene.time += 61
    assert (type(scene.check().blocker), scene.reruns) == (change_events.CiFailed, ["7"])

    scene.report("tests", "passed")
    scene.report("lint", "passed")
    assert scene.check() == (None, [], ("CI that passed only when it was rerun: lint, tests.",))


def test_a_refused_rerun_is_not_waited_for_nor_asked_for_again():
    scene = Scene()
    scene.refusal = "That needs actions=write."
    scene.report("tests", rerun_id="7")

    assert [type(scene.check().blocker) for _ in range(2)] == [change_events.CiFailed] * 2
    assert scene.reruns == ["7"]


def test_nothing_is_rerun_if_a_round_is_needed_anyway():
    scene = Scene()
    scene.report("tests", rerun_id="7")
    scene.report("jenkins")

    assert (scene.check().blocker.checks, scene.reruns) == (("tests", "jenkins"), [])


@pytest.mark.parametrize("outcome", ["failed", "pending", "cancelled"])
def test_an_ignored_check_is_named_and_holds_nothing_up_unless_it_is_required(outcome):
    scene = Scene(ignore=["codecov/*"])
    scene.report("codecov/patch", outcome)
    note = "CI that had not passed, and that openflows.toml ignores: codecov/patch."
    assert scene.check() == (None, [], (note,))

    scene.required = ["codecov/patch"]
    assert scene.check().blocker


@pytest.mark.parametrize("names", [["a"] * 101, ["a" * 201], [" "]])
def test_the_list_of_ignored_checks_has_limits(names):
    with pytest.raises(InputError, match=r"ci\.ignore"):
        parse_config(f"ci.ignore = {names}", "openflows.toml")


def test_what_forge_hands_back_goes_to_a_person_with_its_notes_and_the_merge_says_so():
    scene = Scene(None)
    scene.report("tests")
    head = scene.poll().commits.head
    scene.life.does(change_events.HandedOff(head=head, tree=head, notes="The mirror was down."))

    assert scene.poll().reason.endswith("(its own claim): The mirror was down.")
    asked = scene.ticket
    assert scene.poll() == asked

    scene.life.decides("approve")
    assert scene.check().notes == ("CI that had not passed, and that ada approved past: tests.",)
    scene.required = ["tests"]
    assert scene.check().blocker.required == ("tests",)


def test_a_new_patch_that_fails_goes_back_to_forge_until_its_rounds_are_spent():
    scene = Scene()
    scene.ticket = update_change(scene.ticket, ci_seen={"tests": "an earlier patch"})
    scene.report("tests")
    assert type(scene.check().blocker) is change_events.CiFailed

    last = scene.registry.limits.review_rounds - 1
    scene.ticket = scene.ticket.replace(strikes={"review_rounds": last})
    assert scene.check().blocker.causes == ("tests: FORGE has no round left for it.",)


def test_a_question_follows_the_checks_and_ends_with_the_last_pass():
    scene = Scene(None, required=["tests"])
    scene.report("tests", "cancelled")
    scene.report("cla", "pending")
    assert scene.poll().state == "approved"

    scene.report("cla")
    assert "requires tests, so no approval gets past it" in scene.poll().reason
    scene.report("tests", "pending")
    assert scene.poll().state == "blocked"
    scene.report("tests", "passed")
    assert scene.poll().reason.startswith("The repository's CI fails here: cla. Approve")
    scene.report("cla", "passed")
    assert scene.poll().state == "approved"


def test_a_ticket_that_is_blocked_for_something_else_is_left_alone():
    scene = Scene()
    blocked = scene.life.does(events.Blocked(reason="The token has expired."))
    scene.report("tests", rerun_id="7")

    assert (scene.poll(), scene.reruns) == (blocked, [])


def test_a_red_check_that_the_token_cannot_read_is_still_mentioned():
    scene = Scene()
    scene.report("tests", "passed")
    assert scene.check().notes == ()

    scene.hides_a_check = True
    assert "may not read other apps' checks" in scene.check().notes[0]
