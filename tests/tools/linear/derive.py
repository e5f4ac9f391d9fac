"""Turn the type declarations of Linear's SDK, which has no .graphql file, back into a schema.

Only what the double needs is kept, so that it loads in a moment.
"""

import re
import sys
import tarfile
from pathlib import Path

TYPES = re.compile(
    r"Query|Mutation|Organization|User|ActorBot|PageInfo"
    r"|(Team|WorkflowState|Project|Issue|IssueHistory|Comment)(Connection)?|ProjectStatus(Type)?"
    r"|(Project|Issue|IssueArchive|Comment)Payload|(Project|Issue|Comment)(Create|Update)Input"
    r"|(Team|Project|Issue)Filter|(String|EntityIdentifierId|IssueId)Comparator"
)
BUILT_IN = {"ID", "String", "Boolean", "Int", "Float"}


def declarations(folder):
    [archive] = folder.glob("linear-sdk-*.tgz")
    with tarfile.open(archive, "r|gz") as files:
        wanted = (f for f in files if re.fullmatch(r"package/dist/index-.*\.d\.mts", f.name))
        text = files.extractfile(next(wanted)).read().decode()
    return re.sub(r"/\*\*.*?\*/", "", text, flags=re.S).replace("$1", "")


def schema(text):
    bodies = dict(re.findall(r"^type (\w+) = (?:\w+ & )*\{\n(.*?)^\};", text, re.M | re.S))
    scalars = set()

    def kind(written):
        """None if it is not kept."""
        wrapper, inner = re.fullmatch(r"(?:(\w+)<)?(.*?)>?", written).groups()
        if wrapper:
            inner = kind(inner)
            return inner and (f"[{inner}]!" if wrapper == "Array" else inner.removesuffix("!"))
        if scalar := re.fullmatch(r'Scalars\["(\w+)"\]', inner):
            scalars.add(scalar[1])
            return f"{scalar[1]}!"
        return f"{inner}!" if TYPES.fullmatch(inner) else None

    def fields(owner):
        for name, optional, written in re.findall(
            r"^ *([a-z]\w*)(\??): (.*);", bodies[owner], re.M
        ):
            if its := kind(written):
                taken = f"{owner}{name[0].upper()}{name[1:]}Args"
                given = " ".join(fields(taken)) if taken in bodies else ""
                its = its.removesuffix("!") if optional else its
                yield f"{name}({given}): {its}" if given else f"{name}: {its}"

    parts = [
        f"{'type' if '__typename' in body else 'input'} {name} {{ {' '.join(fields(name))} }}"
        for name, body in bodies.items()
        if TYPES.fullmatch(name)
    ]
    for name, body in re.findall(r"^declare enum (\w+) \{(.*?)\}", text, re.M | re.S):
        if TYPES.fullmatch(name):
            parts.append(f"enum {name} {{ {' '.join(re.findall(r'= .(.*).,', body))} }}")
    return "\n".join([*parts, *(f"scalar {name}" for name in sorted(scalars - BUILT_IN))])


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    (folder / "schema.graphql").write_text(schema(declarations(folder)))
