"""Find a discovery's next work: the first thing that is missing, stale or undecided.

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
from harness.tickets.change import ChangeState
from harness.tickets.change_events import ApprovedInAdvance
from harness.tickets.events import Event, Retried
from harness.tickets.ticket import NEXUS_ROLE, Ticket, public_reason
from nexus.features.discovery import child_tickets
from nexus.features.discovery.agent_steps import open_artifacts
from nexus.features.discovery.documents import ideation
from nexus.features.discovery.documents.base import Document
from nexus.features.discovery.documents.delivery import GovernanceRules, IterationPlan
from nexus.features.discovery.documents.evidence import GoNoGoVerdict
from nexus.features.discovery.documents.inception import ScopeAnswers, ScopeQuestions
from nexus.features.discovery.state import artifact_specs, file_sync, records, tickets
from nexus.features.discovery.state.artifact_specs import FIXED_SPECS, ArtifactSpec, sort_specs
from nexus.features.discovery.state.artifact_store import ArtifactDraft, ArtifactStore
from nexus.features.discovery.state.gates import GATES, ITERATION, LAUNCH, RULES, is_gate_enabled
from nexus.features.discovery.state.records import ChildTicketsAwaited, QuestionAsked
from nexus.features.discovery.state.tickets import DOCS_CHANGE, ITERATION_ZERO, ChildWorkItem
from nexus.features.discovery.stories.holds import explain_hold

_BEFORE_DELIVERY = list(GATES)[: list(GATES).index(ITERATION)]


def _find_next_work(attempt: Attempt) -> Event:
    docs, host, base = open_artifacts(attempt), attempt.host, attempt.ticket.base
    if not docs.project.artifacts["rules"].file and host.is_empty():
        commit = child_tickets.commit_files(attempt, docs, ["rules"], "")
        require_no_leak(attempt, commit, "")
        attempt.require_lease()
        if not host.advance_base(base, "", commit):
            raise PlatformError(f"{base} was begun while the platform was beginning it.")
    # Before the tip is fetched, so that the files of whatever has merged are in it.
    children = tickets.load_children(attempt.store, attempt.ticket)
    if synced := file_sync.sync_files(docs, attempt.mirror, attempt.tip, attempt.put_blob):
        attempt.record(synced)
    docs = open_artifacts(attempt)
    rules, project = docs.get("rules", GovernanceRules), docs.project
    is_agreed = project.compute_statuses()["rules"] == "confirmed"
    if is_agreed and (rules.level, rules.mode) != (project.level, project.mode):
        attempt.record(records.GovernanceAdopted(level=rules.level, mode=rules.mode))
    withdrawn = _update_children(attempt, children)
    return _NextWorkFinder(attempt, [withdrawn.get(child.id, child) for child in children]).find()


def _update_children(attempt: Attempt, children: Sequence[Ticket]) -> dict[str, Ticket]:
    """Approve, resume or withdraw the open children. Returns the withdrawn ones, by id."""
    project, outdated = records.DiscoveryState.of(attempt.ticket), []
    status, person = project.compute_statuses(), project.approves_merges
    for key, item in tickets.find_work_items(children).items():
        if key == DOCS_CHANGE or item.ticket.finished:
            continue
        if key != ITERATION_ZERO and key not in project.artifacts:
            outdated.append(item)
        elif any(status.get(name) != "confirmed" for name in tickets.list_source_artifacts(key)):
            continue
        elif item.version != tickets.compute_version(project, key):
            outdated.append(item)
        else:
            change = ChangeState.of(item.ticket)
            if person and not (change.standing_approver or change.wants_a_person):
                child_tickets.send_event(attempt, item, ApprovedInAdvance(actor=person))
            if item.ticket.is_held and not explain_hold(project, item.ticket):
                child_tickets.send_event(attempt, item, Retried())
    return {item.ticket.id: child_tickets.withdraw(attempt, item) for item in outdated}


class _NextWorkFinder:
    def __init__(self, attempt: Attempt, children: Sequence[Ticket]) -> None:
        self._attempt, self._docs, self._children = attempt, open_artifacts(attempt), children
        self._project, self._items = self._docs.project, tickets.find_work_items(children)
        self._status = self._project.compute_statuses()

    def find(self) -> Event:
        return self._find_in_discovery() or self._find_in_delivery() or self._find_in_launch()

    def _find_in_discovery(self) -> Event | None:
        project, unapproved = self._project, list[ArtifactSpec]()
        specs = [spec for spec in sort_specs({*FIXED_SPECS, *project.artifacts}) if not spec.story]
        for phase in _BEFORE_DELIVERY:
            unapproved += (spec for spec in specs if spec.phase == phase)
            if event := self._write_next(unapproved):
                return event
            verdict = self._docs.get("verdict", GoNoGoVerdict) if phase == "evidence" else None
            about = ""
            if verdict:
                about = f"The verdict is: {verdict.verdict}. Next: {verdict.next_step}"
            stops = verdict is not None and verdict.verdict != "build"
            if stops or is_gate_enabled(phase, project.level, project.mode):
                if event := self._open_gate(phase, unapproved, about):
                    return event
                # The first rules need no pull request of their own.
                is_first_rules = phase == RULES and not project.artifacts[RULES].file
                if not is_first_rules and (event := self._land_docs()):
                    return event
                unapproved = []
            if stops:
                for item in self._items.values():
                    child_tickets.withdraw(self._attempt, item)
                again = "`openflows discover` takes it up again, with a new idea or --evidence."
                return records.DiscoveryEnded(state=records.CONCLUDED, words=f"{about}\n{again}")
        return None

    def _find_in_delivery(self) -> Event | None:
        zero = "Iteration zero sets up CI, scanners, a test environment and one acceptance test."
        if event := self._run_iteration(zero, {ITERATION_ZERO: [FIXED_SPECS["pipeline"]]}):
            return event
        for each in self._docs.get("iterations", IterationPlan).iterations:
            work = {story: artifact_specs.get_story_specs(story) for story in each.stories}
            if event := self._run_iteration(f"{each.id}: {each.aim}", work):
                return event
        return None

    def _find_in_launch(self) -> Event:
        specs = [FIXED_SPECS["metrics"]]
        releases = [each for each in self._children if each.flow == tickets.RELEASE_FLOW]
        again = "When a metric calls for it: openflows discover --revisit PHASE"
        words = f"Every story is built. See {specs[0].path}.\n{again}"
        return (
            self._await(releases)
            or self._write_next(specs)
            or self._open_gate(LAUNCH, specs)
            or self._land_docs()
            or records.DiscoveryEnded(state=records.LAUNCHED, words=words)
        )

    def _write_next(self, specs: Sequence[ArtifactSpec]) -> Event | None:
        spec = next((s for s in specs if self._status.get(s.name, "stale") == "stale"), None)
        if spec is None:
            return None
        if spec.role != artifact_specs.PERSON:
            return records.ArtifactAssigned(artifact=spec.name)
        if isinstance(found := ask_or_collect(self._docs, spec.name), QuestionAsked):
            return found
        draft = ArtifactDraft(self._docs, spec, found)
        self._attempt.put_blob(draft.content)
        artifact = draft.as_artifact(records.ArtifactAuthor(by=self._project.replier))
        return records.ArtifactWritten(name=spec.name, artifact=artifact)

    def _open_gate(self, gate: str, specs: Sequence[ArtifactSpec], about: str = "") -> Event | None:
        covers = tuple(spec.name for spec in specs if self._status[spec.name] != "confirmed")
        return records.GateReached(gate=gate, covers=covers, about=about) if covers else None

    def _land_docs(self) -> Event | None:
        earlier, artifacts = self._items.get(DOCS_CHANGE), self._project.artifacts
        if earlier and not earlier.ticket.finished:
            return self._await([earlier.ticket])
        names = [
            spec.name
            for spec in sort_specs(artifacts)
            if self._status[spec.name] == "confirmed"
            and artifacts[spec.name].landed != artifacts[spec.name].content
        ]
        if not names:
            return None
        version = child_tickets.hash_docs(self._docs, names)[: records.SHORT_HASH]
        is_repeat = earlier and earlier.version == version
        if earlier and is_repeat and (event := self._report_failure(earlier.ticket)):
            return event
        filed = child_tickets.file_docs_change(self._attempt, self._docs, names)
        return ChildTicketsAwaited(tickets=(filed,))

    def _run_iteration(self, about: str, work: dict[str, list[ArtifactSpec]]) -> Event | None:
        """File each story once it is approved: Linear can start one ahead of the others."""
        specs = [spec for own in work.values() for spec in own]
        if event := self._write_next(specs) or self._land_docs():
            return event
        for key in work:
            if not self._open_gate(ITERATION, work[key]) and (event := self._file_work(key)):
                return event
        children = tickets.load_children(self._attempt.store, self._attempt.ticket)
        items = tickets.find_work_items(children)
        # Stories wait for no release. But nothing starts until the pipeline is seen to work.
        filed = ((key, items[key]) for key in work if key in items)
        awaited = (each.release if key == ITERATION_ZERO else each.ticket for key, each in filed)
        if event := self._open_gate(ITERATION, specs, about):
            return event
        known = {each.id for each in self._children if each.finished}
        names = tuple(each.id for each in awaited if each and each.id not in known)
        return ChildTicketsAwaited(tickets=names) if names else None

    def _file_work(self, key: str) -> Event | None:
        attempt, docs, item = self._attempt, self._docs, self._items.get(key)
        if item is None:
            child_tickets.file_work(attempt, docs, key)
            return None
        for each in item.earlier if item.ticket.fell_short else (*item.earlier, item):
            if event := self._file_release(key, each):
                return event
        built = item.merged[-1] if item.merged else None
        if not item.ticket.finished or (built and child_tickets.is_built(docs, key, built)):
            return None
        is_the_same = item.version == tickets.compute_version(self._project, key)
        if is_the_same and (event := self._report_failure(item.ticket)):
            return None if item.is_waived else event
        child_tickets.file_work(attempt, docs, key, built)
        return None

    def _file_release(self, key: str, item: ChildWorkItem) -> Event | None:
        if release := item.release:
            if not (release.fell_short or release.state == tickets.UNRELEASED):
                return None
            if event := self._report_failure(release):
                return event if key == ITERATION_ZERO else None  # a story may stay unreleased
        child_tickets.file_release(self._attempt, self._docs, item.ticket)
        return None

    def _report_failure(self, child: Ticket) -> records.ChildFailed | None:
        """Report a failed child once: a person must hear of it before it is filed again."""
        if child.created in self._project.given_up_on:
            return None
        how = child.why if child.fell_short else public_reason("What it merged has been undone.")
        why = public_reason(f"{child.id}, {one_line(child.title, 80)}, came to nothing.")
        why += how.map(lambda text: one_line(text, 600)) + public_reason("A retry files it again.")
        return records.ChildFailed(created=child.created, reason=why.text, public=why.public)

    def _await(self, children: Sequence[Ticket]) -> ChildTicketsAwaited | None:
        names = tuple(ticket.id for ticket in children if not ticket.finished)
        return ChildTicketsAwaited(tickets=names) if names else None


def ask_or_collect(docs: ArtifactStore, name: str) -> QuestionAsked | Document:
    """Return the next question for a person, or the document that their answers make."""
    if name == "answers":
        return _collect_answers(docs)
    asked = _ask_opportunity(docs) if name == "focus" else _ask_concept(docs)
    if (reply := docs.project.replies.get(digest(asked.question))) is None:
        return asked
    if name == "focus":
        return ideation.ChosenOpportunity(opportunity=reply)
    return ideation.ChosenConcept(concept=reply)


def _ask_to_choose(question: str, options: dict[str, str]) -> QuestionAsked:
    lines = (f"{name}: {text}" for name, text in options.items())
    text = "\n".join([f"{question} Answer with its id.", *lines])
    return QuestionAsked(question=text, options=tuple(options))


def _ask_opportunity(docs: ArtifactStore) -> QuestionAsked:
    found = docs.get("opportunities", ideation.Opportunities).opportunities
    options = {each.id: f"{each.who}: {each.need} ({', '.join(each.evidence)})" for each in found}
    return _ask_to_choose("Which opportunity should be pursued?", options)


def _ask_concept(docs: ArtifactStore) -> QuestionAsked:
    concepts = docs.get("concepts", ideation.ProductConcepts).concepts
    totals = {s.concept: s.total for s in docs.get("scores", ideation.ConceptScoreTable).scores}
    attacks = docs.get("attacks", ideation.ConceptRisks).attacks
    fatal = {a.concept: f" It may be fatal that: {a.fails_because}" for a in attacks if a.is_fatal}
    options = {
        c.id: f"{c.name}. {c.pitch} A model scores it {totals[c.id]} of 20.{fatal.get(c.id, '')}"
        for c in sorted(concepts, key=lambda c: -totals[c.id])
    }
    return _ask_to_choose("Which concept should be built?", options)


def _collect_answers(docs: ArtifactStore) -> QuestionAsked | Document:
    """Reuse earlier answers, unless the person asked to give them again."""
    project, answers = docs.project, []
    earlier = docs.get_or_none("answers")
    known = {}
    if isinstance(earlier, ScopeAnswers) and not project.artifacts["answers"].redo:
        known = {each.question: each.answer for each in earlier.answers}
    for each in docs.get("questions", ScopeQuestions).questions:
        question = f"{each.question}\nIt decides: {each.decides}"
        if not (answer := project.replies.get(digest(question)) or known.get(each.question)):
            return QuestionAsked(question=question)
        answers.append({"id": f"AN{each.id[1:]}", "question": each.question, "answer": answer})
    return validate_model(ScopeAnswers, {"answers": answers}, "The answers")


FIND_NEXT_WORK = PlatformStep(name="take_stock", role=NEXUS_ROLE, perform=_find_next_work)
