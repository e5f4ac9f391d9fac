"""Adding to an `openflows.toml` loses nothing that a person wrote."""

import pytest

from harness.config.repo_config import Check, parse_config
from nexus.onboarding.config_file import EXAMPLE, add_gates, amend_text, update_versions
from nexus.onboarding.gates.records import Gate, InstallStep

CHECK = "\n[[checks]]  # ours\nname = 'tests'\nrun = 'make test'"
RUFF = Gate(
    Check(name="ruff", run="ruff check", lint=True),
    "linter",
    "Makefile",
    "ruff",
    (InstallStep("pip install", ("ruff==2",)),),
)


def amend(text):
    old = parse_config(text, "")
    return amend_text(text, old, add_gates(old, [RUFF]))


@pytest.mark.parametrize(
    ("before", "setup"),
    [
        ("# Mine\nsetup = 'make'  # slow\n", "make && pip install ruff==2"),
        (
            'setup = """\ncd api\nmake "a" # b\n"""\n',
            '(\ncd api\nmake "a" # b\n) && pip install ruff==2',
        ),
        ("setup = 'pip install ruff==2'\n", "pip install ruff==2"),
        ("# Mine\n[env]\nTZ = 'UTC'  # for dates\n", "pip install ruff==2"),
    ],
)
def test_setup_grows_and_every_other_line_stays(before, setup):
    text = amend(before + CHECK)

    config = parse_config(text, "")
    assert (config.setup, config.checks[1]) == (setup, RUFF.check)
    assert CHECK in text
    assert all(
        text.count(comment) == before.count(comment) for comment in ("# Mine", "# slow", "# for")
    )


def test_a_file_that_cannot_be_added_to_is_left_alone():
    assert amend("checks = [{ name = 'tests', run = 'make test' }]") is None


def test_a_pin_follows_the_repositorys():
    config = parse_config(f"setup = 'pip install ruff==1 my-ruff==1'{CHECK}", "")

    assert update_versions(config, [RUFF]).setup == "pip install ruff==2 my-ruff==1"


def test_the_example_is_a_valid_file():
    assert [check.report for check in parse_config(EXAMPLE, "").checks] == ["junit", "none"]
