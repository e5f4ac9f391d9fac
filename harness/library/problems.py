"""What lint says, and the names that it holds a library to."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from harness.library.templates import PromptTemplate
from harness.records.base import Record
from harness.text import one_line


class LintProblem(Record):
    code: str
    message: str
    path: str
    line: int | None = None

    def __str__(self) -> str:
        return f"{one_line(self.path)}{f', line {self.line}' * bool(self.line)}: {self.message}"


@dataclass(frozen=True)
class LintVocabulary:
    templates: Sequence[PromptTemplate]
    commands: Mapping[str, Collection[str]]  # of the harness, each with its options
    states: Collection[str]
    gates: Collection[str]
    roles: Collection[str]
    steps: Collection[str]
