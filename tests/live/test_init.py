"""`openflows init` with real package managers, which download from a registry on loopback."""

import hashlib
import json
import os
import pty
import re
import shutil
import subprocess
import sys
import tarfile
import tomllib
from dataclasses import replace
from pathlib import Path

import pytest

from harness.languages.catalog import detect_projects
from tests.packages import Registry, tarred, zipped
from tests.programs import program, require
from tests.repository import CONFIG, RATES
from tests.toolchains import home_of, mounts_of, tool, toolchain

pytestmark = pytest.mark.on_pytest
WORKS = "`tests` works: 1 test passed, 0 failed, 0 skipped, in "
COMMIT = "Commit openflows.toml to trunk: OpenFlows reads it from there.\n"
PYTHON_TEST = {"tests/test_rates.py": RATES["tests/test_rates.py"]}
NODE_TEST = "require('node:test')('vat', () => require('assert').equal(require('vat'), 20));"
# Poetry also resolves what pytest needs on Windows.
COLORAMA = {"colorama-9.dist-info/METADATA": "Metadata-Version: 2.1\nName: colorama\nVersion: 9\n"}


@pytest.fixture
def registry(tmp_path):
    with Registry(tmp_path / "packages").running() as registry:
        yield registry


def start(world, files, *folders):
    """A repository with only these files, and a person with only these folders on PATH."""
    world.repo.commit(dict.fromkeys(RATES) | files)
    world.configure(workspace={"mounts": []})
    system = {Path(program(name)).parent for name in ("git", "bwrap")}
    world.env["PATH"] = os.pathsep.join(map(str, [*folders, *system, "/usr/bin", "/bin"]))


def lock(world, *command):
    """Commit the lock file that the package manager writes."""
    words = ["/usr/bin/env", *command]
    done = subprocess.run(words, cwd=world.repo.path, env=world.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    world.repo.commit({})


def init(world, *words):
    return world.openflows("init", *words, cwd=world.repo.path)


def stored(world):
    return json.loads((world.root / "registry.json").read_text())


def assert_works(world, found, host, mounts):
    # Each need is seen before it is allowed, so that no other registry is ever let in.
    asked = init(world)
    assert asked.out.startswith(found), asked
    assert re.findall(r"to read +(.*)", asked.out) == mounts
    assert (asked.status, re.findall(r"to reach +(.*)", asked.out)) == (3, [host]), asked
    assert "Running `setup`" not in asked.out
    world.configure(workspace={"mounts": mounts, "egress": [host]})

    result = init(world)

    assert (result.status, result.err) == (0, ""), result.out
    assert WORKS in result.out
    assert result.out.endswith(COMMIT)
    assert world.repo.git("status", "--porcelain") == "?? openflows.toml"
    [downloads] = world.home.glob("setups-*/*/*.tar")
    with tarfile.open(downloads) as archive:  # pip keeps nothing that came by plain HTTP
        assert any(member.isreg() for member in archive) or "(pip)" in found


@pytest.fixture
def python():
    """The folder that holds the real `python3`, and the mount that it needs."""
    base = Path(sys.base_prefix)
    return base / "bin", [] if base == Path("/usr") else [str(base)]


def test_a_pip_project_is_installed_and_its_tests_find_its_command(world, registry, python):
    registry.add_pytest()
    registry.add_wheels("poetry-core", path=[*map(str, tool("python").glob("lib/*/site-packages"))])
    files = {
        "pyproject.toml": "[project]\nname = 'rates'\nversion = '1'\n[build-system]\n"
        "requires = ['poetry-core']\nbuild-backend = 'poetry.core.masonry.api'\n",
        "requirements.txt": f"--index-url {registry.url}/simple\n",
        "src/rates/__init__.py": "VAT = 20\ndef main():\n    print(VAT)\n",
        "tests/test_command.py": "import subprocess\ndef test_vat():\n"
        "    assert subprocess.check_output(['vat']) == b'20\\n'\n",
    }
    files["pyproject.toml"] += "[project.scripts]\nvat = 'rates:main'\n"
    start(world, files, python[0])

    assert_works(world, "Found pytest (pip).", registry.host, python[1])


def test_a_uv_project_gets_the_group_that_holds_pytest(world, registry, python):
    uv = Path(sys.executable).with_name("uv")
    require(uv.exists(), "uv")
    registry.add_pytest()
    manifest = (
        "[project]\nname = 'rates'\nversion = '1'\nrequires-python = '>=3.11'\n"
        "[dependency-groups]\nci = ['pytest']\n"
        "[tool.uv]\nenvironments = [\"sys_platform == 'linux'\"]\npython-downloads = 'never'\n"
        f"[[tool.uv.index]]\nurl = '{registry.url}/simple'\ndefault = true\n"
    )
    files = {"pyproject.toml": manifest, "rates.py": "VAT = 20\n"}
    start(world, files | PYTHON_TEST, python[0], uv.parent)
    lock(world, "uv", "lock")

    assert_works(world, "Found pytest (uv).", registry.host, [*python[1], sys.prefix])


def test_a_package_whose_old_pins_cannot_be_had_is_tested_without_them(world, registry, python):
    registry.add_pytest()
    registry.add_wheels("poetry-core", path=[*map(str, tool("python").glob("lib/*/site-packages"))])
    files = {
        "pyproject.toml": "[project]\nname = 'rates'\nversion = '1'\n[build-system]\n"
        "requires = ['poetry-core']\nbuild-backend = 'poetry.core.masonry.api'\n",
        "requirements-dev.txt": "pluggy==0.0.1\n",
        "src/rates/__init__.py": "VAT = 20\n",
    }
    start(world, files | PYTHON_TEST, python[0])
    world.env["PIP_INDEX_URL"] = f"{registry.url}/simple"

    result = init(world, "--yes")

    assert "Trying with only the packages that the project needs" in result.out, result
    assert (result.status, WORKS in result.out) == (0, True), result
    assert "requirements-dev" not in (world.repo.path / "openflows.toml").read_text()
    assert "pypi.org" not in stored(world)["workspace"]["egress"]


def test_a_check_with_a_plain_uv_run_works_after_uv_sync(world, registry, python):
    uv = Path(sys.executable).with_name("uv")
    require(uv.exists(), "uv")
    registry.add_pytest()
    registry.add_wheels("poetry-core", path=[*map(str, tool("python").glob("lib/*/site-packages"))])
    files = {
        "pyproject.toml": "[project]\nname = 'rates'\nversion = '1'\ndependencies = ['pytest']\n"
        "[build-system]\nrequires = ['poetry-core']\nbuild-backend = 'poetry.core.masonry.api'\n"
        "[tool.uv]\nenvironments = [\"sys_platform == 'linux'\"]\npython-downloads = 'never'\n"
        f"index = [{{ url = '{registry.url}/simple', default = true }}]\n",
        "openflows.toml": "setup = 'uv sync'\n[[checks]]\nname = 'tests'\n"
        "run = 'uv run pytest --junitxml={report}'\nreport = 'junit'\n",
        "src/rates/__init__.py": "VAT = 20\n",
    }
    start(world, files | PYTHON_TEST, python[0], uv.parent)
    lock(world, "uv", "lock")
    world.configure(workspace={"mounts": [*python[1], sys.prefix], "egress": [registry.host]})

    result = init(world)

    assert list(world.home.glob("setups-*/*/*.tar"))
    assert WORKS in result.out, result.out


def test_a_poetry_project_gets_its_optional_test_group(world, registry):
    tools = tool("python")
    base = (tools / "bin/python").resolve().parent.parent
    registry.add_pytest()
    registry.put("simple/colorama/colorama-9-py3-none-any.whl", zipped(COLORAMA))
    manifest = (
        "[tool.poetry]\npackage-mode = false\n[tool.poetry.dependencies]\npython = '^3.11'\n"
        "[tool.poetry.group.test]\noptional = true\ndependencies = { pytest = '*' }\n"
        f"[[tool.poetry.source]]\nname = 'own'\nurl = '{registry.url}/simple'\n"
    )
    files = {"pyproject.toml": manifest, "rates.py": "VAT = 20\n"}
    start(world, files | PYTHON_TEST, tools / "bin")

    mounts = [str(folder) for folder in (base, tools) if folder != Path("/usr")]
    assert_works(world, "Found pytest (Poetry).", registry.host, mounts)


def node_project(registry, **more):
    registry.add_npm_package()
    manifest = {"scripts": {"test": "node --test"}, "dependencies": {"vat": "1.0.0"}, **more}
    return {
        "package.json": json.dumps(manifest),
        ".npmrc": f"registry={registry.url}/\naudit=false\nupdate-notifier=false\n",
        "vat.test.js": NODE_TEST,
    }


def test_an_npm_project_is_installed_from_its_lock_file(world, registry):
    start(world, node_project(registry), home_of("node") / "bin")
    lock(world, "npm", "install", "--package-lock-only")

    assert_works(world, "Found node (npm).", registry.host, mounts_of("node"))


@pytest.mark.parametrize(
    ("package", "is_pinned", "locking"),
    [
        ("pnpm", True, ["--lockfile-only"]),
        ("yarn", False, []),
        ("@yarnpkg/cli-dist", True, []),
    ],
)
def test_pnpm_and_yarn_are_installed_in_the_version_that_the_project_needs(
    world, registry, package, is_pinned, locking
):
    folder = tool("node") / "node_modules" / package
    about = registry.add_installed_npm_package(folder)
    name = "pnpm" if package == "pnpm" else "yarn"
    pin = {"packageManager": f"{name}@{about['version']}"} if is_pinned else {}
    files = node_project(registry, **pin) | {
        ".gitignore": "node_modules\n.yarn\n.pnp.*\n",
        ".yarnrc": f'registry "{registry.url}/"\ndisable-self-update-check true\n',
        ".yarnrc.yml": f"npmRegistryServer: {registry.url}\nunsafeHttpWhitelist: [127.0.0.2]\n"
        "enableTelemetry: false\nnpmMinimalAgeGate: 0\n",
    }
    start(world, files, home_of("node") / "bin")
    lock(world, "node", folder / about["bin"][name], "install", *locking)

    assert_works(world, f"Found node ({name}).", registry.host, mounts_of("node"))
    assert f"/{package}.tgz" in registry.asked


def test_every_package_of_a_pnpm_workspace_reports_though_the_first_fails(world):
    root = {"scripts": {"pretest": "echo 'exports.vat = 20' > built.cjs", "test": "pnpm -r test"}}
    test = "it('{}', () => require('assert').equal(require('../../built.cjs').vat, {}));".format
    files = {
        "package.json": json.dumps(root),
        "pnpm-workspace.yaml": "packages: [a, b, untested]",
        "pnpm-lock.yaml": "",
        **dict.fromkeys(
            ["a/package.json", "b/package.json"],
            json.dumps({"scripts": {"test": "vitest --globals"}}),
        ),
        "a/test/vat.test.js": test("is 19", 19),
        "b/test/vat.test.js": test("is 20", 20),
        "untested/package.json": "{}",
    }
    [project] = detect_projects(files, lambda name: files.get(name, ""))
    config = replace(toolchain("vitest"), check=project.check)
    # pnpm is reached through a link, as it is where the home folder is one.
    (world.root / "linked").symlink_to(tool("node"))
    folders = home_of("node") / "bin", world.root / "linked/node_modules/.bin"
    start(world, files | {"openflows.toml": config.toml}, *folders)

    result = init(world, "--yes")

    assert "works: 1 test passed, 1 failed, 0 skipped" in result.out, result
    assert "is 19.\n" in result.out


def test_npm_with_more_downloads_than_connections_gives_up_on_an_unlisted_host(world, registry):
    needs = {f"vat{number}": "1.0.0" for number in range(60)}
    packages = {
        f"node_modules/{name}": {"version": "1.0.0", "resolved": f"https://{registry.host}/{name}"}
        for name in needs
    }
    manifest = {"scripts": {"test": "node --test"}, "dependencies": needs}
    locked = {"lockfileVersion": 3, "packages": {"": {"dependencies": needs}} | packages}
    files = {
        "package.json": json.dumps(manifest),
        "package-lock.json": json.dumps(locked),
        ".npmrc": f"registry=https://{registry.host}/\naudit=false\nupdate-notifier=false\n",
        # Behind a script, the host is learnt only by refusing it.
        "install.sh": "npm ci",
        "openflows.toml": "setup = 'sh install.sh'\n[[checks]]\nname = 'tests'\nrun = 'npm test'",
    }
    start(world, files, home_of("node") / "bin")
    world.configure(workspace={"mounts": mounts_of("node")})

    asked = init(world)

    assert (asked.status, re.findall(r"to reach +(.*)", asked.out)) == (3, [registry.host]), asked


def test_a_runner_that_gives_no_report_is_run_by_the_projects_own_script(world):
    manifest = {"scripts": {"test": "uvu test"}, "devDependencies": {"uvu": "file:old"}}
    files = {
        "package.json": json.dumps(manifest),
        "old/package.json": json.dumps({"name": "uvu", "version": "0.1.0", "bin": "bin.js"}),
        "old/bin.js": "#!/usr/bin/env node\nrequire('../test/vat.js');\n",
        "test/vat.js": "require('assert').ok(20);\n",
    }
    start(world, files, home_of("node") / "bin")

    result = init(world, "--yes")

    assert (result.status, "Trying the `test` script, with no report." in result.out) == (0, True)
    assert "`tests` has no `report`, so a test that a change skips" in result.out
    assert 'run = "npm test"' in (world.repo.path / "openflows.toml").read_text()


def test_a_go_project_is_tested(world):
    test = 'package rates\nimport "testing"\nfunc TestVat(t *testing.T) {}\n'
    start(world, {"go.mod": "module rates\ngo 1.19\n", "a_test.go": test}, home_of("go") / "bin")

    result = init(world, "--yes")

    assert (result.status, WORKS in result.out) == (0, True), result
    assert stored(world)["workspace"] == {"mounts": mounts_of("go")}
    assert tomllib.loads((world.repo.path / "openflows.toml").read_text()) == {
        "protected": [".github/**"],
        "checks": [{"name": "tests", "run": "go test -json ./...", "report": "go-json"}],
    }


def test_a_cargo_project_fetches_its_crates_and_is_tested_offline(world, registry):
    program("cc")
    crate = "[package]\nname = '{}'\nversion = '1.0.0'\nedition = '2021'\n".format
    archive = tarred({"vat-1.0.0/Cargo.toml": crate("vat"), "vat-1.0.0/src/lib.rs": "pub fn f(){}"})
    entry = {"name": "vat", "vers": "1.0.0", "deps": [], "features": {}}
    registry.put("crates/vat/1.0.0/download", archive)
    registry.put("config.json", json.dumps({"dl": f"{registry.url}/crates"}))
    registry.put("3/v/vat", json.dumps(entry | {"cksum": hashlib.sha256(archive).hexdigest()}))
    files = {
        "Cargo.toml": crate("rates") + "[dependencies]\nvat = '1'\n",
        ".cargo/config.toml": "net.retry = 0\nsource.crates-io.replace-with = 'own'\n"
        f"source.own.registry = 'sparse+{registry.url}/'\n",
        "src/lib.rs": "#[test] fn calls() { vat::f() }",
    }
    start(world, files, home_of("cargo") / "bin")

    assert_works(world, "Found Cargo.", registry.host, mounts_of("cargo"))


def fetching(registry):
    """A configuration whose `setup` needs the registry, and keeps its download where npm does."""
    registry.put("file", "")
    fetch = f'import urllib.request as r; r.urlopen("{registry.url}/file")'
    keep = "mkdir -p ~/.npm/_cacache/file"
    setup = f"[ -e ~/.npm/_cacache/file ] || {{ {sys.executable} -c '{fetch}' && {keep}; }}"
    return f"setup = '''{setup}'''\n{CONFIG}"


def test_a_sandbox_is_widened_only_with_consent_and_other_settings_stay(world, registry):
    world.repo.commit({"openflows.toml": fetching(registry)})
    world.registry["workspace"]["mounts"].append("~/plays")
    world.configure(workspace={"egress": ["localhost:9"]}, limits={"ticket_usd": 2})
    path = world.root / "registry.json"
    path.chmod(0o640)

    asked = init(world)

    assert (asked.status, stored(world)) == (3, world.registry)
    assert asked.out.endswith(
        f"The sandbox needs:\n  to reach  {registry.host}\n"
        f"To allow that in {path}, run `openflows init --yes`.\n"
    )

    allowed = init(world, "--yes")

    world.registry["workspace"]["egress"].append(registry.host)
    assert (allowed.status, stored(world)) == (0, {"version": 1} | world.registry)
    assert path.stat().st_mode & 0o777 == 0o640
    assert "The sandbox needs" not in init(world).out


def test_one_download_serves_both_init_and_the_first_ticket(world, registry):
    world.repo.commit({"openflows.toml": None})
    world.repo.write({"openflows.toml": fetching(registry)})
    world.configure(workspace={"egress": [registry.host]})
    world.play("weeks", plan="h status set blocked --reason enough")

    assert WORKS in init(world).out
    world.repo.commit({})
    assert world.run("weeks").ticket["reason"] == "enough"

    assert registry.asked == ["/file"]


@pytest.mark.parametrize(("answer", "status"), [("y", 0), ("n", 3)])
def test_at_a_terminal_it_asks(world, registry, answer, status):
    world.repo.commit({"openflows.toml": fetching(registry)})
    keyboard, terminal = pty.openpty()
    with os.fdopen(keyboard, "wb", buffering=0) as keys, os.fdopen(terminal, "rb") as stdin:
        keys.write(f"{answer}\n".encode())
        words = [*world.command, "init", "--repo", world.repo.path]
        done = subprocess.run(words, env=world.env, stdin=stdin, capture_output=True, text=True)

    assert (done.returncode, "Allow that for every repository" in done.stdout) == (status, True)
    assert stored(world)["workspace"].get("egress") == ([registry.host] if answer == "y" else None)


def test_a_toolchain_behind_a_version_managers_shim_is_offered_where_it_really_is(world):
    shims, real = world.root / "shims", world.root / "versions/go"
    for path, script in [(shims / "go", f"echo {real}"), (real / "bin/go", "true")]:
        path.parent.mkdir(parents=True)
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
    start(world, {"openflows.toml": "[[checks]]\nname = 'vet'\nrun = 'go vet'"}, shims)
    del world.env["OPENFLOWS_REGISTRY"]

    asked = init(world)

    assert (asked.status, f"needs:\n  to read   {real}\n" in asked.out) == (3, True), asked
    assert "`vet` passes. It has no `report`" in init(world, "--yes").out
    written = json.loads((world.home / "registry.json").read_text())
    assert written == {"version": 1, "workspace": {"mounts": [str(real)]}}


def test_a_check_that_runs_only_part_of_the_suite_is_pointed_out(world):
    world.repo.commit({"shop/tests.py": "def test_a(): pass\ndef test_b(): pass\n"})

    result = init(world)

    assert result.status == 0
    assert (
        "The checks run only 1 of the 3 tests found in the source. The others guard nothing, "
        "and are in shop/tests.py (2)."
    ) in result.out


def test_an_existing_file_is_kept_and_tests_that_fail_or_are_skipped_are_named(world):
    skipped = "import pytest\ndef test_rows():\n    pytest.importorskip('no_driver')\n"
    world.repo.commit(
        {"tests/test_old.py": "def test_old():\n    assert False\n", "tests/test_db.py": skipped}
    )

    result = init(world)

    assert result.status == 0
    assert result.out.startswith(f"Keeping {world.repo.path}/openflows.toml:\n  tests: ")
    assert "`tests` works: 1 test passed, 1 failed, 1 skipped" in result.out
    assert "Skipped, so they guard nothing: tests.test_db::test_rows.\n" in result.out
    assert "not held against a change: tests.test_old::test_old.\n" in result.out
    assert "  `tests` has 1 skipped test, which cannot guard anything.\n" in result.out
    assert world.repo.git("status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("config", "said"),
    [
        (f"setup = 'echo No disk; false'\n{CONFIG}", "`setup` failed: No disk\n"),
        (
            "[[checks]]\nname = 'a'\nrun = 'echo Oh; exit 7'",
            "`a` does not work: exit status 7.\nOh",
        ),
        (
            "[[checks]]\nname = 'a'\nrun = 'true {report}'\nreport = 'junit'",
            "`a` does not work: it gave no usable report: none was written.\n",
        ),
        (
            "[[checks]]\nname = 'a'\nrun = 'echo \"<testsuite/>\" > {report}'\nreport = 'junit'",
            "The source has tests, and no check runs any of them.\n",
        ),
    ],
)
def test_an_uncommitted_file_is_tried_and_what_does_not_work_is_shown(world, config, said):
    world.repo.write({"openflows.toml": config})

    result = init(world)

    assert (result.status, said in result.out) == (1, True), result
    assert result.out.endswith("Mend openflows.toml, and run `openflows init` again.\n")


def test_a_missing_package_manager_is_named(world):
    start(world, {"package.json": '{"scripts": {"test": "ava"}}', "pnpm-lock.yaml": ""})
    programs = world.root / "programs"
    programs.mkdir()
    for name in ("git", "bwrap", "node"):
        (programs / name).symlink_to(
            program(name) if name != "node" else home_of(name) / "bin/node"
        )
    world.env["PATH"] = str(programs)

    result = init(world, "--yes")

    assert (result.status, result.err) == (
        4,
        "openflows: `pnpm` is not on PATH. Install it, and run `openflows init` again.\n",
    )
    assert world.repo.git("status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("files", "why"),
    [
        ({"openflows.toml": "[[checks"}, "not valid TOML"),
        ({"openflows.toml": ""}, "declares no checks"),
    ],
)
def test_what_cannot_be_tried_gets_one_message_and_nothing_is_written(world, files, why):
    start(world, files)

    assert init(world, "--yes").complains(2, why)
    assert world.repo.git("status", "--porcelain") == ""


def test_a_bare_repository_has_nowhere_to_keep_the_file(world):
    world.repo.git("clone", "--quiet", "--bare", ".", world.root / "bare.git")

    assert world.openflows("init", "--repo", world.root / "bare.git").complains(2, "is a bare")


def test_a_project_whose_gems_cannot_be_installed_is_tested_with_the_machines(world):
    test = "require 'minitest/autorun'\nclass T < Minitest::Test\n  def test_vat = pass\nend\n"
    files = {"Gemfile": "gem 'absent', path: 'absent'\n", "test/vat_test.rb": test}
    start(world, files, *(Path(program(name)).parent for name in ("ruby", "bundle")))

    result = init(world, "--yes")

    assert "Trying with this machine's own packages" in result.out
    assert (result.status, WORKS in result.out) == (0, True), result.out
    assert "bundle" not in (world.repo.path / "openflows.toml").read_text()


def test_the_machines_gems_are_not_kept_if_a_test_fails_with_them(world):
    test = "require 'minitest/autorun'\nclass T < Minitest::Test\n  def test_a = pass\n"
    test += "  def test_b = must_be_newer\nend\n"
    files = {"Gemfile": "gem 'absent', path: 'absent'\n", "test/vat_test.rb": test}
    start(world, files, *(Path(program(name)).parent for name in ("ruby", "bundle")))

    result = init(world, "--yes")

    assert (result.status, "This machine's versions may be why" in result.out) == (1, True), result
    assert "bundle exec" in (world.repo.path / "openflows.toml").read_text()


def test_bundler_installs_the_locked_gems_from_the_gemfiles_source(world, registry):
    program("bundle")
    gem = "Gem::Specification.new('vat', '%s') { _1.summary = _1.author = 'a'; _1.files = FILES }"
    source = world.root / "gem"
    minitest = subprocess.check_output(["gem", "which", "minitest"], text=True).strip()
    shutil.copytree(Path(minitest).parent, source / "lib")  # a bundle has only its own gems

    def publish(version, rate):
        (source / "lib/vat.rb").write_text(f"VAT = {rate}")
        (source / "vat.gemspec").write_text(gem.replace("FILES", "Dir['lib/**/*.rb']") % version)
        subprocess.run(["gem", "build"], cwd=source, check=True, capture_output=True)
        registry.put(f"gems/vat-{version}.gem", (source / f"vat-{version}.gem").read_bytes())
        index = ["gem", "generate_index", "--directory", registry.folder]
        subprocess.run(index, check=True, capture_output=True)

    test = 'require "minitest/autorun"\nrequire "vat"\ndescribe("vat") { it("is") { assert VAT } }'
    publish("1.0", "20")
    start(world, {"Gemfile": f'source "{registry.url}"\ngem "vat"\n', "test/a_test.rb": test})
    lock(world, "bundle", "lock")
    publish("2.0", "nil")

    assert_works(world, "Found minitest (Bundler).", registry.host, ["/var/lib/gems"])

    assert "/gems/vat-1.0.gem" in registry.asked
    assert "bundle exec" in (world.repo.path / "openflows.toml").read_text()


def test_composer_installs_the_locked_packages_from_their_host(world, registry):
    program("composer")
    program("phpunit")
    about = {"name": "a/vat", "version": "1.0.0", "autoload": {"files": ["vat.php"]}}
    dist = {"type": "tar", "url": f"{registry.url}/vat.tar.gz"}
    registry.put("vat.tar.gz", tarred({"vat/vat.php": "<?php const VAT = 20;"}))
    registry.put(
        "packages.json", json.dumps({"packages": {"a/vat": {"1.0.0": about | {"dist": dist}}}})
    )
    manifest = {
        "require": {"a/vat": "^1"},
        "repositories": [{"type": "composer", "url": registry.url}, {"packagist.org": False}],
        "config": {"secure-http": False},
    }
    test = """<?php class ATest extends PHPUnit\\Framework\\TestCase {
        function testVat() { $this->assertSame(20, VAT); }
    }"""
    start(world, {"composer.json": json.dumps(manifest), "tests/ATest.php": test})
    lock(world, "composer", "update", "--no-install", "--no-audit", "--no-interaction")

    assert_works(world, "Found PHPUnit (Composer).", registry.host, ["/etc/php"])

    assert "/vat.tar.gz" in registry.asked
