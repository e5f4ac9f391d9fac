"""What the manual shows is what the product takes, and its links lead somewhere."""

import json
import re
import shlex
import tomllib

import pytest
import typer

from harness.config.registry import build_registry
from harness.config.repo_config import parse_config
from harness.contracts.contract import parse_contract
from nexus import app
from nexus.cli.main import build_cli
from nexus.features.learning.benchmark.suite_loader import _SuiteFile
from tests.manual.pages import PAGES, blocks
from tests.manual.reference import ROOT, each, spans

every_page = pytest.mark.parametrize("page", PAGES)
COMMANDS = typer.main.get_command(build_cli(app.COMMANDS))


@every_page
def test_each_command_that_it_names_has_those_flags(page):
    text = re.sub(r"\s+", " ", re.sub(r"(?s)```.*?```", "", PAGES[page].read_text()))
    examples = "".join(blocks(page, "(?:sh|yaml)"))
    lines = [*spans(text), *re.findall(r"(?<!\S)openflows(?:-harness)? [a-z].*", examples)]
    in_a_workspace = each("`openflows-harness`", 1)

    for line in lines:
        if line.startswith("openflows-harness "):
            words = shlex.split(line, comments=True)[1:]
            name = words[0] if words[0] in in_a_workspace else " ".join(words[:2])
            [flags] = (f for usage, f in in_a_workspace.items() if name in usage)
            known = set(re.findall(r"--[\w-]+", flags))
        elif line.startswith("openflows ") and "COMMAND" not in line:
            command, words = COMMANDS, shlex.split(line, comments=True)[1:]
            while words and hasattr(command, "commands") and words[0][0] != "-":
                command = command.commands[words.pop(0)]
            known = {"--help", *(flag for option in command.params for flag in option.opts)}
        else:
            continue
        assert {word for word in words if word.startswith("--")} <= known, line


def test_each_file_that_is_shown_can_be_read():
    def shown(language):
        return [text for page in PAGES for text in blocks(page, language)]

    suites = [text for text in shown("toml") if text.startswith("# suite.toml")]
    configs = [parse_config(text, "") for text in shown("toml") if text not in suites]
    registries = [build_registry(own) for own in map(json.loads, shown("json")) if _is_one(own)]

    assert [_SuiteFile.model_validate(tomllib.loads(text)).name for text in suites] == ["shop"]
    assert [parse_contract(text.encode()).kind for text in shown("markdown")] == ["feature"]
    assert min(len(configs), len(registries)) >= 4


def _is_one(document):
    """And not a line of the log, or a role's `upstream`."""
    return not {"time", "url"} & document.keys()


@every_page
def test_its_links_and_the_files_that_it_names_exist(page):
    path = PAGES[page]
    for target in re.findall(r"\]\((?!https:)([^)]+)\)", path.read_text()):
        name, _, anchor = target.partition("#")
        there = path.parent / name if name else path
        assert there.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", there.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], target
    ours = r"`((?:harness|nexus|sentinel|forge_agent|deploy|workspace-templates)/[\w./-]*)`"
    assert [name for name in re.findall(ours, path.read_text()) if not (ROOT / name).exists()] == []


def test_the_readme_leads_to_every_page():
    readme = PAGES["README"].read_text()

    assert [page for page in PAGES if f"{page}.md" not in readme] == ["README"]
