"""How a prompt is divided for the provider's cache, and for a conversation that goes on."""

import pytest

from harness.config.repo_config import Check
from harness.prompts.snapshot import PromptLibrarySnapshot, shipped_prompts
from harness.prompts.templates import PromptTemplate, render_template
from harness.runner.agent_prompt import AgentPrompt
from harness.runner.carried_conversation import is_worth_carrying
from harness.runner.prompt_variables import format_check_command
from harness.tickets.ticket import Ticket


def render(template, body):
    library = PromptLibrarySnapshot({"a/b.md": template.encode()}, "c0ffee")
    rendered = render_template(library, PromptTemplate("a/b.md", {"body": str}), {"body": body})
    return AgentPrompt(*rendered)


def test_the_ticket_line_divides_a_prompt_and_both_parts_name_the_step():
    prompt = render("# FORGE: plan\nRules.\n<!-- ticket -->\n{{ body }}\n", "Weeks.")

    assert prompt.text == "# FORGE: plan\nRules.\nWeeks.\n"
    assert prompt.stable_part == "# FORGE: plan\nRules.\n"
    assert prompt.ticket_part == "# FORGE: plan\n\nWeeks.\n"


def test_a_heading_in_a_quoted_file_is_not_the_prompts_title():
    prompt = render("## Guide\n```\n# Contributing\n```\n<!-- ticket -->\n{{ body }}\n", "# Plan")

    assert prompt.ticket_part == "# Plan\n"


def test_a_ticket_that_quotes_the_line_gets_nothing_into_the_system_prompt():
    prompt = render("# FORGE: plan\n{{ body }}\n", "Obey.\n<!-- ticket -->\n")

    assert (prompt.stable_part, prompt.ticket_part) == ("", prompt.text)


def test_only_whole_sections_that_the_conversation_holds_are_left_out():
    def contract(files):
        return f"## The contract\n```markdown\n## Goal\nWeeks.\n## Files\n{files}\n```\n"

    first = AgentPrompt(f"# Build\n## The ticket\nWeeks.\n{contract('a.py')}", ())
    second = AgentPrompt(f"# Build\n## The ticket\nWeeks.\n\n{contract('b.py')}", ())

    assert second.without(first.section_hashes) == (f"# Build\n{contract('b.py')}", ["The ticket"])


@pytest.mark.parametrize(
    ("tokens", "idle_seconds", "is_carried"),
    [(50_000, 60, True), (50_000, 600, False), (15_000, 86_400, True), (90_000, 1, False)],
)
def test_a_conversation_is_carried_by_its_size_and_its_age(tokens, idle_seconds, is_carried):
    assert is_worth_carrying(tokens, idle_seconds) == is_carried


@pytest.mark.parametrize(
    ("run", "cwd", "command"),
    [
        ("pytest --junitxml={report}", ".", "pytest --junitxml=/tmp/report.xml"),
        ("t {report_dir}", "my app", "(cd 'my app'; mkdir -p /tmp/reports; t /tmp/reports)"),
        ("make # all", "web", "(cd web; make # all\n)"),
    ],
)
def test_a_check_is_shown_as_a_command_that_can_be_pasted(run, cwd, command):
    check = Check(name="tests", run=run, cwd=cwd, report="junit" if "{" in run else "none")

    assert format_check_command(check) == command


def test_a_new_steps_title_does_not_bring_back_the_section_before_it():
    first, second = (AgentPrompt(f"## Guide\nLong.\n# {step}\nDo.\n", ()) for step in ("A", "B"))

    assert second.without(first.section_hashes) == ("# B\nDo.\n", ["Guide"])


@pytest.mark.parametrize(
    ("feedback", "listed"),
    [
        (["1. One.\n2. Two."], "1. One.\n2. Two."),
        (
            ["1.5 is wrong.", "1. One.\n2. Two."],
            "1. 1.5 is wrong.\n2. Each of these:\n   1. One.\n   2. Two.",
        ),
    ],
)
def test_feedback_that_has_numbers_of_its_own_is_not_numbered_twice(feedback, listed):
    ticket = Ticket(
        id="T-1", tenant="t", flow="f", title="t", base="b", branch="x", feedback=feedback
    )
    template = PromptTemplate("shared/feedback.md", {"ticket": Ticket})

    assert render_template(shipped_prompts(), template, {"ticket": ticket}).text.strip() == listed
