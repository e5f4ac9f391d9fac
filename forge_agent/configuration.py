"""FORGE's step for `init`: write `openflows.toml` for a repository that detection cannot read."""

from pydantic import Field

from harness.base.errors import InputError
from harness.base.record import Record
from harness.base.text import tail
from harness.checks.change_trees import ChangeTrees
from harness.checks.red_run import list_test_checks
from harness.checks.runner import CheckRunner
from harness.checks.self_test import BreakingEdit, is_usable, run_self_test
from harness.config.repo_config import CONFIG_FILE, RepoConfig, parse_config
from harness.git.mirror import GitIdentity
from harness.prompts.templates import PromptTemplate
from harness.runner.attempt import Attempt
from harness.runner.step import SUBMIT_INSTRUCTION, AgentStep, StepResultSpec

_MAX_CHECKS = 10


class ProposedConfig(Record):
    config: str = Field(max_length=32_000)
    failure: BreakingEdit | None = None

    def parse(self) -> RepoConfig:
        config = parse_config(self.config, CONFIG_FILE)
        if config.environment or not 0 < len(config.checks) <= _MAX_CHECKS:
            raise InputError(f"Give 1 to {_MAX_CHECKS} checks, and no `environment`.")
        return config.replace(protected=tuple(dict.fromkeys([".github/**", *config.protected])))


def _find_problems(attempt: Attempt, proposal: ProposedConfig) -> list[str]:
    try:
        config = proposal.parse()
    except InputError as error:
        return [str(error)]
    tip, runner = attempt.tip, CheckRunner(attempt.clones, config, attempt.log.write)
    with attempt.clones.open(tip, "trial", GitIdentity.for_role("nexus")) as clone:
        if failure := clone.set_up(config, tip, trusted=True):
            # Only the operator can allow a host. `init` asks, and then does all of this again.
            return [] if failure.refused else [str(failure)]
    trees = ChangeTrees(attempt.mirror, config, tip, tip)
    results = {
        check: runner.run(check, trees.base_tree, tip, "the base") for check in config.checks
    }
    problems = [
        f"`{check.name}` does not work: {result.problem or f'exit status {result.status}'}.\n"
        f"{tail(result.output, 1500)}"
        for check, result in results.items()
        if not is_usable(result)
    ]
    outcomes = (run_self_test(runner, c, tip, proposal.failure) for c in list_test_checks(trees))
    if problems or "reported" in outcomes:
        return problems
    return [
        "No check reported a planted failure. A check must run the tests and report each that "
        "fails. `failure` must name a test file, hold text that is in it, and make a test fail."
    ]


CONFIGURE = AgentStep(
    name="configure",
    role="forge",
    prompt=PromptTemplate("forge/configure.md", is_optional=True),
    finish=SUBMIT_INSTRUCTION,
    output=StepResultSpec(ProposedConfig, _find_problems),
    needs_setup=False,
)
