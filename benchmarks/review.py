"""What a review costs beside the suite runs that it needs, and how that grows with size.

Usage: python benchmarks/review.py
Every figure is a ratio to a baseline that is measured in the same run, as the median of three.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

PYTEST = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {sys.executable} -m pytest -q --junitxml={{report}}"
# Prints a report and runs nothing, so that all of the time is the review's own.
PRINTER = (
    'echo 1..$(cat tests/*.list | wc -l); grep -q fixed code || red="s/^ok - new/not &/"; '
    'cat tests/*.list | sed "$red"'
)
Files = dict[str, str]


def repository(folder: Path, run: str, report: str, base: Files, change: Files) -> Path:
    config = f"[[checks]]\nname = 'tests'\nrun = '{run}'\nreport = '{report}'\n"
    git = ["git", "-C", str(folder), "-c", "user.name=b", "-c", "user.email=b@example.com"]
    folder.mkdir()
    subprocess.run([*git, "init", "--quiet"], check=True)
    for files in base | {"openflows.toml": config}, change:
        write(folder, files)
        subprocess.run([*git, "add", "--all"], check=True)
        subprocess.run([*git, "commit", "--quiet", "--message", "Change"], check=True)
    return folder


def write(folder: Path, files: Files) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def review(folder: Path, state: str) -> Any:
    mounts = [f"--mount={path}" for path in (sys.prefix, sys.base_prefix)]
    command = [str(Path(sys.executable).with_name("openflows")), "review", f"--repo={folder}"]
    done = subprocess.run(
        [*command, "--base=HEAD~", "--no-model", "--json", *mounts],
        env={"PATH": os.environ["PATH"], "OPENFLOWS_HOME": state},
        capture_output=True,
    )
    result = json.loads(done.stdout)
    assert result["verdict"] == "approve", result["reason"]
    return result


def seconds(action: Callable[[str], object]) -> float:
    """`action` gets an empty folder each time, so nothing is cached."""
    times = []
    for _ in range(3):
        with tempfile.TemporaryDirectory() as empty:
            started = time.perf_counter()
            action(empty)
            times.append(time.perf_counter() - started)
    return statistics.median(times)


def against_bare_runs(scratch: Path) -> None:
    def tests(count: int) -> str:
        body = "def test_{0}():\n    assert sums.total({0}) == {1}\n"
        return "import sums\n\n" + "\n".join(body.format(n, sum(range(n))) for n in range(count))

    code = {"sums.py": "def total(n):\n    return sum(range(n))\n"}
    base = code | {f"tests/test_{n}.py": tests(25) for n in range(20)}
    new_code = {"sums.py": code["sums.py"].replace("range(n)", "range(abs(n))")}
    new_tests = {
        "tests/test_0.py": tests(25) + "\ndef test_new():\n    assert sums.total(-3) == 3\n"
    }
    folder = repository(scratch / "sums", PYTEST, "junit", base, new_code | new_tests)

    def bare(empty: str) -> None:
        for number, tree in enumerate([{}, new_tests, new_code, new_code | new_tests]):
            write(place := Path(empty, str(number)), base | tree)
            command = PYTEST.format(report="report.xml")
            subprocess.run(command, shell=True, cwd=place, env={}, capture_output=True)

    suites, whole = seconds(bare), seconds(lambda state: review(folder, state))
    allowed = 1.25 * suites + 1.5
    print(f"500 tests: four bare runs {suites:.2f} s, review {whole:.2f} s")
    print(f"  {whole / allowed:.2f} of the allowance (1.25 times the bare runs, plus 1.5 s)")


def growth(
    scratch: Path, what: str, small: int, make: Callable[[int], tuple[Files, Files]]
) -> None:
    times = []
    for size in small, 10 * small:
        base, change = make(size)
        base |= {"code": "broken"}
        change |= {"code": "fixed", "tests/new.list": "ok - new\n"}
        folder = repository(scratch / f"{what}{size}", PRINTER, "tap", base, change)
        times.append(seconds(lambda state, folder=folder: review(folder, state)))  # type: ignore[misc]
    print(f"{small:,} {what} {times[0]:.2f} s, {10 * small:,} {what} {times[1]:.2f} s")
    print(f"  {times[1] / times[0]:.1f} times (at most 10)")


def many_tests(size: int) -> tuple[Files, Files]:
    return {"tests/old.list": "".join(f"ok - old case {n}\n" for n in range(size))}, {}


def many_files(size: int) -> tuple[Files, Files]:
    def version(offset: int) -> Files:
        code = "def f{0}(x):\n    return x + {1}\n" * 20
        test = "def test_{0}():\n    assert f{0}(0) == {1}\n"
        files = {f"src/m{n}.py": code.format(n, n + offset) for n in range(size // 2)}
        return files | {f"tests/test_{n}.py": test.format(n, n + offset) for n in range(size // 2)}

    return version(0) | {"tests/old.list": "ok - old\n"}, version(1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        against_bare_runs(Path(temporary))
        growth(Path(temporary), "tests", 1000, many_tests)
        growth(Path(temporary), "files", 100, many_files)
