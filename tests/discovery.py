"""The demo's discovery, in a World. A scripted model plays every role."""

import re
import shutil
import sys
from contextlib import contextmanager
from copy import deepcopy

from harness.base.record import digest
from harness.base.settings import Settings
from harness.config.registry import load_registry
from harness.runner.engine import Engine
from harness.store.shared import open_store
from harness.tickets.change import review_subject
from harness.tickets.events import Submitted
from nexus.demo.runner import DEMO_FOLDER
from nexus.demo.scripted_model import ScriptedModel
from nexus.features.discovery import demo
from nexus.features.discovery.state import files
from nexus.features.discovery.state.artifact_specs import get_spec, sort_specs
from nexus.features.discovery.state.artifact_store import ArtifactDraft, ArtifactStore
from nexus.features.discovery.state.records import DISCOVERY, ArtifactAuthor, DiscoveryState
from nexus.features.discovery.state.tickets import link_successor
from nexus.features.discovery.stories.release import ReleaseDeployed
from nexus.features.discovery.stories.signoffs import SignOffFinished
from nexus.intake.submission import draft_ticket
from nexus.intake.tenants import RepositoryRef, bind_tenant
from nexus.protocol.tasks import TaskText
from tests.catalog import CATALOG
from tests.repository import Repository
from tests.scanning import share_scanner_cache

SOURCES = {name: (demo.SAMPLE / name).read_text().strip() for name in demo.EVIDENCE}
WITH_EVIDENCE = [demo.IDEA, *(f"--evidence={demo.SAMPLE / name}" for name in demo.EVIDENCE)]
_WRITTEN, _SCRIPT = demo.load_artifacts(), demo.discovery_script()  # each takes a while to parse
_BUILDING_ZERO = "\n".join(_SCRIPT["FORGE: build / Set up iteration zero"])
_SKELETON = dict(re.findall(r"cat > (\S+) <<'END'\n(.*?)^END$", _BUILDING_ZERO, re.M | re.S))
TOOLS = load_registry(Settings({"OPENFLOWS_HOME": "/nonexistent"})).tools


def documents():
    """Every artifact of the demo, by name: the person's as well as the model's."""
    listed = [
        {"id": f"SRC{number}", "name": name, "sha256": digest(text)}
        for number, (name, text) in enumerate(SOURCES.items(), start=1)
    ]
    written = deepcopy(_WRITTEN)
    question = written["questions"]["questions"][0]["question"]
    metric = {
        "id": "M1",
        "measures": "Houses that offer a tool",
        "stories": ["S1"],
        "threshold": "Fewer than 8 after a month",
        "decision": "Let people ask instead.",
        "revisits": "strategy",
    }
    return written | {
        "rules": {"level": "prototype", "mode": "lightweight"},
        "idea": {"title": demo.IDEA},
        "sources": {"sources": listed},
        "focus": {"opportunity": "O1"},
        "choice": {"concept": "C1"},
        "answers": {"answers": [{"id": "AN1", "question": question, "answer": "Looks."}]},
        "metrics": {"metrics": [metric]},
    }


BUILD, REVISE = "FORGE: build / S1: Offer a tool", "FORGE: revise / S1: Offer a tool"
ALONE = {
    "backlog": {"stories": [documents()["backlog"]["stories"][0] | {"requirements": ["R1", "R2"]}]},
    "iterations": {"iterations": documents()["iterations"]["iterations"][:1]},
    "threats": documents()["threats"] | {"threats": documents()["threats"]["threats"][:1]},
}


class SampleDiscovery:
    """A project in memory, as if each artifact up to `last` had been approved, and had landed."""

    def __init__(self, last="metrics", **changed):
        self.blobs = {digest(text): text.encode() for text in SOURCES.values()}
        given = documents() | changed
        stories = [story["id"] for story in given["backlog"]["stories"]]
        given = {n: d for n, d in given.items() if get_spec(n).story in ("", *stories)}
        rules = given["rules"]
        self.project = DiscoveryState(level=rules["level"], mode=rules["mode"])
        for spec in sort_specs(given):
            self.put(spec.name, given[spec.name])
            self.confirm(spec.name)
            if spec.name == last:
                break

    @property
    def docs(self):
        return ArtifactStore(self.project, self.blobs.get, TOOLS)

    def draft(self, name, data):
        spec = get_spec(name)
        return ArtifactDraft(self.docs, spec, spec.form.model_validate(data))

    def put(self, name, data):
        made = self.draft(name, data)
        assert not made.errors
        self.blobs[digest(made.content)] = made.content.encode()
        origin = ArtifactAuthor(by=made.spec.role, model="scripted")
        self.project = self.project.with_artifacts({name: made.as_artifact(origin)})

    def change(self, name, **fields):
        self.project = self.project.with_artifacts(
            {name: self.project.artifacts[name].replace(**fields)}
        )

    def confirm(self, name):
        content = self.project.artifacts[name].content
        self.change(name, confirmed=content, confirmed_by="ada", landed=content)

    def files(self):
        load = self.docs.get_or_none
        return {get_spec(name).path: files.render(load(name)) for name in self.project.artifacts}


class Shed:
    def __init__(self, world, model):
        self.world, self.model, self.script = world, model, model.script
        self.repo = Repository(world.root / "shed")
        self.place = str(self.repo.path)
        agent = shutil.copy(DEMO_FOLDER / "agent.py", world.plays)
        role = {
            "runtime": "command",
            "command": [sys.executable, "-IS", agent],
            "model": "scripted",
        }
        world.configure(forge=role, sentinel=role)
        world.env |= {"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": "scripted"}
        self.hands_in("metrics", documents()["metrics"])

    def hands_in(self, name, *versions):
        self.script.update(demo.script_submission(name, *versions))

    def answers(self, key, *versions):
        """For prompts that have certain words. The longest key that fits is used."""
        [self.script[key]] = demo.script_submission("idea", *versions).values()

    def forge_remembers_the_flag(self):
        *rest, last = self.script[BUILD]
        code, _, hand_over = last.rpartition("\n")
        self.script[BUILD] = [*rest, code, self.script[REVISE][0].rpartition("\n")[0], hand_over]

    @contextmanager
    def platform(self):
        share_scanner_cache(self.world.home)
        settings = Settings(self.world.env)
        with open_store(settings) as store:
            yield Engine(settings, load_registry(settings), CATALOG, store)

    def skip_to(self, last, *, merges=True, **changed):
        """Store T-1 as it would be once `last` has landed, with its next step due."""
        sample = SampleDiscovery(last, **changed)
        self.repo.commit(sample.files(), "Record the discovery")
        with self.platform() as platform:
            place = RepositoryRef.parse(self.place, self.world.env)
            tenant, host, _ = bind_tenant(platform.store, platform.settings, place)
            name = platform.store.tickets.next_id()
            for content in sample.blobs.values():
                platform.store.blobs(tenant.name).put(content, name)
            for each in sample.project.artifacts:
                sample.change(each, file=self.repo.git("rev-parse", f"HEAD:{get_spec(each).path}"))
            ticket = draft_ticket(
                tenant, host, TaskText(demo.IDEA, ""), name, "", DISCOVERY
            ).replace(goal_usd=50)
            project = sample.project.replace(approves_merges="ada" * merges)
            link_successor(platform.store, tenant.name, None, name)
            platform.apply(ticket.with_flow_data(project), Submitted(), "ada")

    def past_iteration_zero(self, last="S1-test-plan", **more):
        """T-2 and T-3 are iteration zero. The first story that is filed is T-4, or T-5."""
        self.skip_to(last, **more)
        assert self.discover().status == 3
        assert self.world.openflows("approve", "T-2").status == 0

    def skip_iteration_zero(self, worker, last="S1-test-plan", **more):
        """The same, but the skeleton lands unbuilt at the next `discover`. Nothing is deployed."""
        self.skip_to(last, **more)
        worker.merge_unbuilt(
            "Set up iteration zero", lambda zero: _SKELETON | {"openflows.toml": zero.ticket.config}
        )
        worker.stub("deploy", lambda attempt: ReleaseDeployed(commit=attempt.tip))

    def discover(self, *words):
        return self.world.openflows("discover", f"--repo={self.place}", *words, "--json")

    def decide(self, verb, *words, ticket="T-1"):
        decided = self.world.openflows(verb, ticket, *words)
        assert decided.status == 0, decided
        return self.discover()

    def edit(self, path, old, new):
        text = (self.repo.path / path).read_text()
        assert old in text
        self.repo.commit({path: text.replace(old, new)}, f"Edit {path}")

    def prompts(self, heading):
        """Those that the model was given, under that heading."""
        firsts = (request["messages"] for _, request in self.model.requests)
        return [
            m[0]["content"]
            for m in firsts
            if len(m) == 1 and f"\n# {heading}" in "\n" + m[0]["content"]
        ]

    def replies(self):
        """All that the model's commands printed."""
        lasts = (request["messages"][-1]["content"] for _, request in self.model.requests)
        return "\n".join(
            each["content"] for last in lasts if isinstance(last, list) for each in last
        )


@contextmanager
def shed_in(world):
    model = ScriptedModel(deepcopy(_SCRIPT))
    with model.running():
        yield Shed(world, model)


def skip_the_regression_run(worker):
    """Of S1. It starts the product afresh for every criterion, with the flag on and off."""

    def passes(attempt):
        return SignOffFinished(by="regression", subject=review_subject(attempt.ticket), bugs=())

    worker.stub("regression", passes, "S1: Offer a tool")


def having(result, status):
    return {each["name"] for each in result.json["artifacts"] if each["status"] == status}


def stages(result):
    return {s["id"]: s["stage"] for each in result.json["iterations"] for s in each["stories"]}
