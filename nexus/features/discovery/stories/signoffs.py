"""After SENTINEL: QA's desk check, the regression run, and the product owner's acceptance."""

from collections.abc import Iterator
from typing import Annotated

import typer
from pydantic import Field

from harness.base.errors import InputError
from harness.base.record import Prose, Record
from harness.base.text import code_fence, format_list
from harness.config.repo_config import ProductRunConfig
from harness.config.tools import select_tools
from harness.prompts.templates import PromptTemplate
from harness.runner.attempt import Attempt
from harness.runner.command import HarnessCall, HarnessCommand, clean_note
from harness.runner.step import SUBMIT_INSTRUCTION, AgentStep, PlatformStep, StepResultSpec
from harness.tickets.change import ChangeState, review_subject
from harness.tickets.events import Event
from harness.tickets.story import SignOff, StoryProbe, StoryProgress
from nexus.features.discovery.state.tickets import load_siblings
from nexus.features.discovery.stories import environment

_PROMPT_VARIABLES = {
    "story": StoryProgress,
    "ways": ProductRunConfig,
    "earlier": dict,
    "seen": str,
    "tools": dict,
}
_MAX_BUGS = 10


class AcceptanceReport(Record):
    bugs: Annotated[tuple[Prose, ...], Field(max_length=_MAX_BUGS)]


class DeskCheckReport(AcceptanceReport):
    commands: dict[str, StoryProbe]


class SignOffFinished(Event, kind="signed_off"):
    """A sign-off was given or, if there are bugs, refused."""

    by: SignOff
    subject: str
    bugs: tuple[str, ...]
    probes: dict[str, StoryProbe] | None = None
    seen: str = ""

    def __str__(self) -> str:
        what = f"the {self.by.replace('_', ' ')}"
        first = self.bugs[0].partition("\n")[0] if self.bugs else ""
        return f"{what} found: {first}" if self.bugs else f"{what} found no bug"


def get_story(attempt: Attempt) -> StoryProgress:
    story = attempt.change.story
    assert story is not None
    return story


def _list_merged_stories(attempt: Attempt) -> list[StoryProgress]:
    """List the stories whose code is in the head, oldest first."""
    others = load_siblings(attempt.store, attempt.ticket)
    changes = (ChangeState.of(each) for each in others if each.state == "merged")
    head, mirror = attempt.head, attempt.mirror
    return [c.story for c in changes if c.story and mirror.contains(head, c.landing)]


def _collect_probes(stories: list[StoryProgress], own: StoryProgress) -> dict[str, StoryProbe]:
    """Gather earlier probes. A story's later version keeps those of its unchanged criteria."""
    probes: dict[str, StoryProbe] = {}
    for story in (*stories, own.replace(probes={})):
        kept = {f"{story.id}.{criterion}" for criterion in story.kept}
        others = {k: p for k, p in probes.items() if k in kept or not k.startswith(f"{story.id}.")}
        probes = others | story.probes
    return probes


def try_product(
    context: typer.Context,
    run: Annotated[str, typer.Option(metavar="COMMAND")],
    tool: Annotated[list[str] | None, typer.Option(metavar="NAME")] = None,
    flag_off: Annotated[bool, typer.Option("--flag-off")] = False,
) -> str:
    """Have the platform start the product, with the story's flag on, and run a command."""
    attempt = HarnessCall.of(context).session.attempt
    if not (run := clean_note(run, "--run")):
        raise InputError("--run is empty.")
    probe = StoryProbe(run=run, tools=tuple(select_tools(attempt.registry.tools, tool or ())))
    flags = [each.flag for each in _list_merged_stories(attempt)]
    if not flag_off:
        flags.append(get_story(attempt).flag)
    result = environment.run_probe(attempt, attempt.head, probe, flags)
    return f"{result.output}\nIt {'exited with 0' if result.passed else 'failed'}.".lstrip()


def _build_variables(attempt: Attempt) -> dict[str, object]:
    story = get_story(attempt)
    return {
        "story": story,
        "ways": environment.require_environment(attempt),
        "earlier": _collect_probes(_list_merged_stories(attempt), story),
        "seen": attempt.get_blob(story.seen).decode() if story.seen else "",
        "tools": attempt.registry.tools,
    }


def _validate_desk_check(attempt: Attempt, check: DeskCheckReport) -> list[str]:
    story, found = get_story(attempt), []
    known = {*story.criteria, *_collect_probes(_list_merged_stories(attempt), story)}
    if unknown := sorted(check.commands.keys() - known):
        found.append(f"`commands` has {format_list(unknown)}, which is no criterion.")
    if not check.bugs and (missing := [c for c in story.criteria if c not in check.commands]):
        found.append(f"`commands` lacks {format_list(missing, 20)}.")
    used = {tool for probe in check.commands.values() for tool in probe.tools}
    if tools := sorted(used - attempt.registry.tools.keys()):
        found.append(f"There is no tool {format_list(tools)}.")
    return found


def _submit_desk_check(attempt: Attempt, check: DeskCheckReport) -> SignOffFinished:
    story, subject = get_story(attempt), review_subject(attempt.ticket)
    probes = {k if "." in k else f"{story.id}.{k}": probe for k, probe in check.commands.items()}
    bugs = tuple(f"QA found: {bug}" for bug in check.bugs)
    return SignOffFinished(by="desk_check", subject=subject, bugs=bugs, probes=probes)


def _run_regression(attempt: Attempt) -> SignOffFinished:
    """Run QA's probes of this story and all earlier ones. SENTINEL has run the test suite."""
    story, earlier, seen = get_story(attempt), _list_merged_stories(attempt), list[str]()
    head, off = attempt.head, [each.flag for each in earlier]
    standard = environment.get_standard_probes(environment.require_environment(attempt))

    def failures(probes: dict[str, StoryProbe], flags: list[str], how: str) -> Iterator[str]:
        for name, probe in probes.items():
            attempt.log.write(f"Trying {name}, with the flag {how}")
            result = environment.run_probe(attempt, head, probe, flags)
            shown = code_fence(f"$ {probe.run}\n{result.output}")
            if not result.passed:
                yield f"With the flag {story.flag} {how}, {name} fails.\n{shown}"
            elif name in story.probes:
                seen.append(f"{name}:\n{shown}")

    everything = _collect_probes(earlier, story) | story.probes | standard
    bugs = [*failures(everything, [*off, story.flag], "on")]
    bugs += failures({"smoke": standard["smoke"]}, off, "off")
    own = [story.probes[f"{story.id}.{criterion}"] for criterion in story.criteria]
    if not bugs and all(environment.run_probe(attempt, head, probe, off).passed for probe in own):
        commands = code_fence("\n".join(probe.run for probe in own))
        bugs.append(
            f"Every criterion holds with the flag {story.flag} off, so merging would release the "
            f"story. Put it behind the flag. QA's commands:\n{commands}"
        )
    subject, log = review_subject(attempt.ticket), attempt.put_blob("\n\n".join(seen))
    return SignOffFinished(by="regression", subject=subject, bugs=tuple(bugs[:_MAX_BUGS]), seen=log)


def _submit_acceptance(attempt: Attempt, report: AcceptanceReport) -> SignOffFinished:
    bugs = tuple(f"The product owner found: {bug}" for bug in report.bugs)
    return SignOffFinished(by="acceptance", subject=review_subject(attempt.ticket), bugs=bugs)


def _define_step(name: str, role: str, output: StepResultSpec) -> AgentStep:
    return AgentStep(
        name=name,
        role=role,
        prompt=PromptTemplate(f"story/{name}.md", _PROMPT_VARIABLES),
        finish=SUBMIT_INSTRUCTION,
        commands=(HarnessCommand("product try", try_product),),
        output=output,
        needs_setup=False,
        variables=_build_variables,
    )


_DESK_CHECK = StepResultSpec(DeskCheckReport, _validate_desk_check, _submit_desk_check)
_ACCEPTANCE = StepResultSpec(AcceptanceReport, event=_submit_acceptance)
SIGN_OFFS: dict[SignOff, AgentStep | PlatformStep] = {
    "desk_check": _define_step("desk_check", "qa", _DESK_CHECK),
    "regression": PlatformStep(name="regression", role="qa", perform=_run_regression),
    "acceptance": _define_step("acceptance", "product_owner", _ACCEPTANCE),
}
