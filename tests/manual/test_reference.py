"""All that the reference promises is there, and nothing is offered that it does not list."""

import re
import subprocess
from importlib import metadata
from typing import get_args, get_origin

import pytest
import typer
from prometheus_client.parser import text_string_to_metric_families
from pydantic import BaseModel

from harness.config import registry
from harness.config.repo_config import Check, RepoConfig
from harness.runner.common_commands import COMMON_COMMANDS
from harness.store import archive, keys
from harness.store.tenant_records import CronSchedule
from harness.tickets import evidence
from harness.tickets.activity import Activity
from harness.tickets.ticket import Decision, Gate, Ticket
from nexus import app
from nexus.cli.main import build_cli
from nexus.features.discovery.documents.delivery import GovernanceRules
from nexus.features.discovery.state import report
from nexus.features.learning.benchmark.comparison import BenchmarkComparison
from nexus.features.learning.benchmark.runs import CaseResult
from nexus.features.learning.benchmark.suite_loader import _SuiteFile
from sentinel.criteria import CriterionResult
from tests.catalog import CATALOG
from tests.formats import team
from tests.manual.reference import ROOT, each, missing, missing_from_output, rows, spans
from tests.operations.board import API, needs_query, serving
from tests.warm import OPENFLOWS


def promised(heading):
    """Each command's arguments, as whether they are needed, and flags, as what they take."""
    found = {}
    for usage, flags in each(heading, 1).items():
        name = re.match(r"[a-z]+( [a-z]+\b(?!/))?", usage)[0]
        takes = dict(flag.partition(" ")[::2] for flag in spans(flags))
        found[name] = (
            [not word.startswith("[") for word in usage.removeprefix(name).split()],
            {flag: set(v.split("|")) if v.islower() else bool(v) for flag, v in takes.items()},
        )
    return found


def offered(command):
    def takes(option):
        choices = re.search(r"[\w-]+(\|[\w-]+)+", option.display_type_rich(typer.Context(command)))
        return not option.is_flag and (set(choices[0].split("|")) if choices else True)

    options = [each for each in command.params if each.opts[0].startswith("-")]
    return (
        [each.required for each in command.params if each not in options],
        {flag: takes(each) for each in options for flag in (*each.opts, *each.secondary_opts)},
    )


def commands_in(group, path=()):
    for name, command in group.commands.items():
        if not hasattr(command, "commands") or command.params:
            yield " ".join([*path, name]), command
        if hasattr(command, "commands"):
            yield from commands_in(command, (*path, name))


def test_the_commands_and_their_flags():
    commands = dict(commands_in(typer.main.get_command(build_cli(app.COMMANDS))))

    assert {name: offered(command) for name, command in commands.items()} == promised("Commands")
    with_json = {name for name, command in commands.items() if "--json" in offered(command)[1]}
    assert with_json == {"demo", *each("JSON", 1)}


def test_the_commands_of_the_harness():
    found = {"hook": ([True], {})}
    for command in (c for step in CATALOG.agent_steps for c in (*COMMON_COMMANDS, *step.commands)):
        alone = typer.Typer(add_completion=False)
        alone.command()(command.function)
        found[command.name] = offered(typer.main.get_command(alone))

    assert found == promised("`openflows-harness`")


@pytest.mark.integration
def test_help_fits_in_60_lines_with_the_main_job_first():
    def printed(*words):
        return subprocess.check_output([OPENFLOWS, *words], env={"COLUMNS": "80"}, text=True)

    shown = printed("--help")

    assert len(shown.splitlines()) <= 60
    assert re.findall(r"─ (\w[\w ]*) ─", shown)[1:] == [
        *("Work", "Inspect", "Decide", "Steer", "Improve", "Set up and operate")
    ]
    assert re.search(r"^│ (\w+)", shown, re.M)[1] == "run"
    assert "<bool>" not in shown + printed("token", "add", "--help") + printed("run", "--help")
    assert printed("--version") == f"openflows {metadata.version('openflows')}\n"


def test_the_states_and_the_gates():
    kinds = [  # the flows of each row
        *(["change"], ["opinion", "pull"], ["ask"], ["configuration"]),
        *(["goal", "tweak"], ["plan"], ["critique"]),
        *(["discovery"], ["release"], ["retrospective"], ["lesson"], ["bench"]),
    ]

    assert sorted(name for names in kinds for name in names) == sorted(CATALOG.flows)
    for names, (_, *cells) in zip(kinds, rows("States and gates"), strict=True):
        flows = [CATALOG.flows[name] for name in names]
        live, ends, gates = (set(spans(cell)) for cell in cells)
        assert {state for flow in flows for state in flow.live_states} == {
            "queued",
            "blocked",
            *live,
        }
        assert {state for flow in flows for state in flow.ends} == ends
        assert {gate for flow in flows for gate in flow.gates} == gates


def test_the_values():
    def of(record, field):
        return get_args(record.model_fields[field].annotation)

    ticket = Ticket(id="T-1", tenant="t", flow="change", title="t", base="b", branch="x")
    gate = Gate(name="merge", subject="s")
    stands = [
        *((each, []) for each in (ticket, ticket.replace(gate=gate))),
        *((ticket, [Decision.at_gate(gate, "ada", said, "")]) for said in of(Decision, "outcome")),
    ]
    steps = [step.name for step in CATALOG.agent_steps]
    found = {
        "activity.kind": of(Activity, "kind"),
        "Review.verdict": get_args(evidence.Verdict),
        "Finding.severity": of(evidence.Finding, "severity"),
        "Criterion.result": of(CriterionResult, "result"),
        "Decision.outcome": of(Decision, "outcome"),
        "gate status": [one.gate_status("merge", past)["status"] for one, past in stands],
        "Artifact.status": of(report.ArtifactView, "status"),
        "Gate.status": of(report.DiscoveryGateView, "status"),
        "Iteration.state": of(report.IterationView, "state"),
        "Story.stage": of(report.StoryView, "stage"),
        "Case.outcome": of(CaseResult, "outcome"),
        "bench compare": of(BenchmarkComparison, "verdict"),
        "Schedule.starts": of(CronSchedule, "starts"),
        "checks.report": of(Check, "report"),
        "agents.ROLE.runtime": of(registry.AgentConfig, "runtime"),
        "agents.ROLE.api": of(registry.AgentConfig, "api"),
        "workspace.provider": of(registry.WorkspacePolicy, "provider"),
        "plan.approval": of(registry.PlanPolicy, "approval"),
        "merge.approval": of(registry.MergePolicy, "approval"),
        "merge.method": of(registry.MergePolicy, "method"),
        "ROLE": CATALOG.agent_roles,
        "STEP": [name for name in steps if not name.startswith(("write_", "advise_"))],
    }

    assert {name: set(values) for name, values in found.items()} == {
        name: set(spans(values)) for name, values in each("Values", 1).items()
    }


# The columns of each table that hold a promise, beside its first.
_PROMISING = dict.fromkeys(
    ("Commands", "JSON", "Records", "Values", "Files", "Variables"), (1,)
) | {
    "`openflows-harness`": (1,),
    "States and gates": (1, 2, 3),
    "Routes": (1, 2),
    "Metrics": (1,),
}


def promises(page):
    found = set()
    for heading, columns in _PROMISING.items():
        for row in rows(heading, page):
            if heading in ("Files", "Variables"):  # whose first column only gives directions
                row = row[1].rpartition(":")[::2]
            words = [w for c in columns for w in re.findall(r"[\w-]+", row[c]) if not w.isupper()]
            words += spans(row[1]) * (heading == "Variables")
            for name in spans(row[0]) or [row[0]]:
                found |= {(heading, re.sub(r" [A-Z[].*", "", name), word) for word in ["", *words]}
    return found


@pytest.mark.parametrize(
    "page", sorted(ROOT.glob("tests/manual/released/*.md")), ids=lambda p: p.stem
)
def test_nothing_that_a_release_promised_is_taken_off_the_page(page):
    then = promises(page)

    assert len(then) > 700
    assert then - promises(ROOT / "docs/reference.md") == set()


def keys_of(kind, path=""):
    """A mapping's own keys are `*`."""
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        fields = kind.model_fields.items()
        return {
            key
            for name, field in fields
            for key in keys_of(field.annotation, f"{path}{name}.") or [path + name]
        }
    path += "*." * (get_origin(kind) is dict)
    return {key for inner in get_args(kind) for key in keys_of(inner, path)}


def test_the_keys_of_the_files():
    listed, file = {}, None
    for name, cell in rows("Files"):
        file = spans(name)[0] if name else file
        prefixes, _, names = cell.rpartition(":")
        for prefix in spans(re.sub("[A-Z]+", "*", prefixes)) or [""]:
            listed.setdefault(file, set()).update(prefix + key for key in spans(names))

    assert listed == {
        "openflows.toml": keys_of(RepoConfig),
        "registry.json": keys_of(registry.Registry),
        "suite.toml": keys_of(_SuiteFile),
    }


def source():
    packages = ("harness", "forge_agent", "sentinel", "nexus")
    return "".join(path.read_text() for name in packages for path in (ROOT / name).rglob("*.py"))


def test_the_variables():
    listed = {name for _, names in rows("Variables") for name in spans(names)}
    read = set(re.findall(r'"([A-Z_]+)["=]', source()))

    assert listed <= read
    assert {name for name in read if name.startswith("OPENFLOWS_")} <= listed


def test_the_codes_of_findings():
    listed = set()
    for page, heading in ("findings", "Codes"), ("library", "Templates"):
        section = (ROOT / f"docs/{page}.md").read_text().split(f"## {heading}\n")[1]
        firsts = re.findall(r"^\| (`.*?) \|", section.partition("\n## ")[0], re.M)
        listed.update(*map(spans, firsts))

    assert len(listed) > 50
    assert listed <= set(re.findall(r'"([a-z-]+)"', source()))


def test_the_versions_of_stored_formats():
    files = {registry.VERSION, RepoConfig().version, _SuiteFile.model_fields["version"].default}
    rules = GovernanceRules.model_fields["version"].default

    assert [{int(row[1])} for row in rows("Stored formats")] == [
        *({keys.FORMAT_VERSION}, {archive.ARCHIVE_VERSION}, files, {rules})
    ]


def test_the_routes_and_the_metrics(world):
    with serving(world, workers=0) as board:
        described = board.get("/openapi.json")
        families = list(text_string_to_metric_families(board.stranger.get("/metrics").text))
        routes = {route: spans(takes) for route, takes in each("Routes", 1).items()}
        for route in [route for route in routes if API not in route or "openapi" in route]:
            assert board.ask(*route.split()).status_code == (403 if "webhook" in route else 200)
            del routes[route]

    def takes(about):
        if "requestBody" not in about:
            return [each["name"] for each in about.get("parameters", ()) if each["in"] == "query"]
        name = about["requestBody"]["content"]["application/json"]["schema"]["$ref"]
        return list(described["components"]["schemas"][name.rpartition("/")[2]]["properties"])

    assert routes == {
        f"{method.upper()} {path}": takes(about)
        for path, methods in described["paths"].items()
        for method, about in methods.items()
    }
    assert {
        family.name + "_total" * (family.type == "counter"): {*family.samples[0].labels} - {"le"}
        for family in families
    } == {
        f"openflows_{name}": set(re.findall(r"\w+", labels))
        for name, labels in each("Metrics", 1).items()
    }


@pytest.mark.parametrize("sample", team.SAMPLES[-1:], ids=lambda sample: sample.parent.name)
def test_every_record_has_its_fields(world, sample):
    """`World` holds each command that acts to its promise, wherever a scenario runs it."""
    team.restore(world, sample)
    tickets, seen = team.what_commands_say(world), set()
    asked = [
        *(["show", name] for name in tickets),
        *(["journal"], ["status"], ["inbox"], ["stats"], ["doctor"], ["token", "add"]),
        *([group, "list"] for group in ("lessons", "schedule", "tenant", "token")),
        *(["library", "status"], ["library", "shelf", "--tenant=repo"], ["library", "lint", "."]),
        *(["bench", "history"], ["bench", "compare"]),
        ["gate", "status", "--ticket=T-1", "--phase=security"],
    ]

    for words in asked:
        assert not missing_from_output(words, world.openflows(*words, "--json").json, seen)
    with serving(world, workers=0) as board:
        for route, fields in each("Routes", 2).items():
            if route.startswith(f"GET {API}") and spans(fields) + re.findall(r"^\(", fields):
                path = route.split(API)[1].format(id="T-2")
                assert not missing(board.get(path + needs_query(path)), fields, seen), route

    assert seen == set(dict(rows("Records")))


def test_a_missing_field_is_noticed_however_deep():
    review = {"verdict": "", "reason": "", "base": "", "head": "", "criteria": [], "checks": []}
    finding = {"code": "", "message": "", "path": None, "severity": ""}

    assert missing_from_output(["review"], review | {"findings": [finding]}) == [".findings.line"]
