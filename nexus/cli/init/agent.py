"""When detection fails, have FORGE write the file. It counts only once it is seen to work."""

import signal
from pathlib import Path

from forge_agent.configuration import ProposedConfig
from harness.base.errors import PlatformError
from harness.base.text import tail
from harness.config.registry import load_registry
from harness.config.repo_config import CONFIG_FILE, RepoConfig
from harness.languages.catalog import LANGUAGES
from harness.runtimes.catalog import check_agent
from harness.tickets.events import Submitted
from harness.tickets.tenant import Tenant
from harness.tickets.ticket import Ticket
from nexus.changes.configuration import CONFIGURATION, PROPOSAL
from nexus.cli.foreground import show_progress
from nexus.cli.init.trial import ConfigTrial, confirm
from nexus.cli.scratch_engine import open_scratch_engine
from nexus.cli.terminal import say
from nexus.daemon.foreground import run_until_idle

USUAL_BUDGET_USD = 2


def choose_budget(trial: ConfigTrial, given: float | None, problem: str) -> float | None:
    """Return what FORGE may spend. Nothing is spent unless a person has agreed to the sum."""
    settings = trial.clones.settings
    forge = load_registry(settings).agents["forge"]
    try:
        check_agent(forge, settings.environ)
    except PlatformError:
        if given:
            raise
        return None
    if given or forge.runtime == "none":
        return given
    if confirm(f"{problem} Have FORGE write {CONFIG_FILE}, for up to ${USUAL_BUDGET_USD}?"):
        return USUAL_BUDGET_USD
    command = f"openflows init --budget {USUAL_BUDGET_USD}"
    say(f"To have FORGE write {CONFIG_FILE}, for up to ${USUAL_BUDGET_USD}, run `{command}`.")
    return None


def ask_forge(trial: ConfigTrial, root: Path, budget: float, tried: str) -> ProposedConfig | None:
    """`tried` says what went wrong so far."""
    trial.request(trial.predict_access(RepoConfig(), _list_likely_programs(trial)))
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that workspaces are removed
    settings = trial.clones.settings
    tenant = Tenant(name="init", path=str(root), base="base", host=settings.host)
    say(f"\nFORGE is writing {CONFIG_FILE}, for up to ${budget:.2f}.")
    with open_scratch_engine(settings, load_registry(settings), tenant) as engine:
        store = engine.store
        ticket = Ticket(
            id=store.tickets.next_id(),
            tenant=tenant.name,
            flow=CONFIGURATION.name,
            title=f"Write {CONFIG_FILE}",
            body=tail(tried, 8000),
            base=tenant.base,
            branch="configuration",
            pinned=trial.tip,
            budget_usd=budget,
        )
        with show_progress(stderr=False) as observe:
            [ticket] = run_until_idle(engine, [engine.apply(ticket, Submitted(), "init")], observe)
        say(f"That cost ${store.ledger.totals(ticket).ticket:.2f}.")
        if blob := ticket.facts.get(PROPOSAL):
            return ProposedConfig.model_validate_json(store.blobs(tenant.name).get(str(blob)))
    # The ticket is gone with its store, so advice on how to retry it would lead nowhere.
    say(f"FORGE wrote no file that works. {ticket.reason.partition(' Raise it')[0]}".strip())
    return None


def _list_likely_programs(trial: ConfigTrial) -> list[str]:
    """The toolchains of the repository's languages, without which FORGE could try nothing."""
    return [
        toolchain.program
        for language in LANGUAGES
        if any(
            p.endswith((*language.grammars, *language.unparsed_suffixes)) for p in trial.files.paths
        )
        for toolchain in language.toolchains
    ]
