"""How it is built and watched: the rules, decisions, the pipeline, iterations and metrics."""

import re
from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from harness.checks.paths import CI_FILE
from harness.errors import BadInput, Obstacle
from harness.records.config import CONFIG_FILE, RepoConfig, parse_config
from harness.records.prose import Line, Text
from harness.records.tools import choose
from nexus.flows.discovery.documents.base import (
    Basis,
    Document,
    Id,
    Part,
    Remark,
    Some,
    each_once,
    error,
)
from nexus.flows.discovery.documents.stories import Backlog, StoryId
from nexus.flows.discovery.governance import Level, Mode

Phase = Literal["evidence", "strategy", "scope", "domain", "ux", "architecture", "security"]
_NOTHING = re.compile(
    r"\W*(none|nothing|n/a|tbd|unknown|(just |only |to )?(monitor|track|fyi).*)\W*", re.I
)


class Rules(Document):
    version: Annotated[int, Field(ge=1, le=1)] = 1
    """Of all the discovery's files."""
    level: Level
    mode: Mode


class Decision(Document):
    title: Line
    context: Text
    options: Text
    """A list of two or more, each with what speaks for and against it."""
    decision: Text
    consequences: Text

    def remarks(self, basis: Basis) -> Iterator[Remark]:
        if len(re.findall(r"(?m)^(?:[-*+]|\d+[.)]) ", self.options)) < 2:
            yield error("options", "must be a list of two or more. With one, nothing was decided.")


class Pipeline(Document):
    openflows_toml: Annotated[str, Field(min_length=1, max_length=16_000)]
    ci_file: Annotated[str, Field(pattern=r"^[\w.][\w./-]{0,200}$")]
    scanners: Some[Line]
    """The names of those checks that scan the code."""
    acceptance_test: Line
    """As `file::name`. It uses the walking skeleton through its interface."""
    work: Text
    """What the builder of iteration zero has to do."""

    @property
    def config(self) -> RepoConfig:
        return parse_config(self.openflows_toml, CONFIG_FILE)

    def remarks(self, basis: Basis) -> Iterator[Remark]:
        if not CI_FILE.search(self.ci_file):
            yield error("ci_file", "is not a file that a CI service reads.")
        try:
            config = self.config
            tools = [tool for check in config.checks for tool in check.tools]
            choose(basis.tools, [*tools, *(config.environment.tools if config.environment else ())])
        except (BadInput, Obstacle) as trouble:
            yield error("openflows_toml", f"cannot be used. {trouble}")
            return
        if config.environment is None:
            yield error("openflows_toml", "has no `[environment]`, so nothing could be released.")
        if all(check.report == "none" for check in config.checks):
            yield error("openflows_toml", "has no check that reports its tests one by one.")
        for name in sorted(set(self.scanners) - {check.name for check in config.checks}):
            yield error("scanners", f"has {name}, which is not among the checks.")


class Iteration(Part):
    id: Annotated[str, Id("IT")]
    aim: Line
    stories: Some[StoryId]


class Iterations(Document):
    iterations: Some[Iteration]
    """In the order in which they are built. The platform adds iteration zero."""

    def remarks(self, basis: Basis) -> Iterator[Remark]:
        needs = {each.id: each.needs for each in basis.get("backlog", Backlog).stories}
        yield from each_once("iterations", (s for i in self.iterations for s in i.stories), needs)
        before: set[str] = set()
        for iteration in self.iterations:
            for story in iteration.stories:
                for needed in sorted(set(needs[story]) - before):
                    yield error(
                        f"{iteration.id}.stories",
                        f"has {story}, which needs {needed} from an earlier iteration.",
                    )
            before.update(iteration.stories)


class Metric(Part):
    id: Annotated[str, Id("M")]
    measures: Line
    stories: Some[StoryId]
    threshold: Line
    """With a number and a time."""
    decision: Line
    """What would be done differently past the threshold."""
    revisits: Phase


class Metrics(Document):
    metrics: Annotated[tuple[Metric, ...], Field(min_length=1, max_length=12)]

    def remarks(self, basis: Basis) -> Iterator[Remark]:
        for each in self.metrics:
            if _NOTHING.fullmatch(each.decision):
                yield error(f"{each.id}.decision", "names no decision that it would change.")
            if not any(map(str.isdigit, each.threshold)):
                yield error(f"{each.id}.threshold", "has no number, so it could never be crossed.")
