"""A small suite, agents that are good or bad at it, and tickets put straight in the store."""

from harness.base.settings import Settings
from harness.tickets.events import Submitted
from harness.tickets.flow import block, finish
from harness.tickets.ticket import Ticket
from nexus.daemon.startup import open_engine
from nexus.features.learning.benchmark.runs import BenchmarkRun, BenchmarkSetup, CaseResult
from nexus.features.learning.lessons.retrospective import RetrospectiveState
from nexus.features.learning.library.active_version import bind_library
from sentinel.steps import VERIFY
from tests.repository import QUICK, RATES
from tests.world import Feature, put

LESSON = "Import modules inside each test."
_IS_BAD = '[ "$OPENFLOWS_MODEL" = bad ]'  # what makes an agent do badly


def write_cases(folder, names=("alpha", "beta")):
    files = {f"start/{path}": text for path, text in (RATES | QUICK).items()}
    files["suite.toml"] = 'name = "small"\n'
    for name in names:
        feature = Feature(name)
        files[f"{name}/tests/test_hidden.py"] = f"# SECRET_{name}\n{feature.test}"
        files["suite.toml"] += (
            f'[[tickets]]\nname = "{name}"\ntask = "{name}"\nusd = 1\n'
            f'start = "start"\nhidden = "{name}"\n'
        )
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return folder


def write_suite(world, names=("alpha", "beta")):
    """The cases, and what the agents do on them."""
    for name in names:
        feature = Feature(name)
        mistaken = put({feature.test_file: feature.test.replace("== 1", "== 2")})
        mistaken += "save Test\nh tests red\n" + feature.code(2)
        build = f"if {_IS_BAD}; then\n{mistaken}else\n{feature.red}{feature.code()}fi\n"
        world.play(name, build=build + feature.hand_over)
    return write_cases(world.root / "small", names)


def skip_the_cases(worker, answer=1):
    """Each lands this answer unbuilt. The hidden tests still run on it, and want 1."""
    for name in "alpha", "beta":
        worker.merge_unbuilt(name, {f"{name}.py": f"def answer():\n    return {answer}\n"})


def add_suite(world, *names):
    added = world.openflows("bench", "add", write_suite(world, *[names] * bool(names)))
    assert added.status == 0, added
    world.configure(learning={"suite": "small"})


def stored(engine, state, facts=None, **fields):
    name = engine.store.tickets.next_id()
    fields = {"tenant": "acme", "flow": "change", "title": name} | fields
    ticket = Ticket(id=name, base="trunk", branch=name, **fields)
    ticket = ticket.with_flow_data(facts) if facts else ticket
    is_open = state == "blocked"
    ticket = (
        block(ticket, "Why?", "review_ready", VERIFY.work) if is_open else finish(ticket, state)
    )
    return engine.store.tickets.commit(
        ticket, Submitted(), lambda new: new, actor="ada", lease_seconds=60
    )


def scored(engine, outcomes, why="", **facts):
    usual = {"cost_usd": 0.8, "seconds": 95, "tickets": 1, "rounds": 1, "why": why}
    results = [
        CaseResult(case=f"case-{n}", ticket="T-1", outcome=outcome, **usual)
        for n, outcome in enumerate(outcomes)
    ]
    setting = BenchmarkSetup(
        suite="a" * 64, content="b", models={"forge": "claude-code sonnet"}, rest=""
    )
    run = BenchmarkRun(suite="standard", blob="", setting=setting, results=tuple(results), **facts)
    return stored(engine, "scored", run, flow="bench", tenant=bind_library(engine).name)


def fill(world, text):
    """T-1 is a retrospective, T-2 its lesson, and T-3 to T-6 are runs. Each page shows `text`."""
    world.openflows("tenant", "add", "repo", "--name=acme")
    world.openflows("schedule", "add", "tidy", "--cron=0 3 * * MON", f"--task={text}")
    with open_engine(Settings(world.env)) as engine:
        about = {"flow": "retrospective", "title": text, "children": ("T-2",)}
        stored(engine, "reflected", RetrospectiveState(about=("T-1",)), **about)
        name, place = engine.store.tickets.next_id(), {"base": "trunk", "branch": ""}
        lesson = Ticket(id=name, tenant="acme", flow="lesson", title=text, **place)
        lesson = lesson.replace(body=f"T-1#1 ada: {text}", facts={"role": "forge"})
        engine.apply(lesson, Submitted(), "T-1")
        for solved in 1, 2, 4:
            scored(engine, ["solved"] * solved + ["false_approval"] * (4 - solved), text)
        scored(engine, ["solved"] * 4, scripted=True)


def lesson(text=LESSON, role="forge", evidence=("T-1#1",)):
    return {"text": text, "role": role, "evidence": evidence}


def fails(world):
    alpha = Feature("alpha")
    world.configure(limits={"review_rounds": 1})
    world.play("alpha", build=alpha.red + alpha.code(2) + alpha.hand_over)


def text_of(library, path):
    return (library.path / path).read_text()


def add_to(library, path, line):
    return library.commit({path: f"{text_of(library, path)}\n{line}\n"}, line)
