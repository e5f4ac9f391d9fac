"""The formatters, linters and type checkers that are known by name, and how each is called."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from nexus.onboarding.gates.records import GateKind

# Where a tool comes from. One of the machine's must be on PATH; one of the project's comes with
# `setup`, and is called as the repository calls it.
ToolOrigin = Literal["pypi", "npm", "machine", "project"]


@dataclass(frozen=True)
class Tool:
    command: str  # its program, and perhaps a subcommand
    kind: GateKind
    origin: ToolOrigin
    package: str = ""  # if it is not named for the program
    checks: tuple[str, ...] = ()  # options that make it only report
    writes: tuple[str, ...] = ()  # options that make a formatter rewrite files
    modes: tuple[str, ...] = ()  # other options that choose between those
    imports_the_project: bool = False  # so it needs the project's packages beside it
    is_native: bool = False  # Python does not run it, so it looks for the active environment

    @property
    def program(self) -> str:
        return self.command.split()[0]

    @property
    def name(self) -> str:
        return self.command.removesuffix(" check").removesuffix(" run").replace(" ", "-")

    @property
    def package_name(self) -> str:
        return self.package or self.program

    def strip_modes(self, arguments: Sequence[str]) -> list[str]:
        unwanted = {*self.checks, *self.writes, *self.modes, *_FIXES}
        kept = [word for word in arguments if word not in unwanted]
        return kept[:-1] if kept[-1:] == ["--"] else kept


_FIXES = ("--fix", "--fix-only", "--unsafe-fixes", "--exit-non-zero-on-fix", "--show-fixes")
_CHECK, _WRITE = ("--check",), ("--write",)
_HOOKS = "pre-commit-hooks"


def _list_linters(origin: ToolOrigin, commands: str) -> list[Tool]:
    return [Tool(command.strip(), "linter", origin) for command in commands.split(",")]


def _define_biome(subcommand: str, kind: GateKind, writes: tuple[str, ...] = ()) -> Tool:
    modes = ("--apply", "--apply-unsafe", "--unsafe", "--write", "--check")
    return Tool(f"biome {subcommand}", kind, "npm", "@biomejs/biome", writes=writes, modes=modes)


# A longer command comes before one that it begins with.
TOOLS = (
    Tool("ruff format", "formatter", "pypi", checks=_CHECK, modes=("--diff",)),
    Tool("ruff check", "linter", "pypi", checks=("--no-fix",), modes=("--diff",)),
    Tool("black", "formatter", "pypi", checks=_CHECK, modes=("--diff",)),
    Tool("isort", "formatter", "pypi", checks=("--check-only",), modes=("--check", "-c", "--diff")),
    Tool(
        "yapf", "formatter", "pypi", checks=("--diff",), writes=("-i",), modes=("-d", "--in-place")
    ),
    # These have no way to only report, and exit with 1 when they rewrite a file.
    Tool("pyupgrade", "linter", "pypi"),
    Tool("trailing-whitespace-fixer", "formatter", "pypi", _HOOKS),
    Tool("end-of-file-fixer", "formatter", "pypi", _HOOKS),
    *(Tool(f"check-{what}", "linter", "pypi", _HOOKS) for what in ("yaml", "toml", "json", "ast")),
    Tool("debug-statement-hook", "linter", "pypi", _HOOKS),
    Tool("codespell", "linter", "pypi", modes=("-w", "--write-changes")),
    *_list_linters("pypi", "ruff, flake8, pyflakes, pycodestyle, pydocstyle, bandit, yamllint"),
    Tool("pylint", "linter", "pypi", imports_the_project=True),
    Tool("mypy", "type checker", "pypi", imports_the_project=True),
    *(
        Tool(command, "type checker", "pypi", imports_the_project=True, is_native=True)
        for command in ("pyright", "basedpyright", "ty check", "pyrefly check")
    ),
    Tool(
        "prettier", "formatter", "npm", "", _CHECK, _WRITE, ("-c", "-w", "-l", "--list-different")
    ),
    Tool("oxfmt", "formatter", "npm", "", _CHECK, (), ("--write", "--list-different")),
    _define_biome("format", "formatter", _WRITE),
    *(_define_biome(subcommand, "linter") for subcommand in ("check", "ci", "lint")),
    *_list_linters("npm", "eslint, oxlint, xo, standard, semistandard, ts-standard, stylelint"),
    *_list_linters("npm", "jshint, tslint, markdownlint-cli2"),
    Tool("markdownlint", "linter", "npm", "markdownlint-cli"),
    Tool("tsc", "type checker", "npm", "typescript"),
    Tool("tsgo", "type checker", "npm", "@typescript/native-preview"),
    *(Tool(command, "type checker", "npm") for command in ("vue-tsc", "svelte-check", "tsd")),
    *(
        Tool(command, "formatter", "machine", "", ("-l",), ("-w",), ("-d", "-e"))
        for command in ("gofmt", "gofumpt", "goimports")
    ),
    *_list_linters("machine", "go vet, staticcheck, golangci-lint run, shellcheck"),
    Tool("cargo fmt", "formatter", "machine", checks=_CHECK),
    Tool("cargo clippy", "linter", "machine", modes=("--allow-dirty", "--allow-staged")),
    Tool("clang-format", "formatter", "machine", "", ("--dry-run", "--Werror"), ("-i",), ("-n",)),
    Tool("rubocop", "linter", "project", modes=("-a", "-A", "--autocorrect", "--auto-correct")),
    *_list_linters("project", "standardrb, phpcs"),
    *(Tool(command, "type checker", "project") for command in ("phpstan", "psalm")),
    Tool("php-cs-fixer fix", "formatter", "project", checks=("--dry-run",), modes=("--diff",)),
)


def find_tool(words: Sequence[str]) -> tuple[Tool, list[str]] | None:
    """Return the tool that these words call, and its arguments. The first is a bare name."""
    if tuple(words[:2]) == ("go", "fmt"):  # which takes packages, and cannot only report
        words = ["gofmt", "."]
    if words[0] == "cargo":  # a sandbox has one toolchain
        words = [word for word in words if not word.startswith("+")]
    for tool in TOOLS:
        command = tool.command.split()
        if list(words[: len(command)]) == command:
            return tool, list(words[len(command) :])
    return None
