"""Lessons and schedules, for the terminal and the board."""

from collections.abc import Sequence

from pydantic import Field

from harness.records.base import Record
from harness.records.lessons import ACCEPTED, Lesson, that_fit
from harness.records.recurrence import Recurrence
from harness.steps.catalog import Platform
from harness.store.shared import SharedStore
from nexus.flows.retrospective.lessons import lessons_of
from nexus.upkeep.recurring import next_time


class LessonLine(Record):
    id: str
    tenant: str
    role: str
    text: str
    state: str
    in_prompts: bool = Field(description="Accepted, and within the budget.")
    evidence: list[str]

    @property
    def standing(self) -> str:
        return "over budget" if self.state == ACCEPTED and not self.in_prompts else self.state


class ScheduleLine(Recurrence):
    tenant: str
    next: float


def lesson_lines(platform: Platform, tenants: Sequence[str]) -> list[LessonLine]:
    lines, budget = [], platform.registry.learning.lesson_characters
    for tenant in tenants:
        tickets = lessons_of(platform.store, tenant)
        accepted = [ticket for ticket in tickets if ticket.state == ACCEPTED]
        roles = {Lesson.of(ticket).role for ticket in accepted}
        told = {lesson.id for role in roles for lesson in that_fit(accepted, role, budget)}
        lines += [
            LessonLine(
                **Lesson.of(ticket)._asdict(),
                tenant=tenant,
                state=ticket.state,
                in_prompts=ticket.id in told,
                evidence=ticket.body.splitlines(),
            )
            for ticket in tickets
        ]
    return lines


def schedule_lines(store: SharedStore, tenants: Sequence[str]) -> list[ScheduleLine]:
    now = store.now()
    return [
        ScheduleLine(**dict(each), tenant=tenant, next=next_time(each, now).timestamp())
        for tenant in tenants
        for each in store.recurrences(tenant).all()
    ]
