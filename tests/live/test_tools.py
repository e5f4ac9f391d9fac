"""Each tool of the shipped catalogue, really installed, where it must pass and must fail."""

import json
import re
from pathlib import Path

import pytest

from harness.config.registry import build_registry
from harness.config.repo_config import parse_config
from harness.sandbox.protocol import OUT
from tests.programs import program
from tests.toolbox.samples import FILES, TOKEN
from tests.toolbox.workbench import PRODUCT_URL, Workbench, shared_settings

CATALOGUE = build_registry({}).tools
MANUAL = Path(__file__).parents[2] / "docs/tools.md"
# A tool, its check, the page or folder that passes, the one that fails, and what it then says.
PAGES = [
    ("browser", "loads", "", "gone.html", ["gone.html did not load: the server answered 404."]),
    ("axe", "accessibility", "", "faulty.html", ["image-alt (critical)", "label (critical)"]),
    ("lighthouse", "quality", "", "faulty.html", ["- categories.accessibility.score is 0."]),
    ("load", "load", "", "gone.html", ['- "2xx" is 0', "- non2xx is"]),
]
SOURCES = [
    ("threshold", "coverage", "percent_covered is 42, and must be >= 80"),
    ("bandit", "security", "subprocess_popen_with_shell_equals_true"),
    ("secrets", "secrets", "settings.txt"),
    ("ruff", "lint", "`os` imported but unused"),
    ("biome", "lint", "noGlobalEval"),
]


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    made = Workbench(tmp_path_factory.mktemp("bench"), shared_settings(tmp_path_factory), FILES)
    with made.open():
        yield made


@pytest.fixture
def browser(bench):
    needs("browser")
    return lambda script, **more: bench.run("browser", script, **more)


def needs(tool):
    for name in [*CATALOGUE[tool].system, *["npm"] * bool(CATALOGUE[tool].npm)]:
        program(name)


def example(language):
    [text] = re.findall(rf"```{language}\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    return text


def test_every_tool_of_the_catalogue_has_a_row_here():
    assert {row[0] for row in PAGES + SOURCES} == set(CATALOGUE)


@pytest.mark.parametrize(
    ("tool", "check", "good", "bad", "phrases"), PAGES, ids=[row[0] for row in PAGES]
)
def test_a_ready_made_check_tells_a_good_page_from_a_bad(bench, tool, check, good, bad, phrases):
    needs(tool)

    assert bench.check(tool, check, page=good).shows(0)
    assert bench.check(tool, check, page=bad).shows(1, *phrases)


@pytest.mark.parametrize(("tool", "check", "phrase"), SOURCES, ids=[row[0] for row in SOURCES])
def test_a_ready_made_check_tells_good_sources_from_bad(bench, tool, check, phrase):
    needs(tool)

    assert bench.check(tool, check, folder="good").shows(0)
    failed = bench.check(tool, check, folder="bad")
    assert failed.status in (1, 123), failed.said  # 123 is from xargs
    assert phrase in failed.said
    assert TOKEN not in failed.said


def test_the_secrets_check_reads_tracked_files_and_follows_no_link(bench):
    script = f"""
        cp -r good /tmp/own && cd /tmp/own && git init --quiet
        ln -s gone broken && ln -s "$OLDPWD/bad" outside && git add --all
        cp outside/settings.txt untracked.txt
        {CATALOGUE["secrets"].checks["secrets"]} && echo Clean
        git add --all
        {CATALOGUE["secrets"].checks["secrets"]}
    """

    ran = bench.run("secrets", script, services=())

    assert ran.shows(123, "Clean", "untracked.txt")
    assert "settings.txt" not in ran.said


def test_the_manuals_check_passes_a_good_page(bench):
    needs("browser")
    config = parse_config(example("toml"), "the manual")

    result = bench.runner(config).run(config.checks[0], bench.tree, bench.commit, "it")

    assert result.is_green, result.output
    assert f"No problems on {PRODUCT_URL}" in result.output


def test_the_manuals_own_tool_installs_and_runs(tmp_path, tmp_path_factory):
    files = {"good/a.txt": "We receive it.", "bad/a.txt": "We recieve it."}
    settings, own = shared_settings(tmp_path_factory), json.loads(example("json"))

    with Workbench(tmp_path, settings, files, own).open() as bench:
        assert bench.check("spelling", "spelling", folder="good").shows(0)
        assert bench.check("spelling", "spelling", folder="bad").shows(65, "recieve ==> receive")


def test_lighthouse_marks_down_a_page_that_blocks(bench):
    needs("lighthouse")

    ran = bench.check("lighthouse", "performance", page="slow.html")

    assert ran.shows(1, "- categories.performance.score is 0.")


def test_browse_acts_in_the_order_given(browser):
    ran = browser(
        """browse $PRODUCT_URL --expect 'Nothing yet' --absent 'Hidden words' \
        --fill 'input[name=item]=a=b $(milk)' --fill select=Baker --click text=Add \
        --expect 'a=b $(milk) from Baker' --absent 'Nothing yet' \
        --fill input=Rye --press Enter --goto /about.html --expect 'Last: Rye'"""
    )

    assert ran.shows(0, f"Page: {PRODUCT_URL}/about.html", "Last: Rye from Baker", "errors: none")


@pytest.mark.parametrize(
    ("action", "sentence"),
    [
        ("--expect Refund", "FAILED: The page does not show 'Refund'."),
        ("--absent Sale", "FAILED: The page shows 'Sale', which should be absent."),
        ("--click '#buy'", "FAILED: Could not click '#buy': nothing visible and enabled matches."),
    ],
)
def test_browse_fails_with_a_sentence_and_shows_what_it_saw(browser, action, sentence):
    ran = browser(f"browse $PRODUCT_URL/faulty.html --wait 1 {action}")

    assert ran.shows(1, "Wider than a phone", "- Out of stock", "undefinedFunction is not defined")
    assert ran.said.splitlines()[-1] == sentence


def test_browse_says_when_nothing_listens(browser):
    ran = browser("browse $PRODUCT_URL", services=())

    assert ran.shows(1, "did not load: net::ERR_CONNECTION_REFUSED")


@pytest.mark.parametrize(
    ("script", "status", "phrase"),
    [
        ("browse localhost:8000", 2, "is not an http://"),
        ("browse $PRODUCT_URL --fill 'input[name=item]'", 2, "expected SELECTOR=TEXT"),
        ("browse $PRODUCT_URL --expect ''", 2, "expected TEXT"),
        ("browse $PRODUCT_URL --width 0", 2, "not a width"),
        ("ui-audit $PRODUCT_URL --design gone.md", 1, "gone.md"),
        ("ui-audit $PRODUCT_URL --design good/app.py", 1, "has no hex colour"),
        ("compare-screenshots gone.png index.html", 1, "There is no gone.png. Make it"),
        ("compare-screenshots index.html index.html", 1, "cannot identify image file"),
    ],
)
def test_bad_input_gets_a_clear_error(browser, script, status, phrase):
    assert browser(script, services=()).shows(status, phrase)


def test_the_shipped_design_passes_its_own_audit(bench):
    needs("browser")

    assert bench.check("browser", "design").shows(0, "No problems")


def test_the_audit_names_each_fault_and_its_element(bench):
    needs("browser")

    assert bench.check("browser", "design", page="faulty.html").shows(
        1,
        "overflow: at 375 px the page scrolls sideways to 600 px (div#banner)",
        "overflow: at 1280 px text is cut off (p#cut)",
        "contrast: text in #999999 has 2.65 to 1, and needs 4.5 (p.faint)",
        "and needs 4.5 (p#veiled)",
        "palette: #ff00ff is not in the design (p#tag)",
        "font: comic sans ms is not in the design (h1)",
        "console: Out of stock",
        "console: Uncaught: undefinedFunction",
        "FAILED: 11 problems",
    )


def test_the_audit_refuses_a_blank_page_and_one_not_laid_out_for_a_phone(bench):
    needs("browser")

    ran = bench.check("browser", "ui-audit", page="blank.html")

    assert ran.shows(1, "blank: the page shows nothing", "phone: the page is laid out 980 px wide")


def test_a_screenshot_is_held_to_its_baseline(bench, browser):
    baseline, changed = "design-system/baseline.png", f"{OUT}/changed.png"
    make = f"""browse $PRODUCT_URL --screenshot {baseline} --fill input=Milk \
        --screenshot {changed} --goto tall.html --screenshot {OUT}/tall.png"""
    assert browser(make, read_only=False).shows(0)

    assert bench.check("browser", "screenshot").shows(0, "0 pixels (0.000%) differ")
    compare = f"compare-screenshots {baseline} {changed}"
    assert browser(f"{compare} --diff {OUT}/diff.png").shows(1, "differ from the baseline, within")
    assert browser(f"{compare} --tolerance 1").shows(0)
    assert browser(f"compare-screenshots {changed} {OUT}/diff.png").shows(1, "differ")
    assert browser(f"compare-screenshots {baseline} {OUT}/tall.png").shows(1, "is 1280x2000 pixels")


@pytest.mark.parametrize(
    ("limit", "status", "phrase"),
    [
        ("runs[].ms < 30", 0, "runs[].ms is 25.5"),
        ("runs[].ms < 25.5", 1, "runs[].ms is 25.5, and must be < 25.5"),
        ("length(runs[?ms > `20`]) == 1", 0, "is 1"),
        ("rnus[].ms < 30", 1, "is no number in the report, but null"),
        ("runs[].seconds < 30", 1, "is no number in the report, but []"),
        ("passed >= 1", 1, "is no number in the report, but true"),
        ("ratio != 0", 1, "ratio is nan"),
        ("runs[ < 3", 1, "cannot be looked up"),
        ("runs", 2, "is not a path, a comparison and a number"),
    ],
)
def test_a_threshold_holds_only_for_numbers_that_are_there(bench, limit, status, phrase):
    report = json.dumps({"runs": [{"ms": 10}, {"ms": 25.5}], "passed": True, "ratio": float("nan")})
    script = 'echo "$REPORT" | threshold - "$LIMIT"'

    ran = bench.run("threshold", script, services=(), REPORT=report, LIMIT=limit)

    assert ran.shows(status, phrase)


def test_a_program_that_wrote_no_report_keeps_no_threshold(bench):
    ran = bench.run("threshold", "false | threshold - 'errors == 0'", services=())

    assert ran.shows(1, "The report is not JSON")
