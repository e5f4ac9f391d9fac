"""Lessons as the terminal and the board list them."""

from collections.abc import Sequence

from pydantic import Field

from harness.base.record import Record
from harness.runner.engine import Engine
from harness.runner.prompt_variables import Lesson
from nexus.features.learning.lessons.flow import load_lessons
from nexus.features.learning.lessons.lesson import ACCEPTED, select_lessons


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


def list_lessons(engine: Engine, tenants: Sequence[str]) -> list[LessonView]:
    views, budget = [], engine.registry.learning.lesson_characters
    for tenant in tenants:
        tickets = load_lessons(engine.store, tenant)
        accepted = [ticket for ticket in tickets if ticket.state == ACCEPTED]
        roles = {Lesson.of(ticket).role for ticket in accepted}
        in_prompts = {
            lesson.id for role in roles for lesson in select_lessons(accepted, role, budget)
        }
        views += [
            LessonView(
                **Lesson.of(ticket)._asdict(),
                tenant=tenant,
                state=ticket.state,
                in_prompts=ticket.id in in_prompts,
                evidence=ticket.body.splitlines(),
            )
            for ticket in tickets
        ]
    return views
