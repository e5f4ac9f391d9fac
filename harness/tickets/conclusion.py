"""How a ticket ends with an answer in place of a change."""

from harness.base.record import Record
from harness.base.text import pluralise
from harness.tickets.events import Event


class Conclusion(Record):
    """`notes` is FORGE's claim. The rest is what the platform saw in the attempt that concluded."""

    notes: str
    commands: tuple[str, ...] = ()  # the last that the shell guard let through, the oldest first
    commands_left_out: int = 0
    checks: tuple[str, ...] = ()  # the platform's own runs, each with its result
    dropped_commits: bool = False  # made while planning, so never stored

    def describe_runs(self) -> str:
        earlier = self.commands_left_out
        lines = [f"({pluralise(earlier, 'earlier command')} left out)"] if earlier else []
        lines += ["$ " + command.replace("\n", "\n  ") for command in self.commands]
        return "\n".join([*lines, *self.checks]) or "The platform saw no command or check run."


class Answered(Event, kind="answered", text="concluded that no change is needed"):
    conclusion: Conclusion
    guidance_read: int | None = None  # how much of the ticket's guidance FORGE had read by then
