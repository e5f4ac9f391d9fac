"""An artifact as a file that a person can read and edit, and such a file as an artifact."""

from typing import Any

import yaml

from harness.errors import BadInput
from harness.records import glossary
from harness.records.documents import decode, validate
from harness.text import one_line
from nexus.flows.discovery.documents.base import Document
from nexus.flows.discovery.documents.delivery import Decision
from nexus.flows.discovery.documents.inception import Design, Glossary
from nexus.flows.discovery.kinds import Slot

_HEADER = "# Edit this, commit it, and run `openflows discover`. A revision keeps no comments.\n"
_DEEPEST = 12


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", text, "|" if "\n" in text else None)


_Dumper.add_representer(str, _Dumper.represent_text)


def as_text(document: Document, *, bare: bool = False) -> str:
    """`bare` leaves out what is said to a person who opens the file."""
    match document:
        case Design():
            return "\n".join([*document.markdown.strip().splitlines(), ""])
        case Decision():
            sections = [f"## {name.capitalize()}\n\n{text}" for name, text in document][1:]
            return "\n\n".join([f"# {document.title}", *sections]) + "\n"
        case Glossary():
            entries = (
                f"## {t.id}: {t.term}\n\n{t.meaning}"
                + f"\n\nAvoid: {', '.join(t.avoid)}" * bool(t.avoid)
                for t in document.terms
            )
            return "\n\n".join(["# Glossary", *entries]) + "\n"
    data = document.model_dump(mode="json")
    text = yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100)
    return text if bare else _HEADER + text


def parse(slot: Slot, content: bytes) -> Document:
    text, data = decode(content, slot.path), dict[str, Any]()
    if slot.form is Design:
        data = {"markdown": "\n".join([*text.strip().splitlines(), ""])}
    elif slot.form is Decision:
        (_, top), *sections = glossary.headed(text)
        data = {"title": top.removeprefix("# ")}
        for heading, body in sections:
            if data.setdefault(heading.lower().rstrip(":"), body) != body:
                raise BadInput(f"{slot.path}: the section `{one_line(heading)}` appears twice.")
    elif slot.form is Glossary:
        data = {"terms": [entry._asdict() for entry in glossary.entries(text)]}
        for entry in (entry for entry in data["terms"] if not entry["id"]):
            term = one_line(entry["term"], 60)
            raise BadInput(f"{slot.path}: `{term}` needs an unused id, as in `## W99: {term}`.")
    else:
        data = _from_yaml(text, slot.path)
    return validate(slot.form, data, slot.path)


def _from_yaml(text: str, place: str) -> Any:
    """Every value is text until the form says otherwise, so `no` and `1.10` stay as written."""

    def plain(node: yaml.Node, depth: int) -> Any:
        at = f"{place}, line {node.start_mark.line + 1}"
        if id(node) in seen or depth > _DEEPEST:
            raise BadInput(f"{at}: aliases and deep nesting are not read. Write it out.")
        seen.add(id(node))
        if isinstance(node, yaml.SequenceNode):
            return [plain(item, depth + 1) for item in node.value]
        if not isinstance(node, yaml.MappingNode):
            return node.value
        found = {}
        for key, value in node.value:
            if (name := str(plain(key, depth + 1))) in found:
                line = key.start_mark.line + 1
                raise BadInput(f"{place}, line {line}: the key `{one_line(name)}` appears twice.")
            found[name] = plain(value, depth + 1)
        return found

    seen: set[int] = set()
    try:
        root = yaml.compose(text, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise BadInput(f"{place}{line}: not valid YAML: {one_line(str(error.problem))}.") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise BadInput(f"{place}: not valid YAML: {one_line(str(error))}.") from error
    return plain(root, 0) if root else {}
