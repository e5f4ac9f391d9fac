"""Read a suite from its folder, and find one by name."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from harness.errors import BadInput
from harness.hosts.local import LocalHost
from harness.hosts.locate import locate
from harness.library.edition import files_under
from harness.records.base import Record
from harness.records.config import CONFIG_FILE, parse_config, read_stand_in
from harness.records.documents import decode, parse_toml, read_text, suggestion, validate
from harness.records.files import encoded
from harness.records.suite import Case, Suite
from harness.settings import Settings
from harness.store.shared import SharedStore
from harness.text import listing, one_line
from nexus.engine.intake import parse_task
from nexus.library.adoption import library_tenant

SUITE_FILE, STANDARD = "suite.toml", "standard"
MOST_CASES, MOST_FILES, MOST_BYTES = 100, 5000, 16 << 20

Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$")]
_Path = Annotated[str, Field(pattern=r"^[^\x00]*$")]


class _Goal(Record):
    name: Name
    task: str
    usd: Annotated[float, Field(strict=True, gt=0)]
    hidden: _Path


class _Ticket(_Goal):
    start: _Path = ""
    hidden: _Path = ""
    repository: _Path = ""
    commit: _Path = ""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        given = [bool(value) for value in (self.start, self.hidden, self.repository, self.commit)]
        if given not in ([True, True, False, False], [False, False, True, True]):
            raise ValueError("give `start` and `hidden`, or else `repository` and `commit`")
        return self


class _Listing(Record):
    version: Literal[1] = 1
    name: Name
    tickets: tuple[_Ticket, ...] = ()
    goals: tuple[_Goal, ...] = ()

    @model_validator(mode="after")
    def _has_its_cases(self) -> Self:
        names = Counter(case.name for case in (*self.tickets, *self.goals))
        if not 0 < names.total() <= MOST_CASES:
            raise ValueError(f"a suite has from 1 to {MOST_CASES} `[[tickets]]` and `[[goals]]`")
        for name in (name for name in names if names[name] > 1):
            raise ValueError(f"two cases are named `{name}`")
        return self


def find_suite(store: SharedStore, settings: Settings, name: str) -> Suite:
    if name == STANDARD:
        return read_suite(Path(__file__).with_name(STANDARD), settings)
    tenant = library_tenant(store)
    own = {suite.name: suite for suite in store.suites(tenant.name).all()} if tenant else {}
    if name not in own:
        raise BadInput(
            f"There is no suite `{one_line(name, 70)}`{suggestion(name[:80], [STANDARD, *own])}. "
            f"There are: {listing([STANDARD, *own], 20)}. `openflows bench add FOLDER` adds one."
        )
    return own[name]


def read_suite(folder: Path, settings: Settings) -> Suite:
    place = str(folder / SUITE_FILE)
    listed = validate(_Listing, parse_toml(read_text(folder / SUITE_FILE), place), place)
    stand_in = folder / CONFIG_FILE
    config, cases = read_stand_in(stand_in if stand_in.exists() else None), list[Case]()
    reader = _Folders(folder)
    starts = {(folder / given.start).resolve() for given in listed.tickets if given.start}
    for given in (*listed.tickets, *listed.goals):
        try:
            if given.hidden and any(map((folder / given.hidden).resolve().is_relative_to, starts)):
                raise BadInput("`hidden` is inside a `start`, so the agents would see it.")
            cases.append(_case(given, reader, config, settings))
        except BadInput as error:
            raise BadInput(f"{place}, in `{given.name}`: {error}") from error
    return Suite(name=listed.name, config=config, cases=tuple(cases))


class _Folders:
    def __init__(self, root: Path) -> None:
        self.root, self._files, self._bytes = root, 0, 0

    def read(self, key: str, name: str) -> dict[str, bytes]:
        folder = self.root / name
        paths = {path: folder / path for path in files_under(folder)} if name else {}
        if not paths:
            raise BadInput(f"`{key}` must be a folder with files in it, and {folder} is none.")
        for path in (path for path in paths.values() if not path.is_file()):
            raise BadInput(f"{path} is not a plain file.")
        self._files += len(paths)
        self._bytes += sum(path.stat().st_size for path in paths.values())
        if self._files > MOST_FILES or self._bytes > MOST_BYTES:
            raise BadInput(
                f"the cases come to more than {MOST_FILES:,} files or {MOST_BYTES >> 20} MiB. "
                "For a large project, name a `repository` and a `commit`."
            )
        return {name: path.read_bytes() for name, path in paths.items()}


def _case(given: _Goal, folders: _Folders, config: str, settings: Settings) -> Case:
    parse_task(given.task, "`task`")
    case = Case(name=given.name, flow="change", task=given.task, usd=given.usd, start={}, hidden={})
    if isinstance(given, _Ticket) and given.commit:
        root = str(locate(str(folders.root / Path(given.repository).expanduser())))
        commit, _ = LocalHost(settings, root).fetch_revisions(given.commit, f"{given.commit}^")
        return case.but(repository=root, commit=commit)
    start = folders.read("start", given.start) if isinstance(given, _Ticket) else {}
    hidden = folders.read("hidden", given.hidden)
    if start and hidden.items() <= start.items():
        raise BadInput("`start` has all of `hidden`, so the agents would see it.")
    for files in (files for files in (start, hidden) if CONFIG_FILE in files):
        config = decode(files[CONFIG_FILE], CONFIG_FILE)
        parse_config(config, CONFIG_FILE)
    if not parse_config(config, CONFIG_FILE).checks:
        raise BadInput(f"nothing runs its hidden tests. Add an {CONFIG_FILE} that has a check.")
    flow = "change" if start else "goal"
    return case.but(flow=flow, start=encoded(start), hidden=encoded(hidden))
