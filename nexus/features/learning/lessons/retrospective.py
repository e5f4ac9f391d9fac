"""A retrospective: the coach reads tickets' journals, and each lesson it proposes is filed."""

import re
from collections.abc import Iterator, Sequence
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field

from harness.base.record import ProseLine, Record
from harness.base.text import format_list, one_line, pluralise, reveal_invisible
from harness.config.registry import Registry
from harness.prompts.templates import PromptTemplate
from harness.runner.attempt import Attempt
from harness.runner.step import SUBMIT_INSTRUCTION, AgentStep, PlatformStep, StepResultSpec
from harness.store.shared import SharedStore
from harness.tickets.events import Event, JournalEntry
from harness.tickets.flow import Flow, Transition, advance, finish
from harness.tickets.ticket import NEXUS_ROLE, Ticket
from nexus.features.learning.lessons.flow import load_lessons
from nexus.features.learning.lessons.lesson import LESSON
from nexus.intake.children import reserve_child_ids, submit_child

RETROSPECTIVE, REFLECTED = "retrospective", "reflected"
MAX_LESSONS, MAX_CHARACTERS = 3, 300
_MAX_EARLIER_LESSONS = 100
_MAX_JOURNAL_CHARACTERS = 60_000  # for all tickets together
_ROUTINE_EVENTS = (
    "claimed",
    "prompted",
    "commits_saved",
    "offered",
    "landing",
    "phase_set",
    "numbered",
)


class JournalExcerpt(NamedTuple):
    ticket: Ticket
    lines: dict[str, str]  # by the name that the coach cites, such as T-7#12


def excerpt_journals(store: SharedStore, tickets: Sequence[Ticket]) -> list[JournalExcerpt]:
    """Each ticket's notable journal entries. A long journal keeps its end, with the outcome."""
    found = []
    for ticket in tickets:
        lines, room = {}, _MAX_JOURNAL_CHARACTERS // len(tickets)
        for number, entry in reversed(list(enumerate(store.journal.read(ticket), start=1))):
            if entry.kind not in _ROUTINE_EVENTS:
                room -= len(line := _format_entry(entry))
                if room > 0:
                    lines[f"{ticket.id}#{number}"] = line
        found.append(JournalExcerpt(ticket, dict(reversed(lines.items()))))
    return found


def _format_entry(entry: JournalEntry) -> str:
    judgement = entry.data.get("judgement")
    feedback = judgement.get("feedback") if isinstance(judgement, dict) else None
    details = " ".join(map(str, feedback[:3])) if isinstance(feedback, list) else ""
    return one_line(f"{entry.actor}: {entry.text} {details}", 1000)


class LessonProposal(Record):
    text: Annotated[ProseLine, Field(max_length=MAX_CHARACTERS)]
    role: Literal["forge", "sentinel"]
    evidence: Annotated[tuple[ProseLine, ...], Field(min_length=1, max_length=5)]


class LessonProposals(Record):
    lessons: Annotated[tuple[LessonProposal, ...], Field(max_length=MAX_LESSONS)]


class RetrospectiveState(Record):
    about: tuple[str, ...]  # the tickets that it reads
    until: float = 0  # the next automatic one reads the tickets that ended after this time
    lessons: tuple[LessonProposal, ...] = ()  # with their evidence quoted

    @classmethod
    def of(cls, ticket: Ticket) -> Self:
        return cls.model_validate(ticket.facts)


class LessonsProposed(Event, kind="reflected"):
    lessons: tuple[LessonProposal, ...]

    def __str__(self) -> str:
        return f"proposed {pluralise(len(self.lessons), 'lesson')}"


class LessonsFiled(Event, kind="lessons_filed"):
    pass


def _load_excerpts(attempt: Attempt) -> list[JournalExcerpt]:
    ticket, store = attempt.ticket, attempt.store
    tickets = store.tickets.get_many(ticket.tenant, RetrospectiveState.of(ticket).about)
    return excerpt_journals(store, tickets)


def _index_lines(attempt: Attempt) -> dict[str, str]:
    return {name: line for each in _load_excerpts(attempt) for name, line in each.lines.items()}


def _build_variables(attempt: Attempt) -> dict[str, object]:
    earlier = load_lessons(attempt.store, attempt.ticket.tenant)[-_MAX_EARLIER_LESSONS:]
    return {"journals": _load_excerpts(attempt), "earlier": earlier}


def _validate_lessons(attempt: Attempt, proposals: LessonProposals) -> Iterator[str]:
    citable, earlier = _index_lines(attempt), load_lessons(attempt.store, attempt.ticket.tenant)
    known = {_normalise(each.title): f"{each.id}, which is {each.state}" for each in earlier}
    for number, lesson in enumerate(proposals.lessons, start=1):
        if unknown := [name for name in lesson.evidence if name not in citable]:
            names = format_list(unknown)
            yield f"Lesson {number} cites {names}, which is no line of these journals."
        if reveal_invisible(lesson.text) != lesson.text:
            yield f"Lesson {number} holds a character that a person could not see."
        if duplicate := known.get(_normalise(lesson.text)):
            yield f"Lesson {number} repeats {duplicate}. Leave it out."
        known[_normalise(lesson.text)] = f"lesson {number}"


def _normalise(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.casefold()))


def _quote_evidence(attempt: Attempt, proposals: LessonProposals) -> LessonsProposed:
    """Replace each citation by the journal's own line, so that the coach cannot misquote it."""
    citable = _index_lines(attempt)
    lessons = tuple(
        each.replace(evidence=tuple(one_line(f"{n} {citable[n]}", 400) for n in each.evidence))
        for each in proposals.lessons
    )
    return LessonsProposed(lessons=lessons)


def _file_lessons(attempt: Attempt) -> LessonsFiled:
    parent, lessons = attempt.ticket, RetrospectiveState.of(attempt.ticket).lessons
    for lesson, name in zip(lessons, reserve_child_ids(attempt, len(lessons)), strict=True):
        ticket = Ticket(
            id=name,
            tenant=parent.tenant,
            flow=LESSON,
            title=lesson.text,
            body="\n".join(lesson.evidence),
            base=parent.base,
            branch="",
            lineage=(parent.id,),
            caused_by=f"A lesson for {lesson.role.upper()}",
            stands_alone=True,
            facts={"role": lesson.role},
        )
        submit_child(attempt, ticket)
    return LessonsFiled()


REFLECT = AgentStep(
    name="reflect",
    role="coach",
    prompt=PromptTemplate(
        "coach/reflect.md", {"journals": list[JournalExcerpt], "earlier": list[Ticket]}
    ),
    finish=SUBMIT_INSTRUCTION,
    output=StepResultSpec(
        LessonProposals,
        lambda attempt, result: list(_validate_lessons(attempt, result)),
        _quote_evidence,
    ),
    needs_setup=False,
    variables=_build_variables,
)
FILE_LESSONS = PlatformStep(name="file_lessons", role=NEXUS_ROLE, perform=_file_lessons)


def _on_proposed(ticket: Ticket, event: LessonsProposed, _: Registry) -> Ticket:
    if not event.lessons:
        return finish(ticket, REFLECTED, "It found nothing worth a lesson.")
    ticket = ticket.with_flow_data(RetrospectiveState.of(ticket).replace(lessons=event.lessons))
    return advance(ticket, "reflecting", FILE_LESSONS.work)


def _on_filed(ticket: Ticket, _: LessonsFiled, __: Registry) -> Ticket:
    return finish(ticket, REFLECTED, f"It proposes {format_list(ticket.children)}.")


FLOW = Flow(
    name=RETROSPECTIVE,
    first_state="reflecting",
    first_work=REFLECT.work,
    ends=(REFLECTED,),
    table=(
        Transition(["reflecting"], LessonsProposed, _on_proposed, [REFLECT.name]),
        Transition(["reflecting"], LessonsFiled, _on_filed, [FILE_LESSONS.name]),
    ),
)
STEPS = (REFLECT, FILE_LESSONS)
