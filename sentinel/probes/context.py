"""What a probe is given."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from harness.checks.change_trees import ChangeTrees
from harness.checks.runner import CheckRunner
from harness.contracts.contract import Contract, ContractKind
from harness.tickets.evidence import Finding
from sentinel.evidence import CheckRunSet
from sentinel.mutation.budget import MutationBudget


@dataclass(frozen=True)
class ProbeContext:
    """A change whose checks pass on the head."""

    comparison: ChangeTrees
    runner: CheckRunner
    all_runs: Sequence[CheckRunSet]
    contract: Contract | None
    kind: ContractKind | None  # what the change claims to be, if it says
    tip: str  # the base branch's latest commit, which may be newer than the comparison's base
    is_thorough: bool  # whether to spend runs on findings that would only be notes
    mutation_budget: MutationBudget = field(default_factory=MutationBudget)  # for all the probes


Probe = Callable[[ProbeContext], Iterable[Finding]]
