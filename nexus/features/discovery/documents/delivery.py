"""How it is built and watched: the rules, decisions, the pipeline, iterations and metrics."""

import re
from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from harness.base.errors import InputError, NeedsOperatorError
from harness.base.record import Prose, ProseLine
from harness.config.repo_config import CONFIG_FILE, RepoConfig, parse_config
from harness.config.tools import select_tools
from harness.languages.path_kinds import CI_FILE
from nexus.features.discovery.documents.base import (
    Document,
    DocumentIdFormat,
    DocumentPart,
    Level,
    Mode,
    NonEmptyList,
    ValidationContext,
    ValidatorRemark,
    check_once,
    error,
)
from nexus.features.discovery.documents.stories import Backlog, StoryId

Phase = Literal["evidence", "strategy", "scope", "domain", "ux", "architecture", "security"]
_NON_DECISION = re.compile(
    r"\W*(none|nothing|n/a|tbd|unknown|(just |only |to )?(monitor|track|fyi).*)\W*", re.I
)


class GovernanceRules(Document):
    version: Annotated[int, Field(ge=1, le=1)] = 1
    """Of all the discovery's files."""
    level: Level
    mode: Mode


class DecisionRecord(Document):
    title: ProseLine
    context: Prose
    options: Prose
    """A list of two or more, each with what speaks for and against it."""
    decision: Prose
    consequences: Prose

    def check(self, context: ValidationContext) -> Iterator[ValidatorRemark]:
        if len(re.findall(r"(?m)^(?:[-*+]|\d+[.)]) ", self.options)) < 2:
            yield error("options", "must be a list of two or more. With one, nothing was decided.")


class CiPipelinePlan(Document):
    openflows_toml: Annotated[str, Field(min_length=1, max_length=16_000)]
    ci_file: Annotated[str, Field(pattern=r"^[\w.][\w./-]{0,200}$")]
    scanners: NonEmptyList[ProseLine]
    """The names of those checks that scan the code."""
    acceptance_test: ProseLine
    """As `file::name`. It uses the walking skeleton through its interface."""
    work: Prose
    """What the builder of iteration zero has to do."""

    @property
    def config(self) -> RepoConfig:
        return parse_config(self.openflows_toml, CONFIG_FILE)

    def check(self, context: ValidationContext) -> Iterator[ValidatorRemark]:
        if not CI_FILE.search(self.ci_file):
            yield error("ci_file", "is not a file that a CI service reads.")
        try:
            config = self.config
            tools = [tool for check in config.checks for tool in check.tools]
            tools += config.environment.tools if config.environment else ()
            select_tools(context.tools, tools)
        except (InputError, NeedsOperatorError) as problem:
            yield error("openflows_toml", f"cannot be used. {problem}")
            return
        if config.environment is None:
            yield error("openflows_toml", "has no `[environment]`, so nothing could be released.")
        if all(check.report == "none" for check in config.checks):
            yield error("openflows_toml", "has no check that reports its tests one by one.")
        for name in sorted(set(self.scanners) - {check.name for check in config.checks}):
            yield error("scanners", f"has {name}, which is not among the checks.")


class PlannedIteration(DocumentPart):
    id: Annotated[str, DocumentIdFormat("IT")]
    aim: ProseLine
    stories: NonEmptyList[StoryId]


class IterationPlan(Document):
    iterations: NonEmptyList[PlannedIteration]
    """In the order in which they are built. The platform adds iteration zero."""

    def check(self, context: ValidationContext) -> Iterator[ValidatorRemark]:
        needs = {each.id: each.needs for each in context.get("backlog", Backlog).stories}
        yield from check_once("iterations", (s for i in self.iterations for s in i.stories), needs)
        before: set[str] = set()
        for iteration in self.iterations:
            for story in iteration.stories:
                for needed in sorted(set(needs[story]) - before):
                    why = f"has {story}, which needs {needed} from an earlier iteration."
                    yield error(f"{iteration.id}.stories", why)
            before.update(iteration.stories)


class LaunchMetric(DocumentPart):
    id: Annotated[str, DocumentIdFormat("M")]
    measures: ProseLine
    stories: NonEmptyList[StoryId]
    threshold: ProseLine
    """With a number and a time."""
    decision: ProseLine
    """What would be done differently past the threshold."""
    revisits: Phase


class LaunchMetrics(Document):
    metrics: Annotated[tuple[LaunchMetric, ...], Field(min_length=1, max_length=12)]

    def check(self, context: ValidationContext) -> Iterator[ValidatorRemark]:
        for each in self.metrics:
            if _NON_DECISION.fullmatch(each.decision):
                yield error(f"{each.id}.decision", "names no decision that it would change.")
            if not any(map(str.isdigit, each.threshold)):
                yield error(f"{each.id}.threshold", "has no number, so it could never be crossed.")
