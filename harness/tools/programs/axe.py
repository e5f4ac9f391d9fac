"""Run axe-core's accessibility rules on a page, and fail on any violation."""

import argparse
import json
from pathlib import Path

from harness.tools.programs.exit_status import report_problems, run_main
from harness.tools.programs.tabs import DESKTOP, open_browser, parse_url, parse_width

WCAG_AA = "wcag2a,wcag2aa,wcag21a,wcag21aa,wcag22aa"


def main() -> None:
    parser = argparse.ArgumentParser("axe", description=__doc__)
    parser.add_argument("--engine", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("url", type=parse_url)
    parser.add_argument("--width", type=parse_width, default=DESKTOP, metavar="N")
    parser.add_argument("--tags", default=WCAG_AA, help="axe's tags (default: %(default)s)")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write axe's whole report")
    options = parser.parse_args()
    with open_browser() as new_tab:
        tab = new_tab(options.width)
        tab.open(options.url)
        tab.finish_animations()
        tab.page.evaluate(options.engine.read_text())  # a script tag would be subject to CSP
        tags = options.tags.split(",")
        for tag in tags:
            if not tab.page.evaluate("tag => axe.getRules([tag]).length", tag):
                parser.error(f"no rule of axe has the tag {tag!r}")
        report = tab.page.evaluate("tags => axe.run({runOnly: tags})", tags)
    if options.json:
        options.json.write_text(json.dumps(report))
    problems = [
        f"{rule['id']} ({rule['impact']}): {rule['help']}: {node['html'][:120]}"
        for rule in report["violations"]
        for node in rule["nodes"]
    ]
    report_problems(problems, f"of accessibility on {options.url}")


if __name__ == "__main__":
    run_main(main)
