"""A story ticket's progress: what its change has to show beyond its contract."""

from typing import Literal, get_args

from pydantic import Field

from harness.base.record import Prose, Record
from harness.tickets.events import Event

SignOff = Literal["desk_check", "regression", "acceptance"]


class StoryProbe(Record):
    """A command against the running product. It exits 0 only if its criterion holds."""

    run: Prose
    tools: tuple[str, ...] = ()


class StoryProgress(Record):
    id: str
    version: str  # of the frozen text, with its reviews
    criteria: dict[str, str]  # in the order in which they are built
    kept: dict[str, str] = Field(default_factory=dict)  # those that an earlier ticket built
    flag: str
    begun: dict[str, bool] = Field(default_factory=dict)  # whether its test failed first
    question: str = ""  # for the architect
    decisions: tuple[str, ...] = ()  # the records that the architect added to the branch
    probes: dict[str, StoryProbe] = Field(default_factory=dict)  # QA's, by STORY.CRITERION
    seen: str = ""  # a blob: what those printed
    signed: dict[SignOff, str] = Field(default_factory=dict)  # the subject that each passed

    def pending_sign_offs(self, subject: str) -> list[SignOff]:
        return [each for each in get_args(SignOff) if self.signed.get(each) != subject]


class CriterionBegun(Event, kind="criterion_begun"):
    criterion: str
    failed_first: bool

    def __str__(self) -> str:
        how = "fails" if self.failed_first else "passes already"
        return f"the acceptance test of {self.criterion} {how}"


class ArchitectAsked(Event, kind="architect_asked", text="asked the architect: {question}"):
    question: str
