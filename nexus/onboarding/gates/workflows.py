"""Read the steps that CI runs on a change: GitHub, Gitea and Forgejo Actions, and GitLab CI."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from harness.languages.project import get_table, list_strings
from nexus.onboarding.documents import get_list, get_string, parse_yaml
from nexus.onboarding.gates.records import LeftOutGate, Objection, RepositoryFiles, Script
from nexus.onboarding.gates.requirements import list_installed

_WORKFLOW = re.compile(r"\.(github|gitea|forgejo)/workflows/[^/]+\.ya?ml")
_GITLAB = ".gitlab-ci.yml"
_ON_A_CHANGE = {"push", "pull_request", "pull_request_target", "merge_group", "workflow_call"}
_SECRET = re.compile(r"\$\{\{[^}]*\b(secrets\b|github\.token)")
_EXPRESSION = re.compile(r"\$\{\{.*?\}\}", re.S)
# These change what a tool finds. CI's other variables are about CI.
_KEPT_VARIABLES = ("RUSTFLAGS", "GOFLAGS", "MYPYPATH", "PYTHONPATH", "NODE_OPTIONS")
_LINTING_ACTION = re.compile(r"lint|fmt|format|spell|typos|clippy|shellcheck|mypy|pyright|prettier")
_NEEDS_SECRETS = Objection("its step is given a secret")
_DEPLOYS = Objection("its job deploys to an environment", is_final=False)
MAY_FAIL = Objection("the repository lets it fail")


def read_workflows(files: RepositoryFiles) -> Iterator[Script | LeftOutGate]:
    for path in sorted(filter(_WORKFLOW.fullmatch, files.paths)):
        workflow = parse_yaml(files.read(path))
        if _runs_on_a_change(workflow.get("on")):
            for job in get_table(workflow, "jobs").values():
                yield from _read_job(path, workflow, get_table(job))
    for job in parse_yaml(files.read(_GITLAB)).values():
        yield from _read_gitlab_job(get_table(job))


def _runs_on_a_change(triggers: object) -> bool:
    events = {*triggers} if isinstance(triggers, dict) else set(list_strings(get_list(triggers)))
    push = get_table(triggers, "push")
    if "tags" in push and not {"branches", "branches-ignore"} & push.keys():
        events.remove("push")
    return bool(events & _ON_A_CHANGE)


def _read_job(
    path: str, workflow: dict[str, Any], job: dict[str, Any]
) -> Iterator[Script | LeftOutGate]:
    inherited = get_table(workflow, "env") | get_table(job, "env")
    defaults = get_table(workflow, "defaults", "run") | get_table(job, "defaults", "run")
    installed: tuple[str, ...] = ()
    for step in map(get_table, get_list(job.get("steps"))):
        own, text = get_table(step, "env"), get_string(step, "run")
        variables = {name: get_string(inherited | own, name) for name in _KEPT_VARIABLES}
        script = Script(
            _EXPRESSION.sub("${CI_EXPRESSION}", text),
            path,
            posixpath.normpath(get_string(defaults | step, "working-directory") or "."),
            variables=tuple(
                f"{name}={shlex.quote(value)}"
                for name, value in variables.items()
                if value and "$" not in value
            ),
            objection=_find_objection(job, step, [text, *_list_values(own)]),
            has_secrets=any(map(_SECRET.search, _list_values(inherited))),
        )
        installed += list_installed(script.text)
        if text:
            yield replace(script, requirements=installed)
        elif action := get_string(step, "uses").partition("@")[0].lower():
            yield from _read_action(action, step, script)


def _list_values(table: dict[str, Any]) -> list[str]:
    return [get_string(table, key) for key in table]


def _find_objection(
    job: dict[str, Any], step: dict[str, Any], texts: list[str]
) -> Objection | None:
    if any(map(_SECRET.search, texts)):
        return _NEEDS_SECRETS
    if "true" in (job.get("continue-on-error"), step.get("continue-on-error")):
        return MAY_FAIL
    return _DEPLOYS if job.get("environment") else None


def _read_action(
    action: str, step: dict[str, Any], script: Script
) -> Iterator[Script | LeftOutGate]:
    """Give the command that a well-known action would run."""

    def given(name: str, default: str = "") -> str:
        value = get_string(get_table(step, "with"), name)
        return _EXPRESSION.sub("${CI_EXPRESSION}", value) or default

    def from_pypi(program: str, arguments: str, version: str) -> Script:
        operator = "==" if version[:1].isdigit() else ""
        pins = (f"{program}{operator}{version}",) if re.match(r"[\d~<>=]", version) else ()
        return replace(script, text=f"{program} {arguments}", requirements=pins)

    match action:
        case "astral-sh/ruff-action" | "chartboost/ruff-action":
            arguments = f"{given('args', 'check')} {given('src', '.')}"
            yield from_pypi("ruff", arguments, given("version"))
        case "psf/black":
            yield from_pypi("black", f"{given('options')} {given('src', '.')}", given("version"))
        case "golangci/golangci-lint-action":
            folder = posixpath.normpath(given("working-directory", "."))
            yield replace(script, text=f"golangci-lint run {given('args')}", cwd=folder)
        case "dominikh/staticcheck-action":
            yield replace(script, text="staticcheck ./...")
        case "actions-rs/cargo" | "actions-rs/clippy-check":
            yield replace(script, text=f"cargo {given('command', 'clippy')} {given('args')}")
        case _ if _LINTING_ACTION.search(action) and "setup" not in action:
            yield LeftOutGate(action, script.source, "it is an action, which runs only in CI")


def _read_gitlab_job(job: dict[str, Any]) -> Iterator[Script]:
    lines = (line for key in ("before_script", "script") for line in get_list(job.get(key)))
    if not (text := "\n".join(line for line in lines if isinstance(line, str))):
        return
    objection = None
    if job.get("secrets") or job.get("id_tokens"):
        objection = _NEEDS_SECRETS
    elif job.get("allow_failure") == "true" or job.get("when") == "manual":
        objection = MAY_FAIL
    elif job.get("environment"):
        objection = _DEPLOYS
    yield Script(text, _GITLAB, requirements=list_installed(text), objection=objection)
