"""Generated projects for `benchmarks/review.py`, each with a small fix and the test that proves it.

Every test waits for a moment, as one that touches a file or a socket does. So a small project's
time is mostly its runner's start, and a large one's is mostly its tests.
"""

import subprocess
import sys
from dataclasses import dataclass, field, replace

Files = dict[str, str]
TEST_MILLISECONDS = 2
_GO_PACKAGES = 8


@dataclass(frozen=True)
class Project:
    run: str
    report: str
    base: Files
    change: Files
    mounts: list[str] = field(default_factory=list)
    setup: str = ""


def _ask(*argv: str) -> str:
    return subprocess.check_output(argv, text=True).strip()


def _list_cases(count: int) -> list[tuple[str, int, int]]:
    return [(f"Of{n}", n, sum(range(n))) for n in range(count)]


_NEW_CASE = ("OfNegative", -7, 21)


def make_python(modules: int, tests: int) -> Project:
    def write_module(number: int, bound: str, cases: list[tuple[str, int, int]]) -> Files:
        head = f"import time\n\nfrom sums.m{number} import total\n"
        body = "".join(
            f"\n\ndef test_{name.lower()}():\n    time.sleep({TEST_MILLISECONDS / 1000})\n"
            f"    assert total({given}) == {wanted}\n"
            for name, given, wanted in cases
        )
        code = f"def total(n):\n    return sum(range({bound}))\n"
        return {f"sums/m{number}.py": code, f"tests/test_m{number}.py": head + body}

    cases, base = _list_cases(tests), {".gitignore": "__pycache__\n", "sums/__init__.py": ""}
    for number in range(modules):
        base |= write_module(number, "n", cases)
    run = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {sys.executable} -m pytest -q --junitxml={{report}}"
    change = write_module(0, "abs(n)", [*cases, _NEW_CASE])
    return Project(run, "junit", base, change, [sys.prefix, sys.base_prefix])


def make_javascript(modules: int, tests: int) -> Project:
    def write_module(number: int, bound: str, cases: list[tuple[str, int, int]]) -> Files:
        head = (
            'const assert = require("node:assert");\nconst { test } = require("node:test");\n'
            'const { setTimeout: sleep } = require("node:timers/promises");\n'
            f'const {{ total }} = require("../src/m{number}.js");\n'
        )
        body = "".join(
            f'\ntest("m{number} {name}", async () => {{\n  await sleep({TEST_MILLISECONDS});\n'
            f"  assert.equal(total({given}), {wanted});\n}});\n"
            for name, given, wanted in cases
        )
        code = (
            "exports.total = (n) => {\n  let sum = 0;\n"
            f"  for (let i = 0; i < {bound}; i++) sum += i;\n  return sum;\n}};\n"
        )
        return {f"src/m{number}.js": code, f"test/m{number}.test.js": head + body}

    cases, base = _list_cases(tests), {".gitignore": "node_modules\n"}
    for number in range(modules):
        base |= write_module(number, "n", cases)
    change = write_module(0, "Math.abs(n)", [*cases, _NEW_CASE])
    home = _ask("node", "-p", "path.resolve(process.execPath, '../..')")
    return Project("node --test --test-reporter=tap", "tap", base, change, _to_mounts(home))


def make_go(modules: int, tests: int) -> Project:
    def write_module(number: int, guard: str, cases: list[tuple[str, int, int]]) -> Files:
        package = f"p{number % _GO_PACKAGES}"
        head = f'package {package}\n\nimport (\n\t"testing"\n\t"time"\n)\n'
        body = "".join(
            f"\nfunc TestTotal{number}{name}(t *testing.T) {{\n"
            f"\ttime.Sleep({TEST_MILLISECONDS} * time.Millisecond)\n"
            f"\tif got := Total{number}({given}); got != {wanted} {{\n\t\tt.Fatal(got)\n\t}}\n}}\n"
            for name, given, wanted in cases
        )
        code = (
            f"package {package}\n\nfunc Total{number}(n int) (sum int) {{\n{guard}"
            "\tfor i := 0; i < n; i++ {\n\t\tsum += i\n\t}\n\treturn sum\n}\n"
        )
        return {f"{package}/m{number}.go": code, f"{package}/m{number}_test.go": head + body}

    cases, base = _list_cases(tests), {"go.mod": "module example.com/sums\n\ngo 1.19\n"}
    for number in range(modules):
        base |= write_module(number, "", cases)
    change = write_module(0, "\tif n < 0 {\n\t\tn = -n\n\t}\n", [*cases, _NEW_CASE])
    mounts = _to_mounts(_ask("go", "env", "GOROOT"))
    return Project("go test -count=1 -json ./...", "go-json", base, change, mounts)


def _to_mounts(home: str) -> list[str]:
    is_shown = f"{home}/".startswith("/usr/") and not home.startswith("/usr/local")
    return [] if is_shown else [home]


def make_javascript_with_setup(modules: int, tests: int) -> Project:
    """`npm ci` copies in a package of 500 files. It lies in the repository: no network."""
    project = make_javascript(modules, tests)
    needs = '"dependencies": {"parts": "file:parts"}'
    installed = '"node_modules/parts": {"version": "1.0.0", "resolved": "file:parts"}'
    lock = f'{{"lockfileVersion": 3, "packages": {{"": {{{needs}}}, {installed}}}}}'
    files = {f"parts/p{n}.js": f"exports.part = {n};\n" for n in range(500)} | {
        "parts/package.json": '{"name": "parts", "version": "1.0.0"}',
        "package.json": f'{{"name": "sums", {needs}}}',
        "package-lock.json": lock,
    }
    setup = "npm ci --install-links --offline --no-audit --no-fund --no-update-notifier"
    return replace(project, base=project.base | files, setup=setup)


def _make_printer(base: Files, change: Files) -> Project:
    """Its check prints a report and runs nothing, so that all of the time is the review's own."""
    run = (
        'echo 1..$(cat tests/*.list | wc -l); grep -q fixed code || red="s/^ok - new/not &/"; '
        'cat tests/*.list | sed "$red"'
    )
    fix = {"code": "fixed", "tests/new.list": "ok - new\n"}
    return Project(run, "tap", base | {"code": "broken"}, change | fix)


def make_many_tests(size: int) -> Project:
    listed = "".join(f"ok - old case {n}\n" for n in range(size))
    return _make_printer({"tests/old.list": listed}, {})


def make_many_files(size: int) -> Project:
    def write_version(offset: int) -> Files:
        code = "def f{0}(x):\n    return x + {1}\n" * 20
        test = "def test_{0}():\n    assert f{0}(0) == {1}\n"
        files = {f"src/m{n}.py": code.format(n, n + offset) for n in range(size // 2)}
        return files | {f"tests/test_{n}.py": test.format(n, n + offset) for n in range(size // 2)}

    return _make_printer(write_version(0) | {"tests/old.list": "ok - old\n"}, write_version(1))
