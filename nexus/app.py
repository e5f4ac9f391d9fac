"""The `openflows` program: the core, and its features. No other module names a feature."""

from typing import TYPE_CHECKING

from nexus.cli.main import CommandTable, run_cli
from nexus.registration import register

if TYPE_CHECKING:
    from harness.runner.engine import FlowCatalog


COMMANDS: CommandTable = {
    "Work": {
        "cli.run:run": "Do these tickets now, or finish the repository's open ones.",
        "cli.run:submit": "Queue tickets for `serve`, or for a later `run`.",
        "cli.review:review": "Judge anybody's change on evidence.",
        "features.goals.cli:build": "Have a whole product planned, built, run and judged.",
        "features.goals.cli:tweak": "Change a delivered product, within 45 minutes.",
        "features.discovery.cli:discover": (
            "Take an idea through evidence and stories to a release."
        ),
        "demo.scenarios:demo": "Watch the whole job on a bundled sample. Needs no key.",
    },
    "Inspect": {
        "cli.inspection:status": "List the open tickets and the latest finished ones.",
        "cli.inspection:inbox": "List all that waits for a person.",
        "cli.inspection:show": "Show a ticket's contract, review and decisions.",
        "cli.inspection:logs": "Print what a ticket's agents and checks did.",
        "cli.inspection:journal": "Print a ticket's events, or the latest of all tickets.",
    },
    "Decide": {
        "cli.decisions:approve": (
            "Approve what a ticket is waiting on. An approved change is merged."
        ),
        "cli.decisions:reject": "Turn down what it waits on, with notes on what to change.",
        "cli.decisions:answer": "Answer a blocked ticket, and let it go on.",
        "cli.decisions:retry": "Let a blocked ticket go on, with new attempts and rounds.",
        "cli.decisions:cancel": "End a ticket. Its branch stays.",
        "cli.decisions:gate_app": "Decide one gate by name.",
    },
    "Steer": {
        "cli.steering:say": "Give a ticket guidance. A running agent gets it at once.",
        "cli.steering:ask": "Ask about a ticket's change. Nothing is changed.",
        "cli.steering:pause": "Save and hold one ticket; or, with no ID, start no more steps.",
        "cli.steering:resume": "Let that ticket, or all steps, go on.",
        "cli.takeover:checkout": "Hold a ticket, and switch this repository to its work so far.",
        "cli.takeover:handback": "Have your commits reviewed, or with notes, give them to FORGE.",
    },
    "Improve": {
        "features.learning.stats_cli:stats": (
            "Count first-round approvals, cost, and what people overturned."
        ),
        "features.learning.library.cli:library_app": (
            "Keep the agents' prompts, skills and scripts in git."
        ),
        "features.learning.lessons.cli:lessons_app": "Learn from what happened on a repository.",
        "features.learning.benchmark.cli:bench_app": (
            "Run a standing suite, and grade it by hidden tests."
        ),
        "features.learning.schedules_cli:schedule_app": "Start work by the clock.",
    },
    "Set up and operate": {
        "cli.init.command:init": "Write openflows.toml, and try it in a sandbox.",
        "cli.doctor:doctor": "Check the set-up, and name each fix.",
        "cli.guard:guard": "Say if FORGE's shell guard allows a command. Runs nothing.",
        "cli.serve:serve": "Keep NEXUS, its workers and the board up.",
        "cli.serve:worker": "Add workers to a running NEXUS, from any host.",
        "mcp.command:mcp": "Give your own coding agent these commands, over MCP.",
        "cli.tenants:export": "Write a tenant and all its tickets to a file.",
        "cli.tenants:import_": "Add the tenant that is in such a file.",
        "cli.tenants:tenant_app": "Bind repositories.",
        "cli.tokens:token_app": "Say who may use the board and its API.",
    },
}
# With OPENFLOWS_URL, these work against that server, from any operating system.
FOR_CLIENTS = {
    *("run", "submit", "build", "tweak", "status", "inbox", "show", "logs", "journal", "stats"),
    "mcp",
    *("approve", "reject", "answer", "retry", "cancel", "gate", "say", "ask", "pause", "resume"),
}
# And these stay on this machine.
WITHOUT_STORE = {"review", "init", "guard", "demo"}


def load_catalog() -> "FlowCatalog":
    from nexus.changes.catalog import build_catalog
    from nexus.features.discovery.feature import DISCOVERY
    from nexus.features.goals.feature import GOALS
    from nexus.features.learning.feature import LEARNING

    return build_catalog([GOALS, DISCOVERY, LEARNING])


def main() -> None:
    run_cli(COMMANDS, FOR_CLIENTS, WITHOUT_STORE)


register(load_catalog)

if __name__ == "__main__":
    main()
