"""Report the words in a change that the product's glossary discourages."""

from collections.abc import Iterator

from harness.base.globs import GlobSet
from harness.base.text import one_line
from harness.checks.change_trees import ChangeTrees
from harness.checks.findings import limit_findings
from harness.languages.path_kinds import LOCK_FILE
from harness.tickets.evidence import Finding
from nexus.features.discovery.documents import glossary_file
from nexus.features.discovery.documents.glossary_file import GLOSSARY_FILE, parse_glossary
from nexus.features.discovery.state.reserved_files import RESERVED, read_glossary


def check_glossary_terms(comparison: ChangeTrees) -> Iterator[Finding]:
    return limit_findings(_find_discouraged_terms(comparison))


def _find_discouraged_terms(comparison: ChangeTrees) -> Iterator[Finding]:
    if not (glossary := read_glossary(comparison.mirror, comparison.base)):
        return
    discouraged = glossary_file.DiscouragedTerms(
        (e.term, e.avoid) for e in parse_glossary(glossary)
    )
    reserved, reported = GlobSet(RESERVED), set()
    paths = (edit.path for edit in comparison.edits)
    exempt = {path for path in paths if path in reserved or LOCK_FILE.search(path)}
    for line in (line for line in comparison.added_lines if line.path not in exempt):
        for word, term in discouraged.find_in(line.text[:1000]):
            if (line.path, word) not in reported:
                reported.add((line.path, word))
                yield Finding(
                    code="discouraged-term",
                    severity="note",
                    message=f'{GLOSSARY_FILE} says "{one_line(term)}", not "{one_line(word)}".',
                    path=one_line(line.path, 400),
                    line=line.number,
                )
