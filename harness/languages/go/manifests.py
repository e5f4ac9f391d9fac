"""Read go.mod and go.sum."""

import re

from harness.languages.documents import flatten
from harness.languages.manifests import ANY_PACKAGE, Dependency, Manifest, ManifestFormat


def read_module(text: str) -> Manifest:
    dependencies, needs, settings, block = [], [], [], ""
    for line in text.split("\n"):
        code, _, comment = line.partition("//")
        match [*block.split(), *code.split()]:
            case [verb, "("]:
                block = verb
            case [_, ")"]:
                block = ""
            case ["require", name, version]:
                # Go compiles only what is imported, so one that goes unused does no harm.
                dependencies.append(Dependency(name, version, "locked"))
                if re.match(r"\s*indirect\b", comment):
                    needs.append((ANY_PACKAGE, name))
            case words if code.strip():
                settings.append(" ".join(words))
    return Manifest("", dependencies, needs, settings=flatten(dict.fromkeys(settings, True)))


def read_checksums(text: str) -> Manifest:
    """A line of go.sum installs nothing. It matters only if it gives a version a new checksum."""
    rows = [line.split() for line in text.split("\n") if line.strip()]
    sums = [Dependency(name, v, "checksum", checksums=frozenset({sum_})) for name, v, sum_ in rows]
    return Manifest(dependencies=sums)


MANIFESTS = (ManifestFormat(r"go\.mod", read_module), ManifestFormat(r"go\.sum", read_checksums))
