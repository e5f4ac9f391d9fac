"""What the library, the benchmark, lessons and schedules register with the core."""

from harness.runner.engine import Engine
from nexus.feature import Feature
from nexus.features.learning import presenter
from nexus.features.learning.benchmark import flow as benchmark
from nexus.features.learning.benchmark import transitions
from nexus.features.learning.benchmark.cases import remove_finished_cases
from nexus.features.learning.benchmark.library_check import COMPARE_BENCHMARK, START_BENCHMARK
from nexus.features.learning.lessons import flow as lessons
from nexus.features.learning.lessons import retrospective
from nexus.features.learning.lessons.lesson import add_lessons
from nexus.features.learning.library.active_version import sync_library
from nexus.features.learning.library.lint import lint_findings
from nexus.features.learning.library.promotions import PROMOTION_TEMPLATE, promote_scripts
from nexus.features.learning.schedules import collect_due_tasks


def _clean_up(engine: Engine, the_store_too: bool) -> None:
    if the_store_too:
        promote_scripts(engine)
    remove_finished_cases(engine)


LEARNING = Feature(
    flows=[retrospective.FLOW, lessons.FLOW, benchmark.FLOW],
    steps=[*retrospective.STEPS, *benchmark.STEPS, START_BENCHMARK, COMPARE_BENCHMARK],
    templates=[PROMOTION_TEMPLATE],
    extend_prompt=add_lessons,
    check_commit=lint_findings,
    change_transitions=transitions.TRANSITIONS,
    merge_requirements={"benchmark": transitions.start_benchmark},
    refresh=sync_library,
    find_due_tasks=collect_due_tasks,
    clean_up=_clean_up,
    ui=presenter.UI,
)
