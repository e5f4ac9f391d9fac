"""What a cascade costs in a large discovery and in a small one.

Usage: python -m benchmarks.discovery
A person edits the glossary, on which every story rests. The time is that of the step that reads
the repository and takes the edit in, and of listing the artifacts afterwards.
"""

from functools import partial

from benchmarks.store import medians, new_engine, new_ticket, timed
from harness.jobs import run_job
from harness.store.leases import Lease
from harness.tickets.events import Submitted
from harness.tickets.tenant import Tenant
from nexus.features.discovery.state.artifact_specs import get_spec, get_story_specs
from nexus.features.discovery.state.records import DISCOVERY
from nexus.features.discovery.state.report import DiscoveryReport
from tests.discovery import Papers, documents
from tests.repository import Repository


def with_stories(many: int) -> Papers:
    given, names = documents(), [f"S{number}" for number in range(1, many + 1)]
    first, threat = given["backlog"]["stories"][0], given["threats"]["threats"][0]
    halves = names[::2], names[1::2]
    like_the_first = {
        slot.name: given[model.name]
        for name in names
        for slot, model in zip(get_story_specs(name), get_story_specs("S1"), strict=True)
    }
    threats = [threat | {"stories": halves[0]}, threat | {"id": "T2", "stories": halves[1]}]
    for name in halves[1]:
        one, two = given["S1"]["criteria"]
        like_the_first[name] = given["S1"] | {"criteria": [one, two | {"threats": ["T2"]}]}
    return Papers(
        backlog={"stories": [first | {"id": n, "requirements": ["R1", "R2"]} for n in names]},
        threats=given["threats"] | {"threats": threats},
        iterations={
            "iterations": [
                {"id": f"IT{n}", "aim": "Half", "stories": halves[n - 1]} for n in (1, 2)
            ]
        },
        **like_the_first,
    )


def seconds(papers: Papers, stale: int) -> float:
    with new_engine() as engine:
        store, files = engine.store, papers.files()
        repository = Repository(engine.settings.home / "repository", files)
        store.tenants.update(Tenant(name="acme", path=str(repository.path), base="trunk"))
        ticket = new_ticket(engine, DISCOVERY)
        for content in papers.blobs.values():
            store.blobs("acme").put(content, ticket.id)
        rows = repository.git("ls-tree", "-r", "--format=%(path) %(objectname)", "HEAD")
        objects = dict(row.split() for row in rows.splitlines())
        for name in papers.project.artifacts:
            papers.change(name, file=objects[get_spec(name).path])
        ticket = engine.apply(ticket.with_flow_data(papers.project), Submitted(), "me")
        repository.commit({"CONTEXT.md": files["CONTEXT.md"].replace("nothing", "free")})
        found = []

        def cascade() -> None:
            run_job(engine, "host:1", Lease("acme", ticket.id, ticket.fence))
            found.extend(DiscoveryReport(store, store.tickets.get(ticket.id)).summary().artifacts)

        took = timed(cascade)
        assert sum(each.status == "stale" for each in found) == stale
        return took


if __name__ == "__main__":
    # Each story is four artifacts, and eight others rest on the glossary.
    runs = (partial(seconds, with_stories((size - 8) // 4), size) for size in (100, 1000))
    few, many = medians(*runs, times=5)
    print(
        f"1,000 artifacts: {many * 1e3:.0f} ms; 100: {few * 1e3:.0f} ms: {many / few:.1f} (<= 12)"
    )
