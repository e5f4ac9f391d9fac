"""A night's work with a little of everything in it, done for real by scripted agents.

Usage, for screenshots of every page: python -m tests.operations.overnight FOLDER
"""

import json
import os
import signal
import sys
import tempfile
from contextlib import closing, contextmanager
from itertools import product
from pathlib import Path

from nexus.demo.scripted_model import ScriptedModel
from tests.faults.fleet import family
from tests.github_double import github_site
from tests.operations.board import serving
from tests.operations.browser import NARROW, WIDE, chromium, page_of
from tests.repository import QUICK, RATES, Repository
from tests.world import Feature, World, propose, wait_until

MODEL_KEY = "a-planted-model-key"
USAGE = {"input_tokens": 30_000, "output_tokens": 9_000, "cache_read_input_tokens": 400_000}
CALL_USD = 0.345
ASK = """python3 -c 'import os, urllib.request as web
web.urlopen(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages",
    b"{\\"model\\": \\"claude-sonnet-4-6\\", \\"messages\\": []}").read()'
"""
FORCE_PUSH = json.dumps({"tool_name": "Bash", "tool_input": {"command": "git push --force"}})
PAGES = [
    *("/", "/inbox", "/fleet", "/spend", "/tickets/T-4", "/tickets/T-5", "/tickets/T-6"),
    *(f"/tickets/T-4?tab={tab}" for tab in ("diff", "timeline", "prompts", "log")),
    *("/tickets/T-404", "/new", "/tickets", "/tickets/T-4?tab=rounds"),
]


def cast(world, title, name, **changes):
    """`changes` make a step's script from the Feature. Every step asks the model once."""
    feature = Feature(name)
    text = feature.contract.replace("It answers.", f"{title}.")
    play = feature.play | {"plan": propose(text.replace("it is 1.", f"`{name}.answer()` is 1."))}
    play |= {step: script(feature) for step, script in changes.items()}
    world.play(title, **{step: ASK + script for step, script in play.items()})
    return title


@contextmanager
def prepared(world):
    """Yields the board, before any work."""
    model = ScriptedModel({}, USAGE)
    with model.running(), github_site(world.root / "github") as site:
        world.env |= {"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": MODEL_KEY}
        world.env |= site.environ
        world.configure(sentinel=world.actor, limits={"lease_seconds": 10})
        world.repo.commit(QUICK)
        site.fill(Repository(world.root / "blog", RATES))
        for words in ("repo", "--name=shop"), (site.name, "--name=blog"):
            assert world.openflows("tenant", "add", *words).status == 0
        with serving(world, workers=4) as board:
            yield board


def work(board):
    """T-1 to T-3 merge, T-4 and T-5 wait for a person, T-6 and T-7 work on, T-8 is cancelled."""
    world = board.world
    dies, _ = world.hold("once"), world.hold("on")
    guarded = f"echo '{FORCE_PUSH}' | h hook pre_bash_guard || :\n"
    wrong_first = {"build": lambda f: f.red + f.code(2) + f.hand_over}
    question = "Should a refund go to the original card, or to store credit? The task names both."
    board.submit(
        cast(world, "Round VAT per line, not per invoice", "rounding", **wrong_first),
        cast(world, "Export orders as CSV", "export", build=lambda f: guarded + f.play["build"]),
        cast(
            world,
            "Retry the payment webhook",
            "hooks",
            build=lambda f: "hold once\n" + f.play["build"],
        ),
        cast(
            world,
            "Let a coupon expire at midnight in the shop's time zone",
            "coupons",
            **wrong_first,
        ),
        cast(
            world,
            "Refund part of an order",
            "refunds",
            build=lambda _: f"h status set blocked --reason '{question}'",
        ),
    )
    world.wait_for_hold("once", "T-3")
    claim = [entry for entry in world.journal("T-3") if entry["kind"] == "claimed"][-1]
    os.kill(list(family(int(claim["data"]["worker"].partition(":")[2])))[1], signal.SIGKILL)
    wait_until(lambda: any(e["kind"] == "faulted" for e in world.journal("T-3")), "the fault")
    dies.unlink()
    for ticket in "T-1", "T-2", "T-3":
        board.reaches("approved", ticket)
        assert board.decide(ticket, "approve").status_code == 200
    board.reaches("merged", "T-1", "T-2", "T-3")
    board.reaches("approved", "T-4")
    board.reaches("blocked", "T-5")
    board.submit(
        cast(
            world,
            "Show stock levels on the product page",
            "stock",
            build=lambda f: f.red + "hold on",
        ),
        cast(
            world, "Send the receipt in the buyer's language", "receipts", plan=lambda _: "hold on"
        ),
        cast(world, "Drop the old checkout", "checkout", plan=lambda _: "hold on"),
    )
    for ticket in "T-6", "T-7", "T-8":
        world.wait_for_hold("on", ticket)
    assert board.decide("T-8", "cancel").status_code == 200


def photograph(board, folder, paths=PAGES):
    with chromium() as browser:
        for size, scheme in product((WIDE, NARROW), ("light", "dark")):
            with page_of(browser, board, size, scheme) as page:
                for number, path in enumerate(paths):
                    page.goto(board.url + path, wait_until="networkidle")
                    name = f"{size['width']}-{scheme}-{number:02}.png"
                    page.screenshot(path=folder / name, full_page=True)


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as scratch,
        closing(World(Path(scratch, "world"))) as made,
        prepared(made) as running,
    ):
        photograph(running, Path(sys.argv[1], "empty"))
        work(running)
        photograph(running, Path(sys.argv[1]))
