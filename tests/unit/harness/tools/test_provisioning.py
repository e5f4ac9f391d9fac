"""What may be installed, and what needs a person. The installers and the sandbox are real."""

import shutil

import pytest

from harness.base.errors import InputError, NeedsOperatorError, PlatformError
from harness.config.registry import build_registry
from harness.config.repo_config import parse_config
from harness.sandbox.protocol import TOOLS
from tests.programs import program
from tests.toolbox.workbench import Workbench

PYTHON = {"pypi": ["lens==1.0"], "programs": {"lens": "{python} -m lens"}}
NODE = {"npm": ["lens@1.0.0"], "programs": {"lens": "node {npm}/lens/index.js"}}


@pytest.fixture
def bench(index, tmp_path):
    def make(entry, **environ):
        if "npm" in entry:
            program("npm")
        shutil.rmtree(tmp_path / "repo", ignore_errors=True)
        own = {"tools": {"lens": {"description": "Looks.", **entry}}}
        return Workbench(tmp_path, index.settings(tmp_path, **environ), {"a.txt": "a"}, own)

    return make


@pytest.fixture
def use(bench):
    def run(entry, script="lens", **environ):
        with bench(entry, **environ).open() as opened:
            return opened.run("lens", script, services=())

    return run


def shelved(tmp_path):
    return list(tmp_path.glob("state/tools-1/*/*"))


def test_a_tool_is_installed_once_read_only_and_gets_its_arguments_as_text(index, use):
    index.wheel("lens", "1.0", code="import sys; print(sys.argv[1:])")

    assert use(PYTHON, "lens 'a b' '$(id)'").shows(0, "['a b', '$(id)']")

    index.asked.clear()
    assert use(PYTHON, f"lens && cd {TOOLS}/lens-* && touch x").shows(1, "[]", "Read-only")
    assert index.asked == []


def test_a_dependency_is_the_newest_that_is_old_enough(index, use):
    index.wheel("lens", "1.0", needs=["glass"], code="import glass; print(glass.VERSION)")
    index.npm("lens", "1.0.0", dependencies={"glass": "*"}, code="require('glass')")
    for version, days in [("1.0.0", 30), ("1.1.0", 14.1), ("1.2.0", 13.9)]:
        index.wheel("glass", version, days)
        index.npm("glass", version, days, code=f"console.log('{version}')")

    assert use(PYTHON).said == use(NODE).said == "1.1.0\n"


@pytest.mark.parametrize("entry", [PYTHON, NODE], ids=["pypi", "npm"])
@pytest.mark.parametrize(("own", "its_dependency"), [(13, 15), (15, 13), (None, None)])
def test_what_is_too_young_or_has_no_date_needs_a_person(
    index, use, tmp_path, entry, own, its_dependency
):
    index.wheel("lens", "1.0", own, needs=["glass"])
    index.wheel("glass", "1.0", its_dependency)
    index.npm("lens", "1.0.0", own, dependencies={"glass": "*"})
    index.npm("glass", "1.0.0", its_dependency)

    with pytest.raises(
        NeedsOperatorError, match=r"at least 14 days old\. Pin such a version in `tools.lens"
    ):
        use(entry)

    assert shelved(tmp_path) == []


@pytest.mark.parametrize(
    ("key", "pin"),
    [
        *(("pypi", pin) for pin in ("lens", "lens>=1.0", "lens==1.*", "--no-deps", "./lens==1")),
        *(("npm", pin) for pin in ("lens", "lens@^1.0.0", "lens@1", "lens@latest", "a/b@1.0.0")),
    ],
)
def test_what_is_not_pinned_needs_a_person(index, use, key, pin):
    with pytest.raises(NeedsOperatorError, match=f"is not pinned: .* in `tools.lens.{key}`"):
        use({key: [pin]})

    assert index.asked == []


def test_no_source_package_is_built(index, use, tmp_path):
    index.wheel("lens", "1.0", needs=["glass"])
    index.sdist("glass", "1.0", f"open({str(tmp_path / 'ran')!r}, 'w')")

    with pytest.raises(NeedsOperatorError, match=r"ready built.*glass"):
        use(PYTHON)

    assert not (tmp_path / "ran").exists()


def test_no_install_script_runs_and_a_package_with_one_needs_a_person(index, use, tmp_path):
    index.npm("lens", "1.0.0", dependencies={"glass": "*"})
    index.npm("glass", "1.0.0", scripts={"postinstall": f"touch {tmp_path}/ran"})

    with pytest.raises(NeedsOperatorError, match="needs the install script of glass"):
        use(NODE)

    assert not (tmp_path / "ran").exists()
    assert shelved(tmp_path) == []


def test_a_dependency_on_an_address_needs_a_person(index, use):
    index.wheel("glass", "1.0", days=0)
    wheel = f"{index.url}/simple/glass/glass-1.0-py3-none-any.whl"
    index.wheel("lens", "1.0", needs=[f"glass @ {wheel}"])
    index.npm("glass", "1.0.0", days=0)
    index.npm("lens", "1.0.0", dependencies={"glass": f"{index.url}/glass-1.0.0.tgz"})

    for entry in (PYTHON, NODE):
        with pytest.raises(NeedsOperatorError, match="must be in the registry"):
            use(entry)


def test_a_dependency_on_git_needs_a_person_and_is_not_fetched(index, use):
    address = f"git+{index.url}/glass.git"
    index.wheel("lens", "1.0", needs=[f"glass @ {address}"])
    index.npm("lens", "1.0.0", dependencies={"glass": address})

    for entry in (PYTHON, NODE):
        with pytest.raises(NeedsOperatorError, match="must be in the registry"):
            use(entry)

    assert not [asked for asked in index.asked if "glass.git" in str(asked)]


def test_a_binary_that_did_not_arrive_is_a_fault_and_the_next_try_mends_it(index, use):
    index.npm("lens", "1.0.0", optionalDependencies={"glass": "*"}, code="require('glass')")
    index.npm("glass", "1.0.0", os=["linux"], cpu=["x64", "arm64"])
    archive = (index.folder / "glass-1.0.0.tgz").rename(index.folder / "away")

    with pytest.raises(PlatformError, match="glass did not arrive"):
        use(NODE)

    archive.rename(index.folder / "glass-1.0.0.tgz")
    assert use(NODE).shows(0)


@pytest.mark.parametrize("entry", [PYTHON, NODE], ids=["pypi", "npm"])
def test_a_registry_that_is_away_is_a_fault_and_its_password_is_not_shown(index, use, entry):
    index.server.RequestHandlerClass = lambda *_: None  # it hangs up
    address = f"http://me:hunter2@{index.host}"

    with pytest.raises(PlatformError, match="Could not download the tool `lens`") as raised:
        use(entry, PIP_INDEX_URL=address, npm_config_registry=address)

    assert "hunter2" not in str(raised.value)


def test_an_installer_is_told_only_how_to_reach_its_registry(use, tmp_path):
    (tmp_path / "npm").write_text(f"#!/bin/sh\nexport > {tmp_path}/told; exit 1")
    (tmp_path / "npm").chmod(0o755)

    with pytest.raises(PlatformError):
        use(NODE, PATH=str(tmp_path), GITHUB_TOKEN="private", NODE_OPTIONS="private", no_proxy="a")

    told = (tmp_path / "told").read_text()
    assert "private" not in told
    assert "no_proxy" in told
    assert "npm_config_registry" in told


def test_a_missing_program_is_named_with_its_package(index, use, tmp_path):
    with pytest.raises(
        NeedsOperatorError, match=r"`lens` needs loupe.*`sudo apt-get install optics`"
    ):
        use(PYTHON | {"system": {"git": "git", "loupe": "optics"}})
    with pytest.raises(NeedsOperatorError, match="`sudo apt-get install npm`"):
        use(NODE, PATH=str(tmp_path))

    assert index.asked == []


def run_check(made, tools):
    config = parse_config(f"[[checks]]\nname = 'look'\nrun = 'lens'\ntools = {tools}", "here")
    return made.runner(config).run(config.checks[0], made.tree, made.commit, "it")


def test_a_check_gets_the_version_that_its_tool_pins(index, bench):
    for version in ("1.0", "2.0"):
        index.wheel("lens", version, code="print(VERSION)")

    def outcome(entry):
        result = run_check(bench(entry), ["lens"])
        return result.status, result.output

    assert outcome(PYTHON) == (0, "1.0")
    assert outcome(PYTHON | {"pypi": ["lens==2.0"]}) == (0, "2.0")


def test_a_check_with_no_tools_has_none(bench):
    assert run_check(bench(PYTHON), []).status == 127


def test_an_unknown_tool_is_told_the_known_ones(bench):
    with pytest.raises(InputError, match=r"no tool `lense`\. There are: axe, .*browser, lens, "):
        run_check(bench(PYTHON), ["lense"])


def test_an_operator_overrides_one_key_of_a_shipped_tool():
    ruff = build_registry({"tools": {"ruff": {"pypi": ["ruff==0.1.0"]}}}).tools["ruff"]

    assert ruff == build_registry({}).tools["ruff"].replace(pypi=("ruff==0.1.0",))
    with pytest.raises(InputError, match=r"tools\.ruff\.programs"):
        build_registry({"tools": {"ruff": {"programs": {"../sh": "true"}}}})
