"""Words that the product's glossary discourages."""

from collections.abc import Iterator

from harness.checks.comparison import Comparison
from harness.checks.paths import LOCK_FILE
from harness.checks.reserved import RESERVED, glossary_at
from harness.records.evidence import Finding
from harness.records.globs import Globs
from harness.records.glossary import GLOSSARY_FILE, Discouraged, entries
from harness.text import one_line
from sentinel.static.limit import at_most


def findings(comparison: Comparison) -> Iterator[Finding]:
    return at_most(_findings(comparison))


def _findings(comparison: Comparison) -> Iterator[Finding]:
    if not (glossary := glossary_at(comparison.mirror, comparison.base)):
        return
    discouraged = Discouraged((entry.term, entry.avoid) for entry in entries(glossary))
    reserved, told = Globs(RESERVED), set()
    paths = (edit.path for edit in comparison.edits)
    exempt = {path for path in paths if path in reserved or LOCK_FILE.search(path)}
    for line in (line for line in comparison.added_lines if line.path not in exempt):
        for word, term in discouraged.used_in(line.text[:1000]):
            if (line.path, word) not in told:
                told.add((line.path, word))
                yield Finding(
                    code="discouraged-term",
                    severity="note",
                    message=f'{GLOSSARY_FILE} says "{one_line(term)}", not "{one_line(word)}".',
                    path=one_line(line.path, 400),
                    line=line.number,
                )
