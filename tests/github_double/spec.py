"""GitHub's own specifications: to check requests and replies by, and to fill replies from."""

import json
import re
from functools import cache, cached_property, lru_cache
from pathlib import Path

import graphql
from jsonschema import Draft4Validator
from jsonschema.exceptions import best_match

FOLDER = Path(__file__).parents[2] / ".tools/github"
BLANKS = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": []}
FORMATS = {"date-time": "2020-01-01T00:00:00Z", "uri": "https://example.com/"}


@cache
def graphql_schema():
    return graphql.build_schema((FOLDER / "schema.graphql").read_text())


@cache
def _rest():
    return json.loads((FOLDER / "rest.json").read_text())


@cache
def _referred(ref):
    return _plain(_rest()["referred"][ref])


def _plain(node):
    """OpenAPI's dialect as JSON Schema, without references."""
    if isinstance(node, list):
        return [_plain(item) for item in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        return _referred(node["$ref"])
    node = {key: _plain(value) for key, value in node.items()}
    return {"anyOf": [node, {"type": "null"}]} if node.pop("nullable", False) is True else node


def _json_schema(holder):
    return holder.get("content", {}).get("application/json", {}).get("schema")


def _faults(schema, value):
    error = best_match(Draft4Validator(schema).iter_errors(value))
    return [f"{error.json_path}: {error.message[:300]}"] if error else []


def _filled(schema, value):
    """`value`, with whatever else the schema requires."""
    for part in schema.get("allOf", ()):
        value = _filled(part, value)
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        if value is None or (value is ... and {"type": "null"} in choices):
            return None
        if isinstance(value, dict):  # the one that knows most of its fields
            choices = sorted(choices, key=lambda c: len(value.keys() - c.get("properties", {})))
        value = _filled(choices[0], value)
    if value is ... and schema.get("type") in BLANKS:
        blank = FORMATS.get(schema.get("format"), BLANKS[schema["type"]])
        return schema.get("enum", [blank])[0]
    if isinstance(value, list):
        return [_filled(schema.get("items", {}), item) for item in value]
    if value is ... or isinstance(value, dict):
        given = dict.fromkeys(schema.get("required", ()), ...) | ({} if value is ... else value)
        fields = schema.get("properties", {})
        return {name: _filled(fields.get(name, {}), item) for name, item in given.items()}
    return value


class Operation:
    def __init__(self, method, template):
        self.method, self.template = method, template
        self.pattern = re.compile(
            re.sub(
                r"\{(\w+)\}",
                lambda name: r"(\d+)" if name[1].endswith(("_id", "_number")) else "([^/]+)",
                template,
            )
        )

    @cached_property
    def _spec(self):
        return _plain(_rest()["paths"][self.template][self.method.lower()])

    def request_faults(self, query, body):
        known = {p["name"]: p["schema"] for p in self._spec["parameters"] if p["in"] == "query"}
        faults = [f"unknown parameter {name}" for name in query.keys() - known]
        for name in query.keys() & known:
            is_number = known[name].get("type") == "integer" and query[name].isdecimal()
            faults += _faults(known[name], int(query[name]) if is_number else query[name])
        expected = self._spec.get("requestBody", {})
        if body is None:
            return faults + (["no body"] if expected.get("required") else [])
        schema = _json_schema(expected) or {}
        fields = schema.get("properties") or schema.get("anyOf", [{}])[0].get("properties", {})
        return faults + [f"unknown field {n}" for n in body.keys() - fields] + _faults(schema, body)

    def reply(self, status, value):
        """Its text, and what is wrong with it."""
        return _reply(self, status, json.dumps(value))


@lru_cache(maxsize=512)  # polling asks for the same again and again
def _reply(operation, status, text):
    response = operation._spec["responses"].get(str(status))
    if response is None and status < 400:
        return text, [f"no reply has the status {status}"]
    # The specification leaves out refusals that any operation can meet, such as 401 and 404.
    schema = _json_schema(response) if response else _referred("#/components/schemas/basic-error")
    if not schema:
        return ("" if text == "null" else text), []
    value = _filled(schema, json.loads(text))
    return json.dumps(value), _faults(schema, value)
