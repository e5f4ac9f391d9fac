"""Read a suite from its folder, and find one by name."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from harness.base.errors import InputError
from harness.base.record import Record, encode_files
from harness.base.settings import Settings
from harness.base.text import format_list, one_line
from harness.config.parsing import decode_text, did_you_mean, parse_toml, read_text, validate_model
from harness.config.repo_config import CONFIG_FILE, parse_config, read_fallback_config
from harness.hosts.local import LocalCodeHost
from harness.hosts.local_repo import find_repo_root
from harness.prompts.snapshot import list_files
from harness.store.shared import SharedStore
from harness.store.tenant_records import BenchmarkCase, BenchmarkSuite
from nexus.features.learning.library.active_version import find_library_tenant
from nexus.protocol.tasks import parse_task

SUITE_FILE, STANDARD_SUITE = "suite.toml", "standard"
MAX_CASES, MAX_FILES, MAX_BYTES = 100, 5000, 16 << 20

CaseName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$")]
_Path = Annotated[str, Field(pattern=r"^[^\x00]*$")]


class _GoalCaseSpec(Record):
    name: CaseName
    task: str
    usd: Annotated[float, Field(strict=True, gt=0)]
    hidden: _Path


class _TicketCaseSpec(_GoalCaseSpec):
    start: _Path = ""
    hidden: _Path = ""
    repository: _Path = ""
    commit: _Path = ""

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        given = [bool(value) for value in (self.start, self.hidden, self.repository, self.commit)]
        if given not in ([True, True, False, False], [False, False, True, True]):
            raise ValueError("give `start` and `hidden`, or else `repository` and `commit`")
        return self


class _SuiteFile(Record):
    version: Literal[1] = 1
    name: CaseName
    tickets: tuple[_TicketCaseSpec, ...] = ()
    goals: tuple[_GoalCaseSpec, ...] = ()

    @model_validator(mode="after")
    def _check_cases(self) -> Self:
        names = Counter(case.name for case in (*self.tickets, *self.goals))
        if not 0 < names.total() <= MAX_CASES:
            raise ValueError(f"a suite has from 1 to {MAX_CASES} `[[tickets]]` and `[[goals]]`")
        if repeated := [name for name in names if names[name] > 1]:
            raise ValueError(f"two cases are named `{repeated[0]}`")
        return self


def find_suite(store: SharedStore, settings: Settings, name: str) -> BenchmarkSuite:
    if name == STANDARD_SUITE:
        return read_suite(Path(__file__).with_name(STANDARD_SUITE), settings)
    tenant = find_library_tenant(store)
    stored = {suite.name: suite for suite in store.suites(tenant.name).all()} if tenant else {}
    if name not in stored:
        known = [STANDARD_SUITE, *stored]
        raise InputError(
            f"There is no suite `{one_line(name, 70)}`{did_you_mean(name[:80], known)}. "
            f"There are: {format_list(known, 20)}. `openflows bench add FOLDER` adds one."
        )
    return stored[name]


def read_suite(folder: Path, settings: Settings) -> BenchmarkSuite:
    place = str(folder / SUITE_FILE)
    listed = validate_model(_SuiteFile, parse_toml(read_text(folder / SUITE_FILE), place), place)
    fallback = folder / CONFIG_FILE
    config = read_fallback_config(fallback if fallback.exists() else None)
    reader, cases = _LimitedFileReader(folder), list[BenchmarkCase]()
    starts = {(folder / spec.start).resolve() for spec in listed.tickets if spec.start}
    for spec in (*listed.tickets, *listed.goals):
        try:
            if spec.hidden and any(map((folder / spec.hidden).resolve().is_relative_to, starts)):
                raise InputError("`hidden` is inside a `start`, so the agents would see it.")
            cases.append(_load_case(spec, reader, config, settings))
        except InputError as error:
            raise InputError(f"{place}, in `{spec.name}`: {error}") from error
    return BenchmarkSuite(name=listed.name, config=config, cases=tuple(cases))


class _LimitedFileReader:
    def __init__(self, root: Path) -> None:
        self.root, self._files, self._bytes = root, 0, 0

    def read(self, key: str, name: str) -> dict[str, bytes]:
        folder = self.root / name
        paths = {path: folder / path for path in list_files(folder)} if name else {}
        if not paths:
            raise InputError(f"`{key}` must be a folder with files in it, and {folder} is none.")
        if special := [path for path in paths.values() if not path.is_file()]:
            raise InputError(f"{special[0]} is not a plain file.")
        self._files += len(paths)
        self._bytes += sum(path.stat().st_size for path in paths.values())
        if self._files > MAX_FILES or self._bytes > MAX_BYTES:
            raise InputError(
                f"the cases come to more than {MAX_FILES:,} files or {MAX_BYTES >> 20} MiB. "
                "For a large project, name a `repository` and a `commit`."
            )
        return {name: path.read_bytes() for name, path in paths.items()}


def _load_case(
    spec: _GoalCaseSpec, reader: _LimitedFileReader, config: str, settings: Settings
) -> BenchmarkCase:
    parse_task(spec.task, "`task`")
    case = BenchmarkCase(
        name=spec.name, flow="change", task=spec.task, usd=spec.usd, start={}, hidden={}
    )
    if isinstance(spec, _TicketCaseSpec) and spec.commit:
        root = str(find_repo_root(str(reader.root / Path(spec.repository).expanduser())))
        commit, _ = LocalCodeHost(settings, root).fetch_revisions(spec.commit, f"{spec.commit}^")
        return case.replace(repository=root, commit=commit)
    start = reader.read("start", spec.start) if isinstance(spec, _TicketCaseSpec) else {}
    hidden = reader.read("hidden", spec.hidden)
    if start and hidden.items() <= start.items():
        raise InputError("`start` has all of `hidden`, so the agents would see it.")
    for files in (files for files in (start, hidden) if CONFIG_FILE in files):
        config = decode_text(files[CONFIG_FILE], CONFIG_FILE)
        parse_config(config, CONFIG_FILE)
    if not parse_config(config, CONFIG_FILE).checks:
        raise InputError(f"nothing runs its hidden tests. Add an {CONFIG_FILE} that has a check.")
    flow = "change" if start else "goal"
    return case.replace(flow=flow, start=encode_files(start), hidden=encode_files(hidden))
