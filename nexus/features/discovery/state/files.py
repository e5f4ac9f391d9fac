"""Render an artifact as a file that a person can edit, and parse such a file."""

from typing import Any

import yaml

from harness.base.errors import InputError
from harness.base.text import one_line
from harness.config.parsing import decode_text, validate_model
from nexus.features.discovery.documents import glossary_file
from nexus.features.discovery.documents.base import Document
from nexus.features.discovery.documents.delivery import DecisionRecord
from nexus.features.discovery.documents.inception import DesignDocument, Glossary
from nexus.features.discovery.state.artifact_specs import ArtifactSpec

_HEADER = "# Edit this, commit it, and run `openflows discover`. A revision keeps no comments.\n"
_MAX_DEPTH = 12


class _BlockStyleDumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", text, "|" if "\n" in text else None)


_BlockStyleDumper.add_representer(str, _BlockStyleDumper.represent_text)


def render(document: Document, *, bare: bool = False) -> str:
    """Return the text of its file. `bare` leaves out the header comment."""
    match document:
        case DesignDocument():
            return "\n".join([*document.markdown.strip().splitlines(), ""])
        case DecisionRecord():
            sections = [f"## {name.capitalize()}\n\n{text}" for name, text in document][1:]
            return "\n\n".join([f"# {document.title}", *sections]) + "\n"
        case Glossary():
            entries = (
                f"## {t.id}: {t.term}\n\n{t.meaning}"
                + (f"\n\nAvoid: {', '.join(t.avoid)}" if t.avoid else "")
                for t in document.terms
            )
            return "\n\n".join(["# Glossary", *entries]) + "\n"
    data = document.model_dump(mode="json")
    text = yaml.dump(data, Dumper=_BlockStyleDumper, sort_keys=False, allow_unicode=True, width=100)
    return text if bare else _HEADER + text


def parse(spec: ArtifactSpec, content: bytes) -> Document:
    text, data = decode_text(content, spec.path), dict[str, Any]()
    if spec.form is DesignDocument:
        data = {"markdown": "\n".join([*text.strip().splitlines(), ""])}
    elif spec.form is DecisionRecord:
        (_, top), *sections = glossary_file.split_by_heading(text)
        data = {"title": top.removeprefix("# ")}
        for heading, body in sections:
            if data.setdefault(heading.lower().rstrip(":"), body) != body:
                raise InputError(f"{spec.path}: the section `{one_line(heading)}` appears twice.")
    elif spec.form is Glossary:
        data = {"terms": [entry._asdict() for entry in glossary_file.parse_glossary(text)]}
        if unnumbered := [entry["term"] for entry in data["terms"] if not entry["id"]]:
            term = one_line(unnumbered[0], 60)
            raise InputError(f"{spec.path}: `{term}` needs an unused id, as in `## W99: {term}`.")
    else:
        data = _parse_yaml(text, spec.path)
    return validate_model(spec.form, data, spec.path)


def _parse_yaml(text: str, place: str) -> Any:
    """Read every value as text, for the schema to convert. So `no` and `1.10` stay as written."""

    def convert(node: yaml.Node, depth: int) -> Any:
        at = f"{place}, line {node.start_mark.line + 1}"
        if id(node) in seen or depth > _MAX_DEPTH:
            raise InputError(f"{at}: aliases and deep nesting are not read. Write it out.")
        seen.add(id(node))
        if isinstance(node, yaml.SequenceNode):
            return [convert(item, depth + 1) for item in node.value]
        if not isinstance(node, yaml.MappingNode):
            return node.value
        found = {}
        for key, value in node.value:
            if (name := str(convert(key, depth + 1))) in found:
                line = key.start_mark.line + 1
                raise InputError(f"{place}, line {line}: the key `{one_line(name)}` appears twice.")
            found[name] = convert(value, depth + 1)
        return found

    seen: set[int] = set()
    try:
        root = yaml.compose(text, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        problem = one_line(str(error.problem))
        raise InputError(f"{place}{line}: not valid YAML: {problem}.") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{place}: not valid YAML: {one_line(str(error))}.") from error
    return convert(root, 0) if root else {}
