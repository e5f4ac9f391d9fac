"""What the platform stores of the critic's commands, and the findings that follow from them."""

from collections.abc import Iterable, Iterator

from harness.base.record import Record
from harness.checks.findings import escalate, reject
from harness.tickets.evidence import Finding

CRITIC_FINDING = "critic-finding"  # a command shows it
CRITIC_VETO = "critic-veto"  # the critic's opinion


class CommandRun(Record):
    status: int | None  # None if it never finished
    output: str = ""  # the end of it
    problem: str = ""  # why it never finished

    @property
    def summary(self) -> str:
        return self.problem or f"exit status {self.status}"


class CriticProbe(Record):
    """A command that ran on both sides of the change. It decides nothing."""

    text: str
    command: str
    base: CommandRun
    head: CommandRun

    @property
    def has_same_output(self) -> bool:
        return self.base.output == self.head.output


class StoredFinding(Record):
    """A defect, with a command that was seen to fail. Every later round runs it again."""

    id: str
    text: str
    command: str
    tools: tuple[str, ...] = ()
    head: CommandRun  # its latest run
    is_replayed: bool = False  # an earlier round stored it
    guidance_seen: int = 0  # how much of the ticket's guidance there was when it was stored
    is_disputed: bool = False  # a person has spoken since, or would have no way to
    withdrawn: str = ""  # the critic's reason

    @property
    def is_open(self) -> bool:
        return self.head.status != 0 and not self.withdrawn

    @property
    def rejects(self) -> bool:
        return self.is_open and not self.is_disputed


def judge_stored_findings(stored: Iterable[StoredFinding]) -> Iterator[Finding]:
    for each in (each for each in stored if each.is_open):
        lead = ""
        if each.is_disputed:
            lead = f"The critic's finding {each.id} still fails, and approving overrules it: "
        elif each.is_replayed:
            lead = f"The critic's finding {each.id} still fails (a person's answer can lift it): "
        make = escalate if each.is_disputed else reject
        output = each.head.output or each.head.summary
        yield make(CRITIC_FINDING, lead + each.text, command=each.command, detail=output)
