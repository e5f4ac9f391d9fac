"""A lesson is a ticket whose title is its text. It is in force once a person has accepted it."""

from collections.abc import Iterable

from harness.runner.attempt import Attempt
from harness.runner.extension import PromptVariables
from harness.runner.prompt_variables import Lesson
from harness.tickets.ticket import Ticket

LESSON, ACCEPTED = "lesson", "accepted"


def select_lessons(accepted: Iterable[Ticket], role: str, characters: int) -> list[Lesson]:
    """A role's lessons that fit in `characters`. The most recently accepted have priority."""
    kept = []
    for lesson in map(Lesson.of, sorted(accepted, key=lambda ticket: -ticket.updated)):
        if lesson.role == role and len(lesson.text) <= characters:
            characters -= len(lesson.text)
            kept.append(lesson)
    return kept[::-1]


def add_lessons(attempt: Attempt, _: PromptVariables) -> PromptVariables:
    ticket, budget = attempt.ticket, attempt.registry.learning.lesson_characters
    accepted = [] if ticket.trial else attempt.store.tickets.ended_since(ticket.tenant, ACCEPTED, 0)
    return {"lessons": select_lessons(accepted, attempt.work.role, budget)}
