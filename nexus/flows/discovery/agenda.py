"""Take stock, and find the first thing that is missing, stale or undecided.

This runs between any two steps, and remembers nothing. So a rerun does only what is left to do.
"""

from collections.abc import Sequence
from contextlib import suppress

from harness.errors import Fault, Refusal
from harness.records.events import Event, Retried
from harness.records.ticket import PLATFORM, Ticket
from harness.steps.attempt import Attempt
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
    Written,
)
from nexus.flows.discovery.governance import GATES, ITERATION, LAUNCH, RULES, applies
from nexus.flows.discovery.kinds import FIXED, PERSON, Slot, in_order, of_a_story
from nexus.flows.discovery.orders import PAPERS, ZERO, Order, children_of, latest_orders, version_of
from nexus.flows.discovery.shelf import Draft
from nexus.flows.discovery.staleness import statuses
from nexus.flows.discovery.writing import shelf_of
from nexus.flows.story.holding import why_it_is_held

_BEFORE_DELIVERY = list(GATES)[: list(GATES).index(ITERATION)]


def _take_stock(attempt: Attempt) -> Event:
    shelf, host = shelf_of(attempt), attempt.host
    if not shelf.project.artifacts["rules"].file and host.is_empty():
        attempt.require_lease()
        if not host.land(attempt.ticket.base, "", filing.commit_of(attempt, shelf, ["rules"], "")):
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
    return _Agenda(attempt, children).first()


class _Agenda:
    def __init__(self, attempt: Attempt, children: Sequence[Ticket]) -> None:
        self._attempt, self._shelf, self._children = attempt, shelf_of(attempt), children
        self._project, self._orders = self._shelf.project, latest_orders(children)
        self._status = statuses(self._project)

    def first(self) -> Event:
        self._tend_stories()
        return self._discovery() or self._delivery() or self._launch()

    def _tend_stories(self) -> None:
        attempt, project = self._attempt, self._project
        for what, order in self._orders.items():
            if what not in (PAPERS, ZERO) and what not in project.artifacts:
                filing.withdraw(attempt, order)
            elif order.ticket.is_held and not why_it_is_held(project, order.ticket):
                with suppress(Refusal):
                    attempt.platform.apply(
                        order.ticket, Retried(), attempt.ticket.id, attempt.lease
                    )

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
        slots, releases = [FIXED["metrics"]], (order.release for order in self._orders.values())
        move = self._await([release for release in releases if release])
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
        if order and order.version == version_of(self._project, what):
            if not order.ticket.fell_short:
                return self._order_its_release(what, order)
            if news := self._fell_short(order.ticket):
                return news
        elif order:
            filing.withdraw(attempt, order)
        filing.file_work(attempt, shelf, what)
        return None

    def _order_its_release(self, what: str, order: Order) -> Event | None:
        if order.release and not order.release.fell_short:
            return None
        if order.release and (news := self._fell_short(order.release)):
            return news if what == ZERO else None  # a person may leave a story unreleased
        filing.file_release(self._attempt, self._shelf, what, order.ticket)
        return None

    def _fell_short(self, child: Ticket) -> FellShort | None:
        """Nothing is filed a second time until a person has heard how the first ended."""
        if child.created in self._project.given_up_on:
            return None
        how = child.reason if child.fell_short else "What it merged has been undone."
        why = f"{child.id}, {one_line(child.title, 80)}, came to nothing. {one_line(how, 600)}"
        return FellShort(created=child.created, reason=f"{why} A retry files it again.")

    def _await(self, tickets: Sequence[Ticket]) -> Awaiting | None:
        names = tuple(ticket.id for ticket in tickets if not ticket.finished)
        return Awaiting(tickets=names) if names else None


TAKE_STOCK = PlatformStep(name="take_stock", role=PLATFORM, perform=_take_stock)
