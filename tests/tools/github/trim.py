"""Cut GitHub's specifications down to what the double can load in a moment.

Whatever is valid under what remains is valid under the whole.
"""

import json
import re
import sys
import tarfile
from pathlib import Path

import graphql

PATHS = re.compile(
    r"/user|/repos/\{owner\}/\{repo\}/((rules/)?branches/\{branch\}|git/refs)|"
    r"/app/installations/.*|/repos/\{owner\}/\{repo\}(/(installation|labels|collaborators|issues"
    r"|pulls|commits|statuses|check-runs|actions/(jobs|runs)|branches/\{branch\}/protection$"
    r"|activity$).*)?"
)
PROSE = {"description", "example", "examples", "title", "summary", "externalDocs", "x-github"}
TYPES = re.compile(
    r"String|Int|Boolean|ID|DateTime|GitObjectID|Query|Mutation|Repository|Issue|PullRequest"
    r"|IssueOrPullRequest|Actor|User|Bot|Commit|MergeQueueEntry|RenamedTitleEvent"
    r"|(Issue|PullRequest)TimelineItems(Connection|ItemType)?|(En|De)queuePullRequest(Input|Payload)"
    r"|UserContentEdit(Connection)?|BigInt|PageInfo|ResolveReviewThread(Input|Payload)"
    r"|PullRequestReview(Thread|Comment)(Connection)?"
)


def member(folder, package, name):
    [archive] = folder.glob(f"octokit-{package}-*.tgz")
    with tarfile.open(archive, "r|gz") as files:
        return next(files.extractfile(f).read() for f in files if f.name == f"package/{name}")


def rest(spec):
    referred = {}

    def bare(node, holds_names=False):
        if isinstance(node, list):
            return [bare(item) for item in node]
        if not isinstance(node, dict):
            return node
        if (ref := node.get("$ref")) and ref not in referred:
            _, _, section, name = ref.split("/")
            referred[ref] = None
            referred[ref] = bare(spec["components"][section][name])
        return {
            key: bare(value, key == "properties" and not holds_names)
            for key, value in node.items()
            if holds_names or key not in PROSE
        }

    paths = {path: bare(item) for path, item in spec["paths"].items() if PATHS.fullmatch(path)}
    return json.dumps({"paths": paths, "referred": referred})


def graph(text):
    def kept(kind):
        return TYPES.fullmatch(graphql.print_ast(kind).strip("[]!"))

    def field(node):
        given = getattr(node, "arguments", None) or ()
        if not (kept(node.type) and all(kept(argument.type) for argument in given)):
            return ""
        arguments = f"({' '.join(map(field, given))})" if given else ""
        default = getattr(node, "default_value", None)
        default = f" = {graphql.print_ast(default)}" if default else ""
        return f"{node.name.value}{arguments}: {graphql.print_ast(node.type)}{default}"

    def definition(node):
        name, kind = node.name.value, node.kind.removesuffix("_type_definition")
        if kind == "scalar":
            return f"scalar {name}"
        if kind == "enum":
            return f"enum {name} {{ {' '.join(value.name.value for value in node.values)} }}"
        if kind == "union":
            return f"union {name} = {' | '.join(t.name.value for t in node.types if kept(t))}"
        bases = " & ".join(t.name.value for t in getattr(node, "interfaces", None) or () if kept(t))
        keyword = {"object": "type", "input_object": "input"}.get(kind, kind)
        fields = "\n".join(filter(None, map(field, node.fields)))
        return f"{keyword} {name} {'implements ' + bases if bases else ''} {{\n{fields}\n}}"

    nodes = graphql.parse(text, no_location=True).definitions
    return "\n".join(definition(node) for node in nodes if TYPES.fullmatch(node.name.value))


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    whole = json.loads(member(folder, "openapi", "generated/api.github.com.json"))
    (folder / "rest.json").write_text(rest(whole))
    schema = member(folder, "graphql-schema", "schema.graphql").decode()
    (folder / "schema.graphql").write_text(graph(schema))
