"""Work that starts by the clock."""

from typing import Literal

from harness.records.base import Record


class CronSchedule(Record):
    name: str
    cron: str
    zone: str
    starts: Literal["ticket", "retrospective", "bench"]
    subject: str = ""  # a ticket's task, or a benchmark's suite
    by: str
    since: float  # no earlier time counts
