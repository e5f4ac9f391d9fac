"""Lessons and schedules, for the terminal and the board."""

from collections.abc import Sequence

from pydantic import Field

from harness.base.record import Record
from harness.runner.engine import Engine
from harness.runner.prompt_variables import Lesson
from harness.store.shared import SharedStore
from harness.store.tenant_records import CronSchedule
from nexus.features.learning.lessons.flow import load_lessons
from nexus.features.learning.lessons.lesson import ACCEPTED, select_lessons
from nexus.features.learning.schedules import find_next_time


class LessonView(Record):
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


class ScheduleView(CronSchedule):
    tenant: str
    next: float


def list_lessons(engine: Engine, tenants: Sequence[str]) -> list[LessonView]:
    lines, budget = [], engine.registry.learning.lesson_characters
    for tenant in tenants:
        tickets = load_lessons(engine.store, tenant)
        accepted = [ticket for ticket in tickets if ticket.state == ACCEPTED]
        roles = {Lesson.of(ticket).role for ticket in accepted}
        told = {lesson.id for role in roles for lesson in select_lessons(accepted, role, budget)}
        lines += [
            LessonView(
                **Lesson.of(ticket)._asdict(),
                tenant=tenant,
                state=ticket.state,
                in_prompts=ticket.id in told,
                evidence=ticket.body.splitlines(),
            )
            for ticket in tickets
        ]
    return lines


def list_schedules(store: SharedStore, tenants: Sequence[str]) -> list[ScheduleView]:
    now = store.now()
    return [
        ScheduleView(**dict(each), tenant=tenant, next=find_next_time(each, now).timestamp())
        for tenant in tenants
        for each in store.schedules(tenant).all()
    ]
