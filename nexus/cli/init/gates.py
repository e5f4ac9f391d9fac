"""Choose the repository's gates that become checks: those that can be installed, and pass."""

from typing import NamedTuple

from harness.checks.self_test import BreakingEdit
from harness.config.repo_config import RepoConfig
from harness.sandbox.programs import list_missing_programs
from nexus.cli.init.output import print_list
from nexus.cli.init.trial import ConfigTrial, TrialFailedError
from nexus.onboarding.config_file import add_gates, list_declined, update_versions
from nexus.onboarding.gates.discovery import discover_gates
from nexus.onboarding.gates.records import Gate, LeftOutGate
from nexus.onboarding.summary import TrialResults, group_left_out


class AdoptedGates(NamedTuple):
    without: RepoConfig
    gates: list[Gate]
    left_out: list[LeftOutGate]

    @property
    def config(self) -> RepoConfig:
        """With their checks, and what `setup` must install."""
        return add_gates(self.without, self.gates)


def adopt_gates(
    trial: ConfigTrial, config: RepoConfig, text: str = "", *, may_widen: bool = True
) -> AdoptedGates:
    """`text` is the existing file's. Without `may_widen`, no access is asked for a gate's sake."""
    found, declined = discover_gates(trial.files, config), list_declined(text)
    if not may_widen:
        trial.request(trial.predict_access(config))

    def find_obstacle(gate: Gate) -> str:
        if gate.check.name in declined:
            return "its check is commented out"
        if missing := list_missing_programs(gate.programs, trial.clones.policy):
            return f"`{missing[0]}` is not on PATH"
        if (
            not may_widen
            and trial.predict_access(add_gates(config, [gate]), gate.programs).describe()
        ):
            return "the sandbox needs more for it, which `openflows init --update` offers"
        return ""

    obstacles = {gate: find_obstacle(gate) for gate in found.new}
    candidates = [gate for gate in found.new if not obstacles[gate]]
    programs = (program for gate in candidates for program in gate.programs)
    trial.request(trial.predict_access(add_gates(config, candidates), programs))
    tried = trial.try_gates(config, candidates)
    gates = [each for each in tried if isinstance(each, Gate)]
    left_out = [
        *(each for each in tried if isinstance(each, LeftOutGate)),
        *(gate.leave_out(why) for gate, why in obstacles.items() if why),
        *found.left_out,
    ]
    lines = (
        f"{gate.check.name} ({', '.join(filter(None, [gate.kind, gate.source, gate.remark]))})"
        for gate in gates
    )
    print_list("These gates pass on the base:", lines)
    print_list("Left out:", group_left_out(left_out))
    return AdoptedGates(update_versions(config, found.covered), gates, left_out)


def try_with_gates(
    trial: ConfigTrial, adopted: AdoptedGates, edit: BreakingEdit | None = None
) -> tuple[AdoptedGates, TrialResults]:
    """Try the whole file. A gate that worked alone, and does not work in it, is left out."""
    while True:
        try:
            return adopted, trial.try_config(adopted.config, edit)
        except TrialFailedError as error:
            named = [gate for gate in adopted.gates if gate.check.name in error.checks]
            blamed = named if error.checks else [gate for gate in adopted.gates if gate.install]
            if not blamed or len(named) < len(error.checks):
                raise
        dropped = [gate.leave_out("it works alone, but not in the whole file") for gate in blamed]
        print_list("Left out:", group_left_out(dropped))
        kept = [gate for gate in adopted.gates if gate not in blamed]
        adopted = AdoptedGates(adopted.without, kept, [*dropped, *adopted.left_out])
