"""`demo goal`: a small product, with a scripted model."""

from nexus.cli import terminal
from nexus.demo.runner import load_replies, open_demo

_GOAL = "A waitlist page with an admin view"
_GOAL_INTRO = """\
Only the model's replies are scripted. The tickets, their tests, the product and the browser that
uses it are real. In round 2 every test passes, and the browser finds a fault on a phone."""


def run_goal_demo(as_json: bool) -> int:
    with open_demo("waitlist", load_replies("goal_replies.toml"), as_json, ["chromium"]) as runner:
        terminal.say(_GOAL_INTRO, stderr=as_json)
        status = runner.run("build", _GOAL, "--ui", "--auto", *runner.json_flag)
        if status == 0 and not as_json:
            terminal.say(f"\n$ cat DELIVERY.md\n{(runner.repository / 'DELIVERY.md').read_text()}")
            terminal.say('Next, in a repository of your own: openflows build "..."')
        return status
