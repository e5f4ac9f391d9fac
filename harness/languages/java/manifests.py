"""Read pom.xml."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from harness.base.plain_xml import parse_plain_xml
from harness.languages.documents import flatten
from harness.languages.manifests import Dependency, DependencyRole, Manifest, ManifestFormat

_DESCRIPTIVE = (
    *("name", "description", "url", "inceptionYear", "organization", "developers"),
    *("contributors", "mailingLists", "issueManagement", "ciManagement"),
)
_LISTS = ("dependencies", "dependencyManagement/dependencies")
_PLUGINS = ("build/plugins/plugin", "build/pluginManagement/plugins/plugin")
_VERSION_PROPERTY = re.compile(r"(?i)\$\{(?=[\w.-]*version)([\w.-]++)\}")


def parse_pom(text: str) -> Element:
    """Raises SyntaxError or ValueError if it is not plain XML."""
    return parse_plain_xml(text)


def read_pom(text: str) -> Manifest:
    root = parse_pom(text)
    version, description = _pop_text(root, "version"), [_pop(root, tag) for tag in _DESCRIPTIVE]
    dependencies = list(_pop_dependencies(root))
    # A property that only spells such versions is a part of them.
    in_versions = Counter(name for d in dependencies for name in _list_properties(d.version))
    properties, uses = root.find("properties"), Counter(_VERSION_PROPERTY.findall(text))
    values = {
        f"${{{name}}}": _pop_text(properties, name)
        for name, count in in_versions.items()
        if properties is not None and uses[name] == count
    }
    resolved = [d._replace(version=values.get(d.version) or d.version) for d in dependencies]
    return Manifest(version, resolved, (), description, settings=flatten(_read_value(root)))


def _list_properties(version: str) -> list[str]:
    found = _VERSION_PROPERTY.fullmatch(version)
    return [found[1]] if found else []


def _pop_dependencies(root: Element) -> Iterator[Dependency]:
    for place in _LISTS:
        for group in root.findall(place):
            for entry in _pop_children(group, "dependency"):
                name = f"{_pop_text(entry, 'groupId')}:{_pop_text(entry, 'artifactId')}"
                role: DependencyRole = "runtime"
                if entry.findtext("scope", "").strip() == "test":
                    role = "development"
                version = _pop_text(entry, "version")
                yield Dependency(name, version, role, str(_read_value(entry) or ""), place)
    # All else about a plugin stays among the settings.
    for place in _PLUGINS:
        for plugin in root.findall(place):
            name = plugin.findtext("artifactId", "").strip()
            yield Dependency(name, _pop_text(plugin, "version"), "runtime", group=place)


def _pop_children(parent: Element, tag: str) -> list[Element]:
    found = [child for child in parent if child.tag == tag]
    parent[:] = [child for child in parent if child.tag != tag]
    return found


def _pop(parent: Element, tag: str) -> object:
    return [_read_value(child) for child in _pop_children(parent, tag)]


def _pop_text(parent: Element, tag: str) -> str:
    return " ".join((child.text or "").strip() for child in _pop_children(parent, tag))


def _read_value(element: Element) -> object:
    text = (element.text or "").strip()
    groups: dict[str, list[object]] = defaultdict(list)
    for child in element:
        groups[child.tag].append(_read_value(child))
    value = {tag: items[0] if len(items) == 1 else items for tag, items in groups.items()}
    value |= {f"@{name}": each for name, each in element.attrib.items() if "}" not in name}
    return (value | {"#text": text} if text else value) if value else text


MANIFESTS = (
    ManifestFormat(
        r"pom\.xml",
        read_pom,
        requirement=r"<(artifactId|[\w.-]*[vV]ersion[\w.-]*)>",
        runner_setting=r"surefire|failsafe|<(skip\w*|maven\.test\.\w+|(ex|in)cludes?|argLine"
        r"|(excludedG|g)roups|test\w*|enableAssertions|rerunFailingTestsCount)>",
    ),
)
