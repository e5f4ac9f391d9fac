"""`openflows.toml`: how a repository is set up and checked."""

import re
from collections import Counter
from pathlib import Path, PurePosixPath
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, StrictBool, StringConstraints, model_validator

from harness.base.globs import Glob
from harness.base.record import Record
from harness.config.parsing import parse_toml, read_text, validate_model

CONFIG_FILE = "openflows.toml"
DESIGN_FILE = "design-system/MASTER.md"

ReportFormat = Literal["junit", "tap", "go-json", "libtest", "ctest", "none"]
XML_REPORTS = ("junit", "ctest")
MAX_CHECK_SECONDS = 7 * 24 * 3600


def _reject_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("cannot hold a NUL character")
    return text


def _validate_relative_path(text: str) -> str:
    path = PurePosixPath(text)
    if path.is_absolute() or ".." in path.parts:
        raise ValueError("must be a folder inside the repository")
    return str(path)


def _validate_variable_name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", text, re.ASCII):
        raise ValueError("a variable's name has only letters, digits and `_`, and no digit first")
    return text


_Text = Annotated[str, AfterValidator(_reject_nul)]
_Stripped = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
_NonEmpty = Annotated[_Stripped, AfterValidator(_reject_nul)]
_CheckPattern = Annotated[_NonEmpty, Field(max_length=200)]
_VariableName = Annotated[str, AfterValidator(_validate_variable_name)]


class Check(Record):
    name: _NonEmpty
    run: _NonEmpty
    report: ReportFormat = "none"
    cwd: Annotated[_Text, AfterValidator(_validate_relative_path)] = "."
    timeout_seconds: Annotated[float, Field(strict=True, gt=0, le=MAX_CHECK_SECONDS)] = 900
    scope: tuple[Glob, ...] = ()
    changed_run: _Text = ""
    tests: tuple[Glob, ...] = ()
    tools: tuple[_NonEmpty, ...] = ()
    lint: StrictBool = False  # it runs no tests, whatever its command looks like
    format: _Text = ""  # rewrites files so that `run` passes

    @model_validator(mode="after")
    def _validate_report(self) -> Self:
        for command in filter(None, (self.run, self.changed_run)):
            if self.report in XML_REPORTS and not writes_report(command):
                places = "to `{report}` or into `{report_dir}`"
                raise ValueError(f"a `{self.report}` check must write {places}")
        if "report" not in self.model_fields_set and writes_report(self.run):
            raise ValueError('`run` writes a report, so name its format, as in `report = "junit"`')
        if self.lint and (self.report != "none" or self.tests):
            raise ValueError("a `lint` check runs no tests, so it has no `report` or `tests`")
        if self.changed_run and "{changed}" not in self.changed_run:
            raise ValueError("`changed_run` must hold `{changed}`")
        return self

    @property
    def as_a_test(self) -> str:
        """The name under which the whole check counts as one test."""
        return f"the check `{self.name}`"


class ServiceConfig(Record):
    name: _NonEmpty
    run: _NonEmpty
    ready: _NonEmpty = "true"

    @property
    def is_redis(self) -> bool:
        return bool(re.search("redis|valkey", f"{self.name} {self.run} {self.ready}".lower()))


class ProductRunConfig(Record):
    """How to run and deploy the product, for testing and releasing stories."""

    start: _Text = ""  # its server, inside a sandbox
    port: Annotated[int, Field(strict=True, ge=1024, le=28_000)] = 8000
    deploy: _NonEmpty
    url: Annotated[str, Field(pattern=r"^(https?://[^\s\x00]+)?$")] = ""  # where `deploy` puts it
    smoke: _NonEmpty
    scan: _NonEmpty
    tools: tuple[_NonEmpty, ...] = ()  # for `smoke` and `scan`


class CiConfig(Record):
    """The repository's own CI, on its code host."""

    # Names of checks, with `*` for anything. It has no effect on one that the branch requires.
    ignore: Annotated[tuple[_CheckPattern, ...], Field(max_length=100)] = ()


class RepoConfig(Record):
    version: Literal[1] = 1
    setup: _Text = ""
    protected: tuple[Glob, ...] = ()
    env: dict[_VariableName, _Text] = Field(default_factory=dict)
    services: tuple[ServiceConfig, ...] = ()
    checks: tuple[Check, ...] = ()
    ci: CiConfig = Field(default_factory=CiConfig)
    environment: ProductRunConfig | None = None

    @model_validator(mode="after")
    def _validate_check_names(self) -> Self:
        names = Counter(check.name for check in self.checks)
        if repeated := [name for name in names if names[name] > 1]:
            raise ValueError(f"two checks are named `{repeated[0]}`")
        return self


def writes_report(command: str) -> bool:
    """Whether it writes a report file. If not, its output is the report."""
    return "{report}" in command or "{report_dir}" in command


def parse_config(text: str, place: str) -> RepoConfig:
    return validate_model(RepoConfig, parse_toml(text, place), place)


def read_fallback_config(path: Path | None) -> str:
    """Read and validate a `--config` file, and return its text."""
    text = read_text(path) if path else ""
    parse_config(text, str(path))
    return text
