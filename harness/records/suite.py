"""A benchmark's suite, as it is stored: whole, but for the commits that a case names."""

from typing import Literal

from harness.records.base import Record, digest
from harness.records.files import EncodedFiles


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
