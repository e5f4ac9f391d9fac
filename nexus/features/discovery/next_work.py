"""Take stock, and find the first thing that is missing, stale or undecided.

This runs between any two steps, and remembers nothing. So a rerun does only what is left to do.
"""

from collections.abc import Sequence

from harness.base.errors import PlatformError
from harness.base.record import digest
from harness.base.text import one_line
from harness.changes.leaks import require_no_leak
from harness.config.parsing import validate_model
from harness.runner.attempt import Attempt
from harness.runner.step import PlatformStep
from harness.tickets.change import ApprovedInAdvance, ChangeState
from harness.tickets.events import Event, Retried
from harness.tickets.ticket import NEXUS_ROLE, Ticket, public_reason
from nexus.features.discovery import child_tickets
from nexus.features.discovery.agent_steps import open_artifacts
from nexus.features.discovery.documents.base import Document
from nexus.features.discovery.documents.delivery import GovernanceRules, IterationPlan
from nexus.features.discovery.documents.evidence import BuildVerdict
from nexus.features.discovery.documents.ideation import (
    ChosenConcept,
    ChosenOpportunity,
    ConceptRisks,
    ConceptScores,
    Opportunities,
    ProductConcepts,
)
from nexus.features.discovery.documents.inception import ScopeAnswers, ScopeQuestions
from nexus.features.discovery.state import file_sync
from nexus.features.discovery.state.artifact_specs import (
    FIXED_SPECS,
    PERSON,
    ArtifactSpec,
    get_story_specs,
    sort_specs,
)
from nexus.features.discovery.state.artifact_store import ArtifactDraft, ArtifactStore
from nexus.features.discovery.state.gates import GATES, ITERATION, LAUNCH, RULES, is_gate_enabled
from nexus.features.discovery.state.records import (
    CONCLUDED,
    LAUNCHED,
    SHORT_HASH,
    ArtifactAssigned,
    ArtifactAuthor,
    ArtifactWritten,
    ChildFailed,
    ChildrenAwaited,
    DiscoveryEnded,
    DiscoveryState,
    GateReached,
    QuestionAsked,
    RulesAdopted,
    compute_statuses,
)
from nexus.features.discovery.state.tickets import (
    DOCS_CHANGE,
    ITERATION_ZERO,
    RELEASE_FLOW,
    UNRELEASED,
    ChildWorkItem,
    compute_version,
    find_work_items,
    list_source_artifacts,
    load_children,
)
from nexus.features.discovery.stories.holds import explain_hold


# FOLDED: The artifacts that a person supplies by answering: two picks, and inception's questions.
def ask_or_collect(shelf: ArtifactStore, name: str) -> QuestionAsked | Document:
    """The next question, or the document once there is none left."""
    if name == "answers":
        return _collect_answers(shelf)
    asked = _ask_opportunity(shelf) if name == "focus" else _ask_concept(shelf)
    if (reply := shelf.project.replies.get(digest(asked.question))) is None:
        return asked
    return ChosenOpportunity(opportunity=reply) if name == "focus" else ChosenConcept(concept=reply)


def _ask_to_choose(question: str, options: dict[str, str]) -> QuestionAsked:
    lines = (f"{name}: {text}" for name, text in options.items())
    text = "\n".join([f"{question} Answer with its id.", *lines])
    return QuestionAsked(question=text, options=tuple(options))


def _ask_opportunity(shelf: ArtifactStore) -> QuestionAsked:
    found = shelf.get("opportunities", Opportunities).opportunities
    options = {each.id: f"{each.who}: {each.need} ({', '.join(each.evidence)})" for each in found}
    return _ask_to_choose("Which opportunity should be pursued?", options)


def _ask_concept(shelf: ArtifactStore) -> QuestionAsked:
    totals = {each.concept: each.total for each in shelf.get("scores", ConceptScores).scores}
    attacks = shelf.get("attacks", ConceptRisks).attacks
    fatal = {a.concept: f" It may be fatal that: {a.fails_because}" for a in attacks if a.is_fatal}
    options = {
        c.id: f"{c.name}. {c.pitch} A model scores it {totals[c.id]} of 20.{fatal.get(c.id, '')}"
        for c in sorted(
            shelf.get("concepts", ProductConcepts).concepts, key=lambda c: -totals[c.id]
        )
    }
    return _ask_to_choose("Which concept should be built?", options)


def _collect_answers(shelf: ArtifactStore) -> QuestionAsked | Document:
    """Nobody is asked the same thing twice, unless they want to be."""
    project, answers = shelf.project, []
    earlier = shelf.get_or_none("answers")
    stands = isinstance(earlier, ScopeAnswers) and not project.artifacts["answers"].redo
    known = (
        {a.question: a.answer for a in earlier.answers}
        if isinstance(earlier, ScopeAnswers) and stands
        else {}
    )
    for each in shelf.get("questions", ScopeQuestions).questions:
        question = f"{each.question}\nIt decides: {each.decides}"
        if not (answer := project.replies.get(digest(question)) or known.get(each.question)):
            return QuestionAsked(question=question)
        answers.append({"id": f"AN{each.id[1:]}", "question": each.question, "answer": answer})
    return validate_model(ScopeAnswers, {"answers": answers}, "The answers")


_BEFORE_DELIVERY = list(GATES)[: list(GATES).index(ITERATION)]


def _find_next_work(attempt: Attempt) -> Event:
    shelf, host = open_artifacts(attempt), attempt.host
    if not shelf.project.artifacts["rules"].file and host.is_empty():
        commit = child_tickets.commit_artifacts(attempt, shelf, ["rules"], "")
        require_no_leak(attempt, commit, "")
        attempt.require_lease()
        if not host.advance_base(attempt.ticket.base, "", commit):
            raise PlatformError(
                f"{attempt.ticket.base} was begun while the platform was beginning it."
            )
    # Before the tip is fetched, so that the files of whatever has merged are in it.
    children = load_children(attempt.store, attempt.ticket)
    if read := file_sync.sync_files(shelf, attempt.mirror, attempt.tip, attempt.put_blob):
        attempt.record(read)
    shelf = open_artifacts(attempt)
    rules, project = shelf.get("rules", GovernanceRules), shelf.project
    is_agreed = compute_statuses(project)["rules"] == "confirmed"
    if is_agreed and (rules.level, rules.mode) != (project.level, project.mode):
        attempt.record(RulesAdopted(level=rules.level, mode=rules.mode))
    gone = _update_children(attempt, children)
    return _NextWorkFinder(attempt, [gone.get(child.id, child) for child in children]).find()


def _update_children(attempt: Attempt, children: Sequence[Ticket]) -> dict[str, Ticket]:
    """See to the tickets that are under way. Returns those that are outdated, as they now stand."""
    project, outdated = DiscoveryState.of(attempt.ticket), []
    status, person = compute_statuses(project), project.approves_merges
    for what, order in find_work_items(children).items():
        if what == DOCS_CHANGE or order.ticket.finished:
            continue
        if what != ITERATION_ZERO and what not in project.artifacts:
            outdated.append(order)
        elif any(status.get(name) != "confirmed" for name in list_source_artifacts(what)):
            continue
        elif order.version != compute_version(project, what):
            outdated.append(order)
        else:
            change = ChangeState.of(order.ticket)
            if person and not (change.standing_approver or change.wants_a_person):
                child_tickets.send_event(attempt, order, ApprovedInAdvance(actor=person))
            if order.ticket.is_held and not explain_hold(project, order.ticket):
                child_tickets.send_event(attempt, order, Retried())
    return {order.ticket.id: child_tickets.withdraw(attempt, order) for order in outdated}


class _NextWorkFinder:
    def __init__(self, attempt: Attempt, children: Sequence[Ticket]) -> None:
        self._attempt, self._shelf, self._children = attempt, open_artifacts(attempt), children
        self._project, self._orders = self._shelf.project, find_work_items(children)
        self._status = compute_statuses(self._project)

    def find(self) -> Event:
        return self._find_in_discovery() or self._find_in_delivery() or self._find_in_launch()

    def _find_in_discovery(self) -> Event | None:
        project, unseen = self._project, list[ArtifactSpec]()
        slots = [slot for slot in sort_specs({*FIXED_SPECS, *project.artifacts}) if not slot.story]
        for phase in _BEFORE_DELIVERY:
            unseen += (slot for slot in slots if slot.phase == phase)
            if move := self._write_next(unseen):
                return move
            verdict = self._shelf.get("verdict", BuildVerdict) if phase == "evidence" else None
            said = (
                f"The verdict is: {verdict.verdict}. Next: {verdict.next_step}" if verdict else ""
            )
            stops = verdict is not None and verdict.verdict != "build"
            if stops or is_gate_enabled(phase, project.level, project.mode):
                if move := self._open_gate(phase, unseen, said):
                    return move
                # The first rules need no pull request of their own.
                if (phase != RULES or project.artifacts[RULES].file) and (
                    move := self._land_docs()
                ):
                    return move
                unseen = []
            if stops:
                for order in self._orders.values():
                    child_tickets.withdraw(self._attempt, order)
                again = "`openflows discover` takes it up again, with a new idea or --evidence."
                return DiscoveryEnded(state=CONCLUDED, words=f"{said}\n{again}")
        return None

    def _find_in_delivery(self) -> Event | None:
        zero = "Iteration zero sets up CI, scanners, a test environment and one acceptance test."
        if move := self._run_iteration(zero, {ITERATION_ZERO: [FIXED_SPECS["pipeline"]]}):
            return move
        for each in self._shelf.get("iterations", IterationPlan).iterations:
            work = {story: get_story_specs(story) for story in each.stories}
            if move := self._run_iteration(f"{each.id}: {each.aim}", work):
                return move
        return None

    def _find_in_launch(self) -> Event:
        slots = [FIXED_SPECS["metrics"]]
        move = self._await([each for each in self._children if each.flow == RELEASE_FLOW])
        again = "When a metric calls for it: openflows discover --revisit PHASE"
        return (
            move
            or self._write_next(slots)
            or self._open_gate(LAUNCH, slots)
            or self._land_docs()
            or DiscoveryEnded(
                state=LAUNCHED, words=f"Every story is built. See {slots[0].path}.\n{again}"
            )
        )

    def _write_next(self, slots: Sequence[ArtifactSpec]) -> Event | None:
        for slot in (slot for slot in slots if self._status.get(slot.name, "stale") == "stale"):
            if slot.role != PERSON:
                return ArtifactAssigned(artifact=slot.name)
            if isinstance(found := ask_or_collect(self._shelf, slot.name), QuestionAsked):
                return found
            draft, origin = (
                ArtifactDraft(self._shelf, slot, found),
                ArtifactAuthor(by=self._project.replier),
            )
            self._attempt.put_blob(draft.content)
            return ArtifactWritten(name=slot.name, artifact=draft.as_artifact(origin))
        return None

    def _open_gate(self, gate: str, slots: Sequence[ArtifactSpec], about: str = "") -> Event | None:
        covers = tuple(slot.name for slot in slots if self._status[slot.name] != "confirmed")
        return GateReached(gate=gate, covers=covers, about=about) if covers else None

    def _land_docs(self) -> Event | None:
        earlier, artifacts = self._orders.get(DOCS_CHANGE), self._project.artifacts
        if earlier and not earlier.ticket.finished:
            return self._await([earlier.ticket])
        names = [
            slot.name
            for slot in sort_specs(artifacts)
            if self._status[slot.name] == "confirmed"
            and artifacts[slot.name].landed != artifacts[slot.name].content
        ]
        if not names:
            return None
        is_again = (
            earlier and earlier.version == child_tickets.hash_docs(self._shelf, names)[:SHORT_HASH]
        )
        if earlier and is_again and (news := self._report_failure(earlier.ticket)):
            return news
        return ChildrenAwaited(
            tickets=(child_tickets.file_docs_change(self._attempt, self._shelf, names),)
        )

    def _run_iteration(self, about: str, work: dict[str, list[ArtifactSpec]]) -> Event | None:
        """A tracker can start one story ahead of the others."""
        slots = [slot for its_own in work.values() for slot in its_own]
        if move := self._write_next(slots) or self._land_docs():
            return move
        for what in (what for what in work if not self._open_gate(ITERATION, work[what])):
            if news := self._file_work(what):
                return news
        orders = find_work_items(load_children(self._attempt.store, self._attempt.ticket))
        # Stories wait for no release. But nothing starts until the pipeline is seen to work.
        awaited = (
            orders[w].release if w == ITERATION_ZERO else orders[w].ticket
            for w in work
            if w in orders
        )
        if move := self._open_gate(ITERATION, slots, about):
            return move
        known = {each.id for each in self._children if each.finished}
        names = tuple(each.id for each in awaited if each and each.id not in known)
        return ChildrenAwaited(tickets=names) if names else None

    def _file_work(self, what: str) -> Event | None:
        attempt, shelf, order = self._attempt, self._shelf, self._orders.get(what)
        if order is None:
            child_tickets.file_work(attempt, shelf, what)
            return None
        for each in (*order.earlier, *[order] * (not order.ticket.fell_short)):
            if news := self._file_release(what, each):
                return news
        built = order.merged[-1] if order.merged else None
        if not order.ticket.finished or (built and child_tickets.is_built(shelf, what, built)):
            return None
        is_the_same = order.version == compute_version(self._project, what)
        if is_the_same and (news := self._report_failure(order.ticket)):
            return None if order.is_waived else news
        child_tickets.file_work(attempt, shelf, what, built)
        return None

    def _file_release(self, what: str, order: ChildWorkItem) -> Event | None:
        if release := order.release:
            if not (release.fell_short or release.state == UNRELEASED):
                return None
            if news := self._report_failure(release):
                return (
                    news if what == ITERATION_ZERO else None
                )  # a person may leave a story unreleased
        child_tickets.file_release(self._attempt, self._shelf, what, order.ticket)
        return None

    def _report_failure(self, child: Ticket) -> ChildFailed | None:
        """Nothing is filed a second time until a person has heard how the first ended."""
        if child.created in self._project.given_up_on:
            return None
        how = child.why if child.fell_short else public_reason("What it merged has been undone.")
        why = public_reason(f"{child.id}, {one_line(child.title, 80)}, came to nothing.")
        why += how.map(lambda text: one_line(text, 600)) + public_reason("A retry files it again.")
        return ChildFailed(created=child.created, reason=why.text, public=why.public)

    def _await(self, tickets: Sequence[Ticket]) -> ChildrenAwaited | None:
        names = tuple(ticket.id for ticket in tickets if not ticket.finished)
        return ChildrenAwaited(tickets=names) if names else None


FIND_NEXT_WORK = PlatformStep(name="take_stock", role=NEXUS_ROLE, perform=_find_next_work)
