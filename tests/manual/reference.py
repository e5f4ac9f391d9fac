"""docs/reference.md as data. It is the list of all that a release has promised."""

import re
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parents[2]


@cache
def rows(heading, page=ROOT / "docs/reference.md"):
    """The cells of the first table under this heading."""
    section = page.read_text().split(f"# {heading}\n")[1]
    lines = re.search(r"(^\|.*\n)+", section, re.M)[0].splitlines()[2:]
    cells = (re.split(r"(?<!\\)\|", line)[1:-1] for line in lines)
    return [[cell.strip().replace("\\|", "|") for cell in row] for row in cells]


def spans(cell):
    return re.findall(r"`([^`]+)`", cell)


def each(heading, column):
    """That column's cell, for each span in the first."""
    return {name: row[column] for row in rows(heading) for name in spans(row[0])}


def missing(value, fields, seen=None, at=""):
    """The promised fields that a document lacks. The records that it has are added to `seen`."""
    if isinstance(value, list):
        return [lack for item in value for lack in missing(item, fields, seen, at)]
    lacks, records = [], dict(rows("Records"))
    for name, record in re.findall(r"(?:`(\w+)` ?)?(?:\(([A-Z]\w+)\))?", fields):
        if name and name not in value:
            lacks.append(f"{at}.{name}")
        elif record and (inner := value[name] if name else value):
            lacks += missing(inner, records[record], seen, f"{at}.{name}".rstrip("."))
            if seen is not None:
                seen.add(record)
    return lacks


def missing_from_output(words, document, seen=None):
    """Of `openflows WORDS`, which had `--json`."""
    printed, words = each("JSON", 1), [str(word) for word in words]
    if words[0] == "demo":
        words = [{"goal": "build", "discovery": "discover"}.get(words[1], "run")]
    return missing(document, printed.get(" ".join(words[:2])) or printed[words[0]], seen)
