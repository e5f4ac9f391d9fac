"""Read the items under "Must fix" in the critic's report, with their code blocks as written."""

import re
import textwrap
from itertools import groupby

from harness.contracts.outline import mark_code_lines, parse_items, split_sections

# Stands for a code block while the list is parsed. `printable` has left no NUL in a report.
_PLACEHOLDER = re.compile(r" ?\0(\d+)\0 ?")


def parse_must_fix(report: str) -> list[str]:
    lines: list[str] = []
    blocks: list[str] = []
    for in_code, group in groupby(mark_code_lines(report.splitlines()), key=lambda line: line[1]):
        texts = [text for text, _ in group]
        if in_code:
            lines.append(f"    \0{len(blocks)}\0")
            blocks.append(textwrap.dedent("\n".join(texts)))
        else:
            lines += texts
    try:
        parsed = parse_items(split_sections(lines, {"Mend": "must fix"}, "").get("Mend", []))
    except ValueError:
        return []
    items: list[str] = []
    for item in parsed:
        if items and _PLACEHOLDER.match(item):
            items[-1] += item
        else:
            items.append(item)
    return [_PLACEHOLDER.sub(lambda at: f"\n{blocks[int(at[1])]}\n", i).strip() for i in items]
