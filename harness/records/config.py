"""`openflows.toml`: how a repository is set up and checked."""

import tomllib
from pathlib import PurePosixPath
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, PositiveFloat, StringConstraints, model_validator

from harness.errors import BadInput
from harness.records.base import Record
from harness.records.documents import validate
from harness.records.globs import Glob

CONFIG_FILE = "openflows.toml"

ReportFormat = Literal["junit", "tap", "go-json", "libtest", "none"]
_Text = Annotated[str, StringConstraints(pattern=r"^[^\x00]*$")]
_Filled = Annotated[_Text, StringConstraints(strip_whitespace=True, min_length=1)]


def _inside_the_repository(text: str) -> str:
    path = PurePosixPath(text)
    if path.is_absolute() or ".." in path.parts:
        raise ValueError("must be a folder inside the repository")
    return str(path)


class Check(Record):
    name: _Filled
    run: _Filled
    report: ReportFormat = "none"
    cwd: Annotated[_Text, AfterValidator(_inside_the_repository)] = "."
    timeout_seconds: PositiveFloat = 900
    scope: tuple[Glob, ...] = ()
    changed_run: _Text = ""
    tests: tuple[Glob, ...] = ()

    @model_validator(mode="after")
    def _says_where_its_report_goes(self) -> Self:
        for command in filter(None, (self.run, self.changed_run)):
            if self.report == "junit" and not writes_a_report(command):
                raise ValueError("a `junit` check must write to `{report}` or into `{report_dir}`")
        if self.changed_run and "{changed}" not in self.changed_run:
            raise ValueError("`changed_run` must hold `{changed}`")
        return self


class RepoConfig(Record):
    version: Literal[1] = 1
    setup: _Text = ""
    protected: tuple[Glob, ...] = ()
    env: dict[Annotated[str, StringConstraints(pattern=r"^[A-Za-z_]\w*$")], _Text] = Field(
        default_factory=dict
    )
    checks: tuple[Check, ...] = ()

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        names = [check.name for check in self.checks]
        for name in (name for name in names if names.count(name) > 1):
            raise ValueError(f"two checks are named `{name}`")
        return self


def writes_a_report(command: str) -> bool:
    """Otherwise the report is what the command prints."""
    return "{report}" in command or "{report_dir}" in command


def parse_config(text: str, place: str) -> RepoConfig:
    try:
        data = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise BadInput(f"{place}: not valid TOML: {error}.") from error
    return validate(RepoConfig, data, place)
