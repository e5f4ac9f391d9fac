"""The named records of a tenant: saved scripts, benchmark suites and cron schedules."""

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
    # When the ticket that may use it was created. An import may change its id, but not that.
    owner: float = 0

    @property
    def key(self) -> str:
        """Its place in the tenant's table, where each ticket has names of its own."""
        return f"{self.name} {self.owner}" if self.owner else self.name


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
    config: str  # an openflows.toml to use if a case's `start` has none
    cases: tuple[BenchmarkCase, ...]

    @property
    def hash(self) -> str:
        return digest(self.model_dump_json())


class CronSchedule(Record):
    name: str
    cron: str
    zone: str
    starts: Literal["ticket", "retrospective", "bench"]
    subject: str = ""  # a ticket's task, or a benchmark's suite
    by: str
    since: float  # no earlier time counts
