"""A script on a tenant's scratch shelf."""

from harness.records.base import Record

MAX_SCRIPT_BYTES = 16 * 1024


class SavedScript(Record):
    name: str
    description: str
    text: str  # it never changes, so that its uses vouch for it
    saved_by: str  # an attempt, as "TICKET:FENCE"
    used_by: tuple[str, ...] = ()  # other attempts
    used: float  # when it was last saved or run
    promotion: str = ""  # the ticket that takes it into the library

    def is_proven(self, uses: int) -> bool:
        """One ticket cannot vouch for a script by itself, however many attempts it makes."""
        tickets = {attempt.partition(":")[0] for attempt in (self.saved_by, *self.used_by)}
        return len(self.used_by) >= uses and len(tickets) > 1
