"""What a review costs as a multiple of the bare suite, and how its own time grows with size.

Usage: python -m benchmarks.review [WORD ...]
With words, only the rows whose names hold all of them are measured: `go`, `python large`, `growth`.
Every figure is a ratio to a baseline that is measured in the same run, as the median of three.
The bare suite runs in a warm checkout, with no sandbox. A first review, which finds every cache
empty, is timed once, and without the secret scanner, which it may have to install.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import tomli_w

from benchmarks import projects
from benchmarks.projects import Project

SIZES = {"small": (4, 10), "large": (32, 30)}  # modules, and tests for each
LANGUAGES = {
    "python": projects.make_python,
    "javascript": projects.make_javascript,
    "go": projects.make_go,
}


def create_repository(folder: Path, project: Project) -> Path:
    """Commit the base, and then the change."""
    check = {"name": "tests", "run": project.run, "report": project.report}
    config = tomli_w.dumps({"setup": project.setup, "checks": [check]})
    git = ["git", "-C", str(folder), "-c", "user.name=b", "-c", "user.email=b@example.com"]
    folder.mkdir()
    subprocess.run([*git, "init", "--quiet"], check=True)
    for files in project.base | {"openflows.toml": config}, project.change:
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        subprocess.run([*git, "add", "--all"], check=True)
        subprocess.run([*git, "commit", "--quiet", "--message", "Change"], check=True)
    return folder


def review(folder: Path, project: Project) -> Any:
    command = [str(Path(sys.executable).with_name("openflows")), "review", f"--repo={folder}"]
    options = ["--base=HEAD~", "--no-model", "--json", *(f"--mount={m}" for m in project.mounts)]
    env = {"PATH": os.environ["PATH"], "OPENFLOWS_HOME": str(folder.parent.with_name("state"))}
    done = subprocess.run([*command, *options], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr  # only an approval is worth timing
    return json.loads(done.stdout)


def run_bare(folder: Path, project: Project) -> None:
    run = project.run.format(report=folder.with_name("report.xml"))
    script = f"{project.setup} && {run}" if project.setup else run
    path = os.pathsep.join([*(f"{mount}/bin" for mount in project.mounts), os.environ["PATH"]])
    env = {"PATH": path, "HOME": str(folder.parent)}
    subprocess.run(script, shell=True, cwd=folder, env=env, capture_output=True, check=True)


def time_once(action: Callable[[], Any]) -> tuple[float, Any]:
    started = time.perf_counter()
    result = action()
    return time.perf_counter() - started, result


def time_median(action: Callable[[], object]) -> float:
    return statistics.median(time_once(action)[0] for _ in range(3))


def compare_with_bare(make: Callable[[], Project], scratch: Path) -> str:
    project = make()
    folder = create_repository(scratch / "repo", project)
    bare = time_median(lambda: run_bare(folder, project))  # the median leaves out the cold run
    first, result = time_once(lambda: review(folder, project))
    first -= result["effort"]["secret_scan_seconds"]
    later = time_median(lambda: review(folder, project))
    runs, whole = result["effort"]["runs"], result["effort"]["whole_runs"]
    return (
        f"{'setup and suite' if project.setup else 'suite'} {bare:.2f} s, review {later:.2f} s: "
        f"{later / bare:.1f} times (a first review {first / bare:.1f}), "
        f"in {whole} whole and {runs - whole} selected runs"
    )


def measure_growth(make: Callable[[int], Project], small: int, scratch: Path) -> str:
    times = []
    for size in small, 10 * small:
        project = make(size)
        folder = create_repository(scratch / str(size), project)
        times.append(time_median(partial(review, folder, project)))
    return (
        f"{small:,} in {times[0]:.2f} s, {10 * small:,} in {times[1]:.2f} s: "
        f"{times[1] / times[0]:.1f} times (at most 10)"
    )


def list_rows() -> dict[str, Callable[[Path], str]]:
    makers = {
        f"{language} {size}": partial(make, *counts)
        for language, make in LANGUAGES.items()
        for size, counts in SIZES.items()
    }
    makers["javascript small setup"] = partial(projects.make_javascript_with_setup, *SIZES["small"])
    return {
        **{name: partial(compare_with_bare, make) for name, make in makers.items()},
        "growth tests": partial(measure_growth, projects.make_many_tests, 1000),
        "growth files": partial(measure_growth, projects.make_many_files, 100),
    }


def main(words: list[str]) -> None:
    rows = list_rows()
    chosen = [name for name in rows if set(words) <= set(name.split())]
    if not chosen:
        sys.exit(f"No row has all of those words. The rows are: {', '.join(rows)}.")
    # The rows share a state folder, so that the secret scanner is installed only once.
    with tempfile.TemporaryDirectory() as temporary:
        for number, name in enumerate(chosen):
            (scratch := Path(temporary, str(number))).mkdir()
            print(f"{name}: {rows[name](scratch)}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
