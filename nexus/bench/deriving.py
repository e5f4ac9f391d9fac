"""Make a suite's cases from a repository's past commits."""

from collections.abc import Callable, Iterator

from harness.checks.comparison import Comparison
from harness.checks.rules import require_a_whole_checkout, rules_at
from harness.checks.runner import CheckRunner
from harness.errors import BadInput, Obstacle
from harness.text import clip, one_line, printable, slug
from harness.workspaces.clones import Clones
from nexus.bench.grading import graded_checks, passing

MOST_COMMITS, MOST_LINES = 200, 400
USD = 3.0


def derive(
    clones: Clones, tip: str, stand_in: str, tell: Callable[[str], None]
) -> Iterator[dict[str, object]]:
    """Latest first: each small commit that has a test which fails without its code."""
    mirror = clones.mirror
    words = ("rev-list", "--first-parent", "--parents", f"--max-count={MOST_COMMITS}", tip)
    for commit, *parents in map(str.split, mirror.git(*words).splitlines()):
        if not parents or mirror.lines_changed(parents[0], commit) > MOST_LINES:
            continue
        message = printable(mirror.git("log", "-1", "--no-show-signature", "--format=%B", commit))
        subject = one_line(message.partition("\n")[0], 70)
        try:
            require_a_whole_checkout(mirror, parents[0])
            config = rules_at(mirror, commit, commit[:10], stand_in).config
            comparison = Comparison(mirror, config, parents[0], commit)
            if not (subject and comparison.code_edits and comparison.test_edits):
                continue
            is_proved = _turns_a_test_green(comparison, CheckRunner(clones, config))
        except (BadInput, Obstacle) as error:
            tell(f"{commit[:10]} left out: {one_line(str(error))}")
            continue
        tell(
            f"{commit[:10]} {'taken' if is_proved else 'left out, as no test needs it'}: {subject}"
        )
        if is_proved:
            yield {
                "name": f"{commit[:7]}-{slug(subject, 30)}".rstrip("-"),
                "task": clip(message.strip(), 8000),
                "usd": USD,
                "repository": mirror.source,
                "commit": commit,
            }


def _turns_a_test_green(comparison: Comparison, runner: CheckRunner) -> bool:
    turned = False
    for check in graded_checks(comparison.config):
        green = passing(runner.run(check, comparison.head_tree, comparison.head, "the commit"))
        if not green:
            raise Obstacle(f"nothing of `{check.name}` passes on it.")
        red = runner.run(check, comparison.red_tree, comparison.base, "its tests alone")
        turned |= bool(green - passing(red))
    return turned
