"""Find the settings of linters, formatters and coverage tools in a pom.xml, and put them back."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement, canonicalize, tostring

from harness.languages.java.manifests import parse_pom

_TOOLS = (
    "checkstyle|pmd|cpd|spotbugs|findbugs|spotless|jacoco|cobertura|enforcer|fmt|formatter|impsort"
    "|javaformat|sortpom|modernizer|forbiddenapis|animal.sniffer|japicmp|revapi|license|rat"
)
_LINT_PLUGIN = re.compile(rf"(^|-)({_TOOLS})(-|$)")
_LINT_PROPERTY = re.compile(
    rf"(?i)(^|[.-])({_TOOLS})([.-]|$)|^(maven\.compiler\.(failOn|show)Warning)"
)
# The compiler lints too, but its other settings say how the change is to be built.
_COMPILER = "maven-compiler-plugin"
_COMPILER_LINT = ("compilerArgs", "compilerArgument", "failOnWarning", "showWarnings")
_FILE_NAME = re.compile(r"[\w.-]+\.(xml|properties|txt|json)$")
_MAX_DEPTH = 12  # no setting is deeper

# The steps from the root to a setting: each a tag, and the name that tells it from its siblings.
_Place = tuple[tuple[str, str], ...]
_Setting = tuple[_Place, Element, Element]  # with its parent, and then itself
_NAMED_BY = {"profile": "id", "plugin": "artifactId", "execution": "id"}


def restore_lint_settings(old: str, new: str) -> str | None:
    """Return `new` with the settings of `old`, or None if it has them already.

    Raises SyntaxError or ValueError if either is not plain XML.
    """
    before, after = parse_pom(old), parse_pom(new)
    used = {name for text in _list_values(before) for name in re.findall(r"\$\{(.+?)\}", text)}
    wanted, present = (list(_find_settings(root, used)) for root in (before, after))
    if _describe(wanted) == _describe(present):
        return None
    for _, parent, setting in present:
        parent.remove(setting)
    for place, _, setting in wanted:
        _make_place(after, place).append(setting)
    after.attrib.clear()  # they name the namespace, which parsing has taken off every tag
    return tostring(after, encoding="unicode")


def list_settings_files(pom: str) -> set[str]:
    """List the names, without folders, of the files that its linters' settings mention."""
    return {found[0] for text in _list_values(parse_pom(pom)) if (found := _FILE_NAME.search(text))}


def _list_values(root: Element) -> Iterator[str]:
    for *_, setting in _find_settings(root, set()):
        yield from (text.strip() for text in setting.itertext())


def _find_settings(parent: Element, used: set[str], place: _Place = ()) -> Iterator[_Setting]:
    """`used` are further properties, which the settings refer to."""
    for child in parent:
        name = _get_name(child)
        if parent.tag == "properties":
            is_a_setting = child.tag in used or bool(_LINT_PROPERTY.search(child.tag))
        elif ("plugin", _COMPILER) in place:
            is_a_setting = child.tag in _COMPILER_LINT
        else:
            is_a_setting = child.tag == "plugin" and bool(_LINT_PLUGIN.search(name))
        if is_a_setting:
            yield place, parent, child
        elif len(place) < _MAX_DEPTH:
            yield from _find_settings(child, used, (*place, (child.tag, name)))


def _describe(settings: list[_Setting]) -> list[tuple[_Place, str]]:
    texts = ((place, tostring(setting, encoding="unicode")) for place, _, setting in settings)
    return sorted((place, canonicalize(text, strip_text=True)) for place, text in texts)


def _get_name(element: Element) -> str:
    tag = _NAMED_BY.get(element.tag)
    return element.findtext(tag, "").strip() if tag else ""


def _make_place(parent: Element, place: _Place) -> Element:
    for tag, name in place:
        found = next((each for each in parent.findall(tag) if _get_name(each) == name), None)
        if found is None:
            found = SubElement(parent, tag)
            if name:
                SubElement(found, _NAMED_BY[tag]).text = name
        parent = found
    return parent
