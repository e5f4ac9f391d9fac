"""`demo goal`: a small web product, from an empty repository."""

from nexus.cli import terminal
from nexus.demo.stage import replies_in, staged

_GOAL = "A waitlist page with an admin view"
_INTRODUCTION = """\
Only the model's replies are scripted. The tickets, their tests, the product and the browser that
uses it are real. In round 2 every test passes, and the browser finds a fault on a phone."""


def demonstrate(as_json: bool) -> int:
    with staged("waitlist", replies_in("goal_replies.toml"), as_json, ["chromium"]) as stage:
        terminal.say(_INTRODUCTION, stderr=as_json)
        status = stage.openflows("build", _GOAL, "--ui", "--auto", *["--json"] * as_json)
        if status == 0 and not as_json:
            terminal.say(f"\n$ cat DELIVERY.md\n{(stage.repository / 'DELIVERY.md').read_text()}")
            terminal.say('Next, in a repository of your own: openflows build "..."')
        return status
