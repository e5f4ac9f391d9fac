"""Suite runs in the merge queue beside a serial one, and what a ticket asks of GitHub.

Usage: python -m benchmarks.merging
It counts, and times nothing. Agents are scripted, and GitHub is the tests' double (`make tools`).
"""

import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from tests.github_double import github_site
from tests.scenarios.hosted.project import Project
from tests.scenarios.test_merge_queue import dislikes
from tests.world import World, wait_until

CHANGES = 16


@contextmanager
def new_world() -> Iterator[Any]:
    with tempfile.TemporaryDirectory() as folder, closing(World(Path(folder) / "w")) as world:
        yield world


def runs_to_land(*, batched: bool, bad: int | None) -> int:
    """Every run of a check in a merge step, the retries of single tests too."""
    with new_world() as world:
        names = [f"change{number}" for number in range(CHANGES)]
        for name in names:
            world.play(name)
        if bad is not None:
            build, revise = dislikes(names[bad], names[0]), "h status set blocked --reason Which"
            world.play(names[bad], build=build, revise=revise)
        assert world.run(*names, merge=False).states == ["approved"] * CHANGES
        tickets = [f"T-{number}" for number in range(1, CHANGES + 1)]
        world.openflows("pause" if batched else "resume")  # or else each lands when approved
        for ticket in tickets:
            world.openflows("approve", ticket)
        world.openflows("resume")
        world.run(merge=False)
        assert world.states().count("merged") == CHANGES - (bad is not None)
        logs = (world.log(ticket).partition(" merge (attempt")[2] for ticket in tickets)
        return sum(log.count("Running `tests`") for log in logs)


def requests() -> None:
    """From the label to the merge, with one approval and the shipped time between polls."""
    with new_world() as world, github_site(world.root / "github") as site:
        project = Project(world, site)
        world.configure(limits={"poll_seconds": 15})
        project.add()
        project.serve()
        wait_until(lambda: sum(r[1].endswith("/issues") for r in site.requests) > 2, "two polls")
        start, used = len(site.requests), site.rate_used
        project.label()
        site.report(project.reaches("approved").commits.head, "build", "passed")
        site.review(project.pull["number"], "approved")
        project.reaches("merged")
        made = site.requests[start:]
        writes = Counter(m for m, path, _ in made if m != "GET" and not path.endswith("graphql"))
        print(
            f"One ticket: {len(made)} requests, of which {site.rate_used - used} count against "
            f"the rate limit and {writes.total()} are writes"
        )
        wait_until(lambda: [r[2] for r in site.requests[-2:]] == [304, 304], "quiet")
        start, used = len(site.requests), site.rate_used
        wait_until(lambda: len(site.requests) >= start + 4, "four more polls")
        print(f"Idle: {site.rate_used - used} of {len(site.requests) - start} requests count")
        project.stop()


def main() -> None:
    for bad in None, 2, CHANGES // 2, CHANGES - 1:
        serial, batched = (runs_to_land(batched=way, bad=bad) for way in (False, True))
        which = "all good" if bad is None else f"number {bad + 1} bad"
        print(f"{CHANGES} changes, {which}: {batched} runs / {serial} = {batched / serial:.2f}")
    requests()


if __name__ == "__main__":
    main()
