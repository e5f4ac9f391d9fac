"""Read a Gemfile, a gemspec and Bundler's lock file."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from harness.languages.documents import flatten
from harness.languages.manifests import Dependency, DependencyRole, Manifest, ManifestFormat
from harness.languages.ruby.grammar import GRAMMAR, read_call, read_text
from harness.languages.syntax import get_field_text, get_text, is_comment

_DESCRIPTIVE = ("summary", "description", "authors", "author", "email", "homepage", "date")
_DECLARES = re.compile(r"gem|add_(runtime_|development_)?dependency")
_FOR_DEVELOPMENT = re.compile(r"""[\s(]*([:"'](test|development)["']?[\s,)]*)+""")
_LOCKED = re.compile(r"( +)([^\s(!]+)!?(?: \((.*?)\))?!?(?: (sha\d+=\S+))?")


def read_script(text: str) -> Manifest:
    """Take what is declared with literals. The rest of the script is one setting."""
    root = GRAMMAR.parse(text.encode())
    if root is None or root.has_error:
        raise ValueError("It is not Ruby.")
    version, dependencies, description = "", [], []
    script: list[str] = []
    pending = [root]
    while pending:
        node = pending.pop()
        left, value = map(node.child_by_field_name, ("left", "right"))
        is_set = node.type == "assignment" and value is not None and _is_literal(value)
        attribute = get_field_text(left, "method") if left and is_set else ""
        if dependency := _read_dependency(node, len(script)):
            dependencies.append(dependency)
        elif attribute == "version" and value:
            version = read_text(value)
        elif attribute in _DESCRIPTIVE:
            description.append(get_text(node))
        elif node.children:
            script += [node.type] if node.type in ("call", "string") else []
            pending += reversed(node.children)
        elif not is_comment(node):
            script.append(get_text(node).replace("'", '"') if not node.is_named else get_text(node))
    settings = flatten({"the script": " ".join(script)})
    return Manifest(version, dependencies, (), description, settings=settings)


def _is_literal(node: Node) -> bool:
    if node.type == "string":
        return all(part.type != "interpolation" for part in node.children)
    return node.type == "array" and all(
        part.type == "string" and _is_literal(part) for part in node.named_children
    )


def _read_dependency(node: Node, place: int) -> Dependency | None:
    """`place` tells apart the blocks that it may be in, such as one for another source."""
    call = read_call(node)
    texts = [each for each in call.arguments if _is_literal(each)]
    if call.block or not (
        _DECLARES.fullmatch(call.name) and texts and texts[0] == call.arguments[0]
    ):
        return None
    name, *versions = map(read_text, texts)
    options = ", ".join(get_text(each) for each in call.arguments if each not in texts)
    is_for_development = "development" in call.name or any(_list_development_groups(node))
    role: DependencyRole = "development" if is_for_development else "runtime"
    return Dependency(name, ", ".join(versions), role, options, f"{call.name} {place}")


def _list_development_groups(node: Node) -> Iterator[Node]:
    while node.parent:
        node = node.parent
        is_a_group = read_call(node).name == "group"
        if is_a_group and _FOR_DEVELOPMENT.fullmatch(get_field_text(node, "arguments")):
            yield node


def read_lock(text: str) -> Manifest:
    locked: dict[tuple[str, str], Dependency] = {}
    needs, settings = [], {}
    for section in re.split(r"\n(?=\S)", text.replace("\r\n", "\n").strip()):
        title, *lines = filter(None, section.split("\n"))
        rows = [found.groups("") for line in lines if (found := _LOCKED.fullmatch(line))]
        if title in ("GEM", "GIT", "PATH"):
            source = " ".join(line.strip() for line in lines if re.match(r"  \w+: ", line))
            package = ""
            for indent, name, version, _ in rows:
                if len(indent) == 4:  # the project's own version is its gemspec's
                    package, number = name, "" if source == "remote: ." else version
                    locked[name, number] = Dependency(name, number, "locked", source)
                elif len(indent) == 6:
                    needs.append((package, name))
        elif title == "CHECKSUMS":
            for _, name, version, sums in rows:
                if known := locked.get((name, version)):
                    locked[name, version] = known._replace(checksums=frozenset(sums.split()))
        elif title == "BUNDLED WITH":
            locked["bundler", ""] = Dependency("bundler", "".join(lines).strip(), "locked")
        elif title != "DEPENDENCIES":  # which repeats the Gemfile
            settings[title] = [line.strip() for line in lines]
    return Manifest("", list(locked.values()), needs, settings=flatten(settings))


MANIFESTS = (
    ManifestFormat(r"Gemfile|gems\.rb|[^/]+\.gemspec", read_script),
    ManifestFormat(r"Gemfile\.lock|gems\.locked", read_lock),
)
