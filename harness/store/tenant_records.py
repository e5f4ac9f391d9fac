"""A script on a tenant's scratch shelf."""

from typing import Literal

from harness.base.record import EncodedFiles, Record, digest

MAX_SCRIPT_BYTES = 16 * 1024


class SavedScript(Record):
    name: str
    description: str
    text: str  # it never changes, so that its uses vouch for it
    saved_by: str  # an attempt, as "TICKET:FENCE"
    used_by: tuple[str, ...] = ()  # other attempts
    used: float  # when it was last saved or run
    promotion: str = ""  # the ticket that takes it into the library

    def is_proven(self, uses: int) -> bool:
        """One ticket cannot vouch for a script by itself, however many attempts it makes."""
        tickets = {attempt.partition(":")[0] for attempt in (self.saved_by, *self.used_by)}
        return len(self.used_by) >= uses and len(tickets) > 1


# FOLDED: A benchmark's suite, as it is stored: whole, but for the commits that a case names.
class BenchmarkCase(Record):
    name: str
    flow: Literal["change", "goal"]
    task: str
    usd: float
    start: EncodedFiles
    hidden: EncodedFiles
    repository: str = ""  # with `commit`, whose parent is the start and whose tests are hidden
    commit: str = ""


class BenchmarkSuite(Record):
    name: str
    config: str  # stands in where a case's start has no openflows.toml
    cases: tuple[BenchmarkCase, ...]

    @property
    def hash(self) -> str:
        return digest(self.model_dump_json())


# FOLDED: Work that starts by the clock.
class CronSchedule(Record):
    name: str
    cron: str
    zone: str
    starts: Literal["ticket", "retrospective", "bench"]
    subject: str = ""  # a ticket's task, or a benchmark's suite
    by: str
    since: float  # no earlier time counts
