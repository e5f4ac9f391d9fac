"""One `ok` or `not ok` line of a TAP report, with all that belongs to it."""

import re
from dataclasses import dataclass, field

from harness.sandbox.protocol import REPO
from harness.tickets.evidence import CheckOutcome

_DIRECTIVE = re.compile(r"(?:^|\s)#\s*(skip|todo\b)", re.I)
_TIME = re.compile(r"(?:^|\s)#\s*time=[\d.]+m?s\b")
_NOISE = ("duration_ms: ", "type: ")


@dataclass(slots=True)
class TapPoint:
    ok: bool
    number: int | None
    text: str
    comments: list[str]  # before it: what a file printed as it failed to load
    notes: list[str] = field(default_factory=list)  # the YAML block after it
    subtests: list["TapPoint"] = field(default_factory=list)
    is_buffered: bool = False  # its subtests follow it, in braces
    skips_all: bool = False  # the plan of its subtests says so

    @property
    def name(self) -> str:
        name = _TIME.sub("", _DIRECTIVE.split(self.text, maxsplit=1)[0]).strip()
        return re.sub(r"\\([#\\])", r"\1", name).removeprefix(f"{REPO}/") or "(unnamed)"

    @property
    def outcome(self) -> CheckOutcome:
        directive = _DIRECTIVE.search(self.text)
        # As for `prove`, only TODO excuses a failure.
        if directive and (self.ok or directive[1].lower() == "todo"):
            return "skipped"
        if not self.ok:
            return "failed"
        return "skipped" if self.skips_all else "passed"

    @property
    def is_timed(self) -> bool:
        return bool(_TIME.search(self.text))

    @property
    def has_crashed(self) -> bool:
        return any(note.startswith("exitCode: ") for note in self.notes)

    @property
    def message(self) -> str:
        """Why it failed, if it did."""
        lines = self.comments if self.has_crashed and self.comments else self.notes
        said = (line for line in lines if not line.startswith(_NOISE))
        return "\n".join(said) if self.outcome == "failed" else ""
