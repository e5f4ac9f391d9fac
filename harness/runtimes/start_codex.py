"""Runs inside a sandbox: prepares Codex's home, then starts it.

Usage: start_codex.py SESSIONS COMMAND...
It is copied there as one file, and may use only the standard library of any Python 3.8 or later.
"""

import json
import os
import sys
from pathlib import Path

_DEPTH = 8  # Codex looks six folders deep


def main() -> None:
    home, sessions = Path(os.environ["CODEX_HOME"]), Path(sys.argv[1])
    sessions.mkdir(exist_ok=True)
    (home / "sessions").symlink_to(sessions)  # the one part of its home that outlasts this command
    disable_skills(home)
    os.execv(sys.argv[2], sys.argv[2:])


def disable_skills(home: Path) -> None:
    """Codex loads skills even from an untrusted tree, and obeys one whose `$name` is anywhere in
    its prompt, as in a diff. It has no setting against that but a list of their paths.
    """
    roots = Path(".agents/skills"), Path(".codex/skills"), Path.home() / ".agents/skills"
    patterns = ["*/" * depth + "SKILL.md" for depth in range(_DEPTH)]
    found = {os.path.realpath(path) for root in roots for p in patterns for path in root.glob(p)}
    entries = (
        f"[[skills.config]]\npath = {json.dumps(path, ensure_ascii=False)}\nenabled = false\n"
        for path in found
    )
    try:
        (home / "config.toml").write_bytes("".join(entries).encode())
    except UnicodeEncodeError:
        odd = min(path for path in found if path.encode(errors="replace").decode() != path)
        sys.exit(f"Cannot switch off the skill {odd!a}, whose path is not UTF-8. Rename it.")


if __name__ == "__main__":
    main()
