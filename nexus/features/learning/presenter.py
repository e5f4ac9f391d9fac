"""How benchmarks, retrospectives and lessons are shown, and the checks of the library."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from harness.base.errors import PlatformError
from harness.base.record import digest
from harness.base.settings import Settings
from harness.base.text import format_list
from harness.config.registry import Registry
from harness.prompts.skills import list_skills
from harness.runner.engine import Engine, load_active_library
from harness.store.shared import SharedStore, open_store
from harness.tickets.tenant import Tenant
from nexus.feature import get_catalog
from nexus.features.learning.benchmark import run_printer, runs
from nexus.features.learning.lessons.lesson import ACCEPTED, LESSON
from nexus.features.learning.lessons.views import list_lessons
from nexus.features.learning.library.active_version import describe_rejection, sync_library
from nexus.features.learning.library.lint import lint_library
from nexus.features.learning.schedules import list_schedules
from nexus.features.learning.stats_protocol import GET_STATS
from nexus.ui import BoardPage, Diagnostic, DoctorWarning, FeatureUi, HealthAlert, TicketPresenter
from nexus.views.summaries import tenant_names

_RUNS_SHOWN = 30


class BenchmarkPresenter(TicketPresenter):
    report_field = "run", runs.BenchmarkReport
    has_rounds, shows_library = False, True
    overview_template, hidden_tabs = "bench.html", ("diff", "prompts")
    takes_guidance = False

    def resume_command(self, repo: str) -> str:
        return super().resume_command(repo) if self.ticket.lineage else "bench"

    def load_report(self, store: SharedStore) -> runs.BenchmarkReport | None:
        return runs.build_run_report(self.ticket)

    def print_report(self, report: runs.BenchmarkReport) -> None:
        run_printer.print_report(report)


class RetrospectivePresenter(TicketPresenter):
    has_rounds, overview_template, hidden_tabs = False, "retrospective.html", ("diff",)


class LessonPresenter(TicketPresenter):
    has_rounds, body_title, link_text = False, "Evidence", "Evidence"
    action_arguments: ClassVar[Mapping[str, str]] = {}
    overview_template, form_template = "lesson.html", "lesson_form.html"
    hidden_tabs = "diff", "prompts", "log"
    takes_guidance = False


def _load_page(engine: Engine, query: Mapping[str, str]) -> dict[str, Any]:
    store, names = engine.store, tenant_names(engine.store, query["tenant"])
    trends = runs.group_into_trends(runs.list_scored_runs(store))
    return {
        "tenant": query["tenant"],
        "library": store.library.status(),
        "trends": [trend[-_RUNS_SHOWN:] for trend in trends],
        "lessons": [
            one for one in list_lessons(engine, names) if one.state in ("proposed", ACCEPTED)
        ],
        "schedules": list_schedules(store, names),
    }


def _find_alerts(store: SharedStore) -> Iterator[HealthAlert]:
    if error := describe_rejection(store):
        public = "The library's latest commit is refused. `openflows library lint` says why."
        yield HealthAlert(error, f"library:{digest(error)}", public=public)


def _list_diagnostics(
    settings: Settings, registry: Registry, tenants: list[Tenant] | None
) -> list[Diagnostic]:
    return [] if tenants is None else [("library", partial(_check_library, settings, registry))]


def _check_library(settings: Settings, registry: Registry) -> str:
    with open_store(settings) as store:
        sync_library(Engine(settings, registry, get_catalog(), store))
        library, error = load_active_library(store), describe_rejection(store)
    problems = lint_library(library, get_catalog())
    named = set(registry.design.skills).union(*(a.skills for a in registry.agents.values()))
    if missing := sorted(named - {skill.name for skill in list_skills(library)}):
        raise PlatformError(f"The library has no skills/NAME/SKILL.md for: {format_list(missing)}.")
    if error or problems:
        raise DoctorWarning(error or f"{problems[0]} Try `openflows library update`.")
    return library.commit[:10] or "as shipped"


UI = FeatureUi(
    presenters={
        runs.BENCH: BenchmarkPresenter,
        "retrospective": RetrospectivePresenter,
        LESSON: LessonPresenter,
    },
    template_folder=Path(__file__).with_name("templates"),
    pages=[BoardPage("learning", "/learning", _load_page)],
    operations=[GET_STATS],
    find_alerts=_find_alerts,
    list_diagnostics=_list_diagnostics,
)
