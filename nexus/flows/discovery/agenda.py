"""Take stock, and find the first thing that is missing, stale or undecided.

This runs between any two steps, and remembers nothing. So a rerun does only what is left to do.
"""

from collections.abc import Sequence

from harness.errors import Fault
from harness.records.change import ApprovedInAdvance, Change
from harness.records.events import Event, Retried
from harness.records.reason import public
from harness.records.ticket import PLATFORM, Ticket
from harness.steps.attempt import Attempt
from harness.steps.leaks import require_no_leak
from harness.steps.step import PlatformStep
from harness.text import one_line
from nexus.flows.discovery import edits, filing
from nexus.flows.discovery.asking import from_a_person
from nexus.flows.discovery.documents.delivery import Iterations, Rules
from nexus.flows.discovery.documents.worth import Verdict
from nexus.flows.discovery.facts import (
    CONCLUDED,
    LAUNCHED,
    SHORT,
    Adopted,
    Asked,
    Assigned,
    Awaiting,
    Ended,
    FellShort,
    GateReached,
    Origin,
    Project,
    Written,
)
from nexus.flows.discovery.governance import GATES, ITERATION, LAUNCH, RULES, applies
from nexus.flows.discovery.kinds import FIXED, PERSON, Slot, in_order, of_a_story
from nexus.flows.discovery.orders import (
    PAPERS,
    RELEASE_FLOW,
    UNRELEASED,
    ZERO,
    Order,
    children_of,
    latest_orders,
    made_from,
    version_of,
)
from nexus.flows.discovery.shelf import Draft
from nexus.flows.discovery.staleness import statuses
from nexus.flows.discovery.writing import shelf_of
from nexus.flows.story.holding import why_it_is_held

_BEFORE_DELIVERY = list(GATES)[: list(GATES).index(ITERATION)]


def _take_stock(attempt: Attempt) -> Event:
    shelf, host = shelf_of(attempt), attempt.host
    if not shelf.project.artifacts["rules"].file and host.is_empty():
        commit = filing.commit_of(attempt, shelf, ["rules"], "")
        require_no_leak(attempt, commit, "")
        attempt.require_lease()
        if not host.land(attempt.ticket.base, "", commit):
            raise Fault(f"{attempt.ticket.base} was begun while the platform was beginning it.")
    # Before the tip is fetched, so that the files of whatever has merged are in it.
    children = children_of(attempt.store, attempt.ticket)
    if read := edits.read(shelf, attempt.mirror, attempt.tip, attempt.keep):
        attempt.record(read)
    shelf = shelf_of(attempt)
    rules, project = shelf.get("rules", Rules), shelf.project
    is_agreed = statuses(project)["rules"] == "confirmed"
    if is_agreed and (rules.level, rules.mode) != (project.level, project.mode):
        attempt.record(Adopted(level=rules.level, mode=rules.mode))
    gone = _tend(attempt, children)
    return _Agenda(attempt, [gone.get(child.id, child) for child in children]).first()


def _tend(attempt: Attempt, children: Sequence[Ticket]) -> dict[str, Ticket]:
    """See to the tickets that are under way. Returns those that are outdated, as they now stand."""
    project, outdated = Project.of(attempt.ticket), []
    status, person = statuses(project), project.approves_merges
    for what, order in latest_orders(children).items():
        if what == PAPERS or order.ticket.finished:
            continue
        if what != ZERO and what not in project.artifacts:
            outdated.append(order)
        elif any(status.get(name) != "confirmed" for name in made_from(what)):
            continue
        elif order.version != version_of(project, what):
            outdated.append(order)
        else:
            change = Change.of(order.ticket)
            if person and not (change.standing_approver or change.wants_a_person):
                filing.tell(attempt, order, ApprovedInAdvance(actor=person))
            if order.ticket.is_held and not why_it_is_held(project, order.ticket):
                filing.tell(attempt, order, Retried())
    return {order.ticket.id: filing.withdraw(attempt, order) for order in outdated}


class _Agenda:
    def __init__(self, attempt: Attempt, children: Sequence[Ticket]) -> None:
        self._attempt, self._shelf, self._children = attempt, shelf_of(attempt), children
        self._project, self._orders = self._shelf.project, latest_orders(children)
        self._status = statuses(self._project)

    def first(self) -> Event:
        return self._discovery() or self._delivery() or self._launch()

    def _discovery(self) -> Event | None:
        project, unseen = self._project, list[Slot]()
        slots = [slot for slot in in_order({*FIXED, *project.artifacts}) if not slot.story]
        for phase in _BEFORE_DELIVERY:
            unseen += (slot for slot in slots if slot.phase == phase)
            if move := self._write(unseen):
                return move
            verdict = self._shelf.get("verdict", Verdict) if phase == "evidence" else None
            said = (
                f"The verdict is: {verdict.verdict}. Next: {verdict.next_step}" if verdict else ""
            )
            stops = verdict is not None and verdict.verdict != "build"
            if stops or applies(phase, project.level, project.mode):
                if move := self._decide(phase, unseen, said):
                    return move
                # The first rules need no pull request of their own.
                if (phase != RULES or project.artifacts[RULES].file) and (move := self._land()):
                    return move
                unseen = []
            if stops:
                for order in self._orders.values():
                    filing.withdraw(self._attempt, order)
                again = "`openflows discover` takes it up again, with a new idea or --evidence."
                return Ended(state=CONCLUDED, words=f"{said}\n{again}")
        return None

    def _delivery(self) -> Event | None:
        zero = "Iteration zero sets up CI, scanners, a test environment and one acceptance test."
        if move := self._iteration(zero, {ZERO: [FIXED["pipeline"]]}):
            return move
        for each in self._shelf.get("iterations", Iterations).iterations:
            work = {story: of_a_story(story) for story in each.stories}
            if move := self._iteration(f"{each.id}: {each.aim}", work):
                return move
        return None

    def _launch(self) -> Event:
        slots = [FIXED["metrics"]]
        move = self._await([each for each in self._children if each.flow == RELEASE_FLOW])
        again = "When a metric calls for it: openflows discover --revisit PHASE"
        return (
            move
            or self._write(slots)
            or self._decide(LAUNCH, slots)
            or self._land()
            or Ended(state=LAUNCHED, words=f"Every story is built. See {slots[0].path}.\n{again}")
        )

    def _write(self, slots: Sequence[Slot]) -> Event | None:
        for slot in (slot for slot in slots if self._status.get(slot.name, "stale") == "stale"):
            if slot.role != PERSON:
                return Assigned(artifact=slot.name)
            if isinstance(found := from_a_person(self._shelf, slot.name), Asked):
                return found
            draft, origin = Draft(self._shelf, slot, found), Origin(by=self._project.replier)
            self._attempt.keep(draft.content)
            return Written(name=slot.name, artifact=draft.as_artifact(origin))
        return None

    def _decide(self, gate: str, slots: Sequence[Slot], about: str = "") -> Event | None:
        covers = tuple(slot.name for slot in slots if self._status[slot.name] != "confirmed")
        return GateReached(gate=gate, covers=covers, about=about) if covers else None

    def _land(self) -> Event | None:
        earlier, artifacts = self._orders.get(PAPERS), self._project.artifacts
        if earlier and not earlier.ticket.finished:
            return self._await([earlier.ticket])
        names = [
            slot.name
            for slot in in_order(artifacts)
            if self._status[slot.name] == "confirmed"
            and artifacts[slot.name].landed != artifacts[slot.name].content
        ]
        if not names:
            return None
        is_again = earlier and earlier.version == filing.papers_version(self._shelf, names)[:SHORT]
        if earlier and is_again and (news := self._fell_short(earlier.ticket)):
            return news
        return Awaiting(tickets=(filing.file_papers(self._attempt, self._shelf, names),))

    def _iteration(self, about: str, work: dict[str, list[Slot]]) -> Event | None:
        """A tracker can start one story ahead of the others."""
        slots = [slot for its_own in work.values() for slot in its_own]
        if move := self._write(slots) or self._land():
            return move
        for what in (what for what in work if not self._decide(ITERATION, work[what])):
            if news := self._order(what):
                return news
        orders = latest_orders(children_of(self._attempt.store, self._attempt.ticket))
        # Stories wait for no release. But nothing starts until the pipeline is seen to work.
        awaited = (
            orders[w].release if w == ZERO else orders[w].ticket for w in work if w in orders
        )
        if move := self._decide(ITERATION, slots, about):
            return move
        known = {each.id for each in self._children if each.finished}
        names = tuple(each.id for each in awaited if each and each.id not in known)
        return Awaiting(tickets=names) if names else None

    def _order(self, what: str) -> Event | None:
        attempt, shelf, order = self._attempt, self._shelf, self._orders.get(what)
        if order is None:
            filing.file_work(attempt, shelf, what)
            return None
        for each in (*order.earlier, *[order] * (not order.ticket.fell_short)):
            if news := self._order_its_release(what, each):
                return news
        built = order.merged[-1] if order.merged else None
        if not order.ticket.finished or (built and filing.is_built(shelf, what, built)):
            return None
        is_the_same = order.version == version_of(self._project, what)
        if is_the_same and (news := self._fell_short(order.ticket)):
            return None if order.is_waived else news
        filing.file_work(attempt, shelf, what, built)
        return None

    def _order_its_release(self, what: str, order: Order) -> Event | None:
        if release := order.release:
            if not (release.fell_short or release.state == UNRELEASED):
                return None
            if news := self._fell_short(release):
                return news if what == ZERO else None  # a person may leave a story unreleased
        filing.file_release(self._attempt, self._shelf, what, order.ticket)
        return None

    def _fell_short(self, child: Ticket) -> FellShort | None:
        """Nothing is filed a second time until a person has heard how the first ended."""
        if child.created in self._project.given_up_on:
            return None
        how = child.why if child.fell_short else public("What it merged has been undone.")
        why = public(f"{child.id}, {one_line(child.title, 80)}, came to nothing.")
        why += how.map(lambda text: one_line(text, 600)) + public("A retry files it again.")
        return FellShort(created=child.created, reason=why.text, public=why.public)

    def _await(self, tickets: Sequence[Ticket]) -> Awaiting | None:
        names = tuple(ticket.id for ticket in tickets if not ticket.finished)
        return Awaiting(tickets=names) if names else None


TAKE_STOCK = PlatformStep(name="take_stock", role=PLATFORM, perform=_take_stock)
