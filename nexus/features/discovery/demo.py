"""`demo discovery`: from an idea to a story, with a scripted model and person."""

import json
import shutil
from typing import Any

import yaml

from harness.base.errors import PlatformError
from nexus.cli import terminal
from nexus.demo.runner import DEMO_FOLDER, DemoRunner, load_replies, open_demo
from nexus.features.discovery.state.artifact_specs import get_spec

SAMPLE = DEMO_FOLDER / "shed"
IDEA = "Borrow tools from your own street"
EVIDENCE = ("interviews.md", "reviews.csv")
_DISCOVERY_INTRO = """\
Only the model's replies and the person's answers are scripted. The validators, the gates, the
tickets and the running product are real. The model invents a quotation, and FORGE forgets the
story's flag; the platform finds both."""
# What the person does each time that it stops, by the start of the reason.
_SCRIPTED_DECISIONS = (
    ("The evidence gate", "approve"),
    ("Which opportunity", "answer", "O1"),
    ("Which concept", "answer", "C1"),
    ("When time runs short", "answer", "Looks. Never ease of use."),
    ("The scope gate", "approve"),
    ("The security gate", "approve", "--notes", "The link is shared only in the street."),
    ("The iteration gate", "approve"),
    ("SENTINEL needs your judgement", "approve"),
    ("The iteration gate", "approve"),
)


def load_artifacts() -> dict[str, Any]:
    return dict(yaml.safe_load((SAMPLE / "artifacts.yaml").read_text()))


def script_submission(name: str, *versions: object) -> dict[str, list[str]]:
    """The part of a script in which the model submits these for one artifact."""
    spec = get_spec(name)
    heading = f"{spec.role.upper()}: write the {spec.kind}".replace("_", " ")
    commands = [
        f"openflows-harness result submit - <<'END'\n{json.dumps(v)}\nEND" for v in versions
    ]
    return {f"{heading} / You are writing `{spec.path}`": commands}


def discovery_script() -> dict[str, list[str]]:
    replies, documents = load_replies("shed/replies.toml"), load_artifacts()
    for name, document in documents.items():
        replies |= script_submission(name, document)
    honest = documents["evidence"]
    quote = "I would pay for that"
    invented = {"id": "E8", "source": "SRC1", "claim": "They would pay.", "quote": quote}
    dishonest = honest | {"claims": [*honest["claims"], invented]}
    return replies | script_submission("evidence", dishonest, honest)


def run_discovery_demo(as_json: bool) -> int:
    with open_demo("shed", discovery_script(), as_json) as runner:
        terminal.say(_DISCOVERY_INTRO, stderr=as_json)
        for name in EVIDENCE:
            shutil.copy(SAMPLE / name, runner.repository.parent)
        evidence = (f"--evidence=../{name}" for name in EVIDENCE)
        words = ["discover", IDEA, *evidence, "--level=prototype", "--merge"]
        for reason, verb, *more in _SCRIPTED_DECISIONS:
            if (status := runner.run(*words, aside=True)) != 3:
                return status or 1
            runner.run(verb, _find_waiting_ticket(runner, reason), *more, aside=True)
            words = ["discover"]
        if (status := runner.run("discover", *runner.json_flag)) != 3:
            return status or 1
        terminal.say(
            "\nThe demo ends here: a person is to turn the flag on, which needs an Unleash server, "
            'and to start the next iteration.\nNext, with your idea: openflows discover "..."',
            stderr=as_json,
        )
        return 0


def _find_waiting_ticket(runner: DemoRunner, reason: str) -> str:
    for ticket in runner.inbox():
        if ticket["reason"].startswith(reason):
            return str(ticket["id"])
    raise PlatformError(f"The demo did not stop where its script expects: {reason}.")
