"""After SENTINEL: QA's desk check, the regression run, and the product owner's acceptance."""

from collections.abc import Iterator
from typing import Annotated

import typer
from pydantic import Field

from harness.channel.call import Call, HarnessCommand, note
from harness.errors import BadInput
from harness.library.templates import Template
from harness.records.base import Record
from harness.records.change import Change, subject_of
from harness.records.config import Environment
from harness.records.events import Event
from harness.records.prose import Text
from harness.records.story import Probe, SignOff, Story
from harness.records.tools import choose
from harness.steps.attempt import Attempt
from harness.steps.step import SUBMIT, AgentStep, Output, PlatformStep
from harness.text import fenced, listing
from nexus.flows.discovery.orders import children_of
from nexus.flows.story.holding import discovery_of
from nexus.flows.story.running import environment_of, look, smoke_and_scan

_BRIEFING = {"story": Story, "ways": Environment, "earlier": dict, "seen": str, "tools": dict}
_MOST_BUGS = 10


class Acceptance(Record):
    bugs: Annotated[tuple[Text, ...], Field(max_length=_MOST_BUGS)]


class DeskCheck(Acceptance):
    commands: dict[str, Probe]


class SignedOff(Event, kind="signed_off"):
    """Or not, if there are bugs."""

    by: SignOff
    subject: str
    bugs: tuple[str, ...]
    probes: dict[str, Probe] | None = None
    seen: str = ""

    def __str__(self) -> str:
        what = f"the {self.by.replace('_', ' ')}"
        return (
            f"{what} found: {self.bugs[0].partition(chr(10))[0]}"
            if self.bugs
            else f"{what} found no bug"
        )


def story_of(attempt: Attempt) -> Story:
    story = attempt.change.story
    assert story is not None
    return story


def _merged_stories(attempt: Attempt) -> list[Story]:
    """Those whose code is in the head, oldest first."""
    others = children_of(attempt.store, discovery_of(attempt.store, attempt.ticket))
    changes = (Change.of(each) for each in others if each.state == "merged")
    head, mirror = attempt.head, attempt.mirror
    return [c.story for c in changes if c.story and mirror.contains(head, c.landing)]


def _earlier_probes(stories: list[Story], own: Story) -> dict[str, Probe]:
    """A story's later version keeps only those of the criteria that it left alone."""
    probes: dict[str, Probe] = {}
    for story in (*stories, own.but(probes={})):
        kept = {f"{story.id}.{criterion}" for criterion in story.kept}
        others = {k: p for k, p in probes.items() if k in kept or not k.startswith(f"{story.id}.")}
        probes = others | story.probes
    return probes


def try_it(
    context: typer.Context,
    run: Annotated[str, typer.Option(metavar="COMMAND")],
    tool: Annotated[list[str] | None, typer.Option(metavar="NAME")] = None,
    flag_off: Annotated[bool, typer.Option("--flag-off")] = False,
) -> str:
    """Have the platform start the product, with the story's flag on, and run a command."""
    attempt = Call.of(context).session.attempt
    if not (run := note(run, "--run")):
        raise BadInput("--run is empty.")
    probe = Probe(run=run, tools=tuple(choose(attempt.registry.tools, tool or ())))
    flags = [
        each.flag for each in (*_merged_stories(attempt), *[story_of(attempt)] * (not flag_off))
    ]
    sight = look(attempt, attempt.head, probe, flags)
    return f"{sight.output}\nIt {'exited with 0' if sight.holds else 'failed'}.".lstrip()


def _briefing(attempt: Attempt) -> dict[str, object]:
    story = story_of(attempt)
    return {
        "story": story,
        "ways": environment_of(attempt),
        "earlier": _earlier_probes(_merged_stories(attempt), story),
        "seen": attempt.recall(story.seen).decode() if story.seen else "",
        "tools": attempt.registry.tools,
    }


def _about_the_desk_check(attempt: Attempt, check: DeskCheck) -> list[str]:
    story, found = story_of(attempt), []
    known = {*story.criteria, *_earlier_probes(_merged_stories(attempt), story)}
    if unknown := sorted(check.commands.keys() - known):
        found.append(f"`commands` has {listing(unknown)}, which is no criterion.")
    if not check.bugs and (missing := [c for c in story.criteria if c not in check.commands]):
        found.append(f"`commands` lacks {listing(missing, 20)}.")
    if tools := sorted(
        {t for p in check.commands.values() for t in p.tools} - attempt.registry.tools.keys()
    ):
        found.append(f"There is no tool {listing(tools)}.")
    return found


def _desk_checked(attempt: Attempt, check: DeskCheck) -> SignedOff:
    story, subject = story_of(attempt), subject_of(attempt.ticket)
    probes = {k if "." in k else f"{story.id}.{k}": probe for k, probe in check.commands.items()}
    bugs = tuple(f"QA found: {bug}" for bug in check.bugs)
    return SignedOff(by="desk_check", subject=subject, bugs=bugs, probes=probes)


def _regression(attempt: Attempt) -> SignedOff:
    """QA's commands for this story and all before it. SENTINEL has run the whole suite already."""
    story, earlier, seen = story_of(attempt), _merged_stories(attempt), list[str]()
    head, off = attempt.head, [each.flag for each in earlier]
    usual = smoke_and_scan(environment_of(attempt))

    def failures(probes: dict[str, Probe], flags: list[str], how: str) -> Iterator[str]:
        for name, probe in probes.items():
            attempt.log.write(f"Trying {name}, with the flag {how}")
            sight = look(attempt, head, probe, flags)
            shown = fenced(f"$ {probe.run}\n{sight.output}")
            if not sight.holds:
                yield f"With the flag {story.flag} {how}, {name} fails.\n{shown}"
            elif name in story.probes:
                seen.append(f"{name}:\n{shown}")

    everything = _earlier_probes(earlier, story) | story.probes | usual
    bugs = [*failures(everything, [*off, story.flag], "on")]
    bugs += failures({"smoke": usual["smoke"]}, off, "off")
    own = [story.probes[f"{story.id}.{criterion}"] for criterion in story.criteria]
    if not bugs and all(look(attempt, head, probe, off).holds for probe in own):
        commands = fenced("\n".join(probe.run for probe in own))
        bugs.append(
            f"Every criterion holds with the flag {story.flag} off, so merging would release the "
            f"story. Put it behind the flag. QA's commands:\n{commands}"
        )
    return SignedOff(
        by="regression",
        subject=subject_of(attempt.ticket),
        bugs=tuple(bugs[:_MOST_BUGS]),
        seen=attempt.keep("\n\n".join(seen)),
    )


def _accepted(attempt: Attempt, said: Acceptance) -> SignedOff:
    bugs = tuple(f"The product owner found: {bug}" for bug in said.bugs)
    return SignedOff(by="acceptance", subject=subject_of(attempt.ticket), bugs=bugs)


def _by_an_agent(name: str, role: str, output: Output) -> AgentStep:
    return AgentStep(
        name=name,
        role=role,
        prompt=Template(f"story/{name}.md", _BRIEFING),
        finish=SUBMIT,
        commands=(HarnessCommand("product try", try_it),),
        output=output,
        needs_setup=False,
        variables=_briefing,
    )


SIGN_OFFS: dict[SignOff, AgentStep | PlatformStep] = {
    "desk_check": _by_an_agent(
        "desk_check", "qa", Output(DeskCheck, _about_the_desk_check, _desk_checked)
    ),
    "regression": PlatformStep(name="regression", role="qa", perform=_regression),
    "acceptance": _by_an_agent("acceptance", "product_owner", Output(Acceptance, event=_accepted)),
}
