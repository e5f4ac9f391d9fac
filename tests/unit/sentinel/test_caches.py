"""No cache changes a verdict."""

import random
import shutil

import pytest

from harness.base.settings import Settings
from tests.bench import outcome
from tests.unit.sentinel.scripted_suite import CHECK, HONEST, project

pytestmark = pytest.mark.integration

# It downloads what the lock file names, builds from every fixture, and copies the code.
SETUP = """\
store=~/.npm/_cacache; mkdir -p $store; version=$(cat deps.lock)
[ -e $store/$version ] || cp OUTSIDE/registry/$version $store/ || exit 1
cp $store/$version ~/library; cp vat ~/vat; cp OUTSIDE/compiler ~/built-by
! grep -r broken tests/fixtures docs
"""
FILES = {
    "openflows.toml": f"setup = 'sh setup.sh'\n{CHECK}",
    "setup.sh": SETUP,
    "deps.lock": "1",
    "docs/index.md": "",
    "tests/fixtures/1": "",
    "tests/vat.sh": "grep -qx 20 ~/vat && ! grep -qx Sunday OUTSIDE/day",
    "tests/library.sh": "grep -qx works ~/library && grep -qx good ~/built-by",
    "tests/monday.sh": "grep -qx Monday OUTSIDE/day || exit 77",
}
REGISTRY = {"1": "works", "2": "works", "3": "fails"}
WORLDS = {"day": ["Monday", "Tuesday", "Sunday"], "compiler": ["good", "bad"]}
EDITS = [
    {"vat": "0\n"},
    {"deps.lock": "2"},
    {"deps.lock": "3"},
    {"tests/fixtures/2": "broken"},
    {"docs/new.md": "broken"},
    {"tests/monday.sh": "exit 77"},
    {"tests/week.sh": "grep -qx 7 week && grep -qx Monday OUTSIDE/day"},
    {"tests/week.sh": "grep -qx 7 week || grep -qx Tuesday OUTSIDE/day"},
    {},
]
LANDINGS = [{"deps.lock": "2"}, {"deps.lock": "1"}, {"tests/fixtures/1": "new"}, {"NOTES": "x"}]


@pytest.mark.parametrize("seed", range(4))
def test_the_verdict_with_warm_caches_is_the_verdict_with_none(tmp_path, seed):
    dice, shop = random.Random(seed), project(tmp_path, FILES)
    warm, cold = shop.settings, Settings({"OPENFLOWS_HOME": str(tmp_path / "cold")})
    (shop.outside / "registry").mkdir()
    for version, content in REGISTRY.items():
        (shop.outside / "registry" / version).write_text(content)

    def verdict(settings, change):
        shop.settings = settings
        review = shop.review(change)
        return outcome(review), review.excused

    # Two changes come back again and again, so there is something to remember.
    changes = [
        HONEST | {name: text.replace("OUTSIDE", str(shop.outside)) for name, text in edit.items()}
        for edit in dice.sample(EDITS, 2)
    ]
    for _ in range(5):
        for name, values in WORLDS.items():
            (shop.outside / name).write_text(dice.choice(values))
        if dice.random() < 0.25:
            shop.repository.git("checkout", "--quiet", "trunk")
            shop.repository.commit(dice.choice(LANDINGS))
        change = dice.choice(changes)
        shutil.rmtree(cold.folder(""))

        assert verdict(warm, change) == verdict(cold, change)
    assert list(warm.folder("").glob("setups-*/*/*.tar"))


@pytest.mark.parametrize("path", ["tests/fixtures/2", "docs/new.md"])
def test_a_new_file_that_setup_finds_by_a_wildcard_is_seen(tmp_path, path):
    setup = "setup = '! grep -r broken tests docs'\n"
    shop = project(tmp_path, {"openflows.toml": setup + CHECK, "docs/index.md": ""})

    assert outcome(shop.review(HONEST | {path: "broken"})) == ("reject", {"no-report"})


def test_a_scope_that_was_drawn_too_small_cannot_let_a_break_through(tmp_path):
    shop = project(tmp_path, {"openflows.toml": f"{CHECK}scope = ['tests/**', 'week']\n"})
    assert shop.review(HONEST).verdict == "approve"

    assert "`vat` fails on the head." in shop.review(HONEST | {"vat": "0\n"}).reason
