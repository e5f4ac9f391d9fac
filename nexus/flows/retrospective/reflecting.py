"""The life of a retrospective: reflecting -> reflected, with a ticket for each lesson."""

import re
from collections.abc import Iterator
from typing import Annotated, Literal, Self

from pydantic import Field

from harness.library.templates import Template
from harness.lifecycle.flow import Flow, Row, finish, proceed
from harness.records.base import Record
from harness.records.events import Event
from harness.records.lessons import LESSON
from harness.records.prose import Line
from harness.records.registry import Registry
from harness.records.ticket import PLATFORM, Ticket
from harness.steps.attempt import Attempt
from harness.steps.step import SUBMIT, AgentStep, Output, PlatformStep
from harness.text import count, listing, one_line, spelled_out
from nexus.flows.children import numbers, submit
from nexus.flows.retrospective.lessons import lessons_of
from nexus.flows.retrospective.minutes import Minutes, minutes_of

RETROSPECTIVE, REFLECTED = "retrospective", "reflected"
MOST_LESSONS, MOST_CHARACTERS = 3, 300
_EARLIER_SHOWN = 100


class Proposal(Record):
    text: Annotated[Line, Field(max_length=MOST_CHARACTERS)]
    role: Literal["forge", "sentinel"]
    evidence: Annotated[tuple[Line, ...], Field(min_length=1, max_length=5)]


class Reflection(Record):
    lessons: Annotated[tuple[Proposal, ...], Field(max_length=MOST_LESSONS)]


class Retrospective(Record):
    about: tuple[str, ...]
    until: float = 0  # the next one that starts by itself reads on from here
    lessons: tuple[Proposal, ...] = ()  # with their evidence quoted

    @classmethod
    def of(cls, ticket: Ticket) -> Self:
        return cls.model_validate(ticket.facts)


class Reflected(Event, kind="reflected"):
    lessons: tuple[Proposal, ...]

    def __str__(self) -> str:
        return f"proposed {count(len(self.lessons), 'lesson')}"


class LessonsFiled(Event, kind="lessons_filed"):
    pass


def _minutes(attempt: Attempt) -> list[Minutes]:
    ticket, store = attempt.ticket, attempt.store
    return minutes_of(store, store.tickets.several(ticket.tenant, Retrospective.of(ticket).about))


def _citable(attempt: Attempt) -> dict[str, str]:
    return {name: line for each in _minutes(attempt) for name, line in each.lines.items()}


def _briefing(attempt: Attempt) -> dict[str, object]:
    earlier = lessons_of(attempt.store, attempt.ticket.tenant)[-_EARLIER_SHOWN:]
    return {"journals": _minutes(attempt), "earlier": earlier}


def _complaints(attempt: Attempt, reflection: Reflection) -> Iterator[str]:
    citable, earlier = _citable(attempt), lessons_of(attempt.store, attempt.ticket.tenant)
    known = {_gist(ticket.title): f"{ticket.id}, which is {ticket.state}" for ticket in earlier}
    for number, lesson in enumerate(reflection.lessons, start=1):
        if unknown := [name for name in lesson.evidence if name not in citable]:
            yield f"Lesson {number} cites {listing(unknown)}, which is no line of these journals."
        if spelled_out(lesson.text) != lesson.text:
            yield f"Lesson {number} holds a character that a person could not see."
        if twin := known.get(_gist(lesson.text)):
            yield f"Lesson {number} repeats {twin}. Leave it out."
        known[_gist(lesson.text)] = f"lesson {number}"


def _gist(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.casefold()))


def _quoted(attempt: Attempt, reflection: Reflection) -> Reflected:
    """The words are the journal's own, and never the coach's account of them."""
    citable = _citable(attempt)
    return Reflected(
        lessons=tuple(
            each.but(evidence=tuple(one_line(f"{n} {citable[n]}", 400) for n in each.evidence))
            for each in reflection.lessons
        )
    )


def _file_lessons(attempt: Attempt) -> LessonsFiled:
    parent, lessons = attempt.ticket, Retrospective.of(attempt.ticket).lessons
    for lesson, name in zip(lessons, numbers(attempt, len(lessons)), strict=True):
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
        submit(attempt, ticket)
    return LessonsFiled()


REFLECT = AgentStep(
    name="reflect",
    role="coach",
    prompt=Template("coach/reflect.md", {"journals": list[Minutes], "earlier": list[Ticket]}),
    finish=SUBMIT,
    output=Output(Reflection, lambda attempt, said: list(_complaints(attempt, said)), _quoted),
    needs_setup=False,
    variables=_briefing,
)
FILE_LESSONS = PlatformStep(name="file_lessons", role=PLATFORM, perform=_file_lessons)


def _reflected(ticket: Ticket, event: Reflected, _: Registry) -> Ticket:
    if not event.lessons:
        return finish(ticket, REFLECTED, "It found nothing worth a lesson.")
    known = ticket.knowing(Retrospective.of(ticket).but(lessons=event.lessons))
    return proceed(known, "reflecting", FILE_LESSONS.work)


def _filed(ticket: Ticket, _: LessonsFiled, __: Registry) -> Ticket:
    return finish(ticket, REFLECTED, f"It proposes {listing(ticket.children)}.")


FLOW = Flow(
    name=RETROSPECTIVE,
    first_state="reflecting",
    first_work=REFLECT.work,
    ends=(REFLECTED,),
    table=(
        Row(["reflecting"], Reflected, _reflected, [REFLECT.name]),
        Row(["reflecting"], LessonsFiled, _filed, [FILE_LESSONS.name]),
    ),
)
STEPS = (REFLECT, FILE_LESSONS)
